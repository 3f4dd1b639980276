/* Counts, latencies and their errors as JSON. */
#include "bpf/buckets.h"
#include "model/latency.h"
#include "output/json/members.h"
#include "output/json/values.h"
#include "output/words.h"

#include <math.h>

/* NULL if the count has nothing to say of that. */
static json_object *new_detail(struct json_writer *writer, struct count count,
			       enum count_detail detail)
{
	if (count.value == COUNT_UNKNOWN)
		return nullptr;
	switch (detail) {
	case COUNT_SHARE:
		return count.share < 1 ? json_real(writer, count.share) : nullptr;
	case COUNT_NOISE:
		return count.noise > 0 ? json_rough(writer, count.noise) : nullptr;
	case COUNT_BIAS:
		return count.bias > 0 ? json_rough(writer, count.bias) : nullptr;
	case COUNT_UNKEYED:
		return count.unkeyed > 0 ? json_rough(writer, count.unkeyed) : nullptr;
	case COUNT_AT_LEAST:
		return count.at_least ? json_made(writer, json_object_new_boolean(true)) : nullptr;
	}
	return nullptr;
}

static json_object *new_count(struct json_writer *writer, struct count count)
{
	return count.value == COUNT_UNKNOWN ? nullptr : json_number(writer, count.value);
}

static void put_sibling(struct json_writer *writer, json_object *object, const char *name,
			enum count_detail detail, json_object *value)
{
	if (value)
		json_put_any_name(writer, object, json_sibling_name(name, detail).text, value);
}

void json_put_count(struct json_writer *writer, json_object *object, const char *name,
		    struct count count)
{
	json_put(writer, object, name, new_count(writer, count));
	for (enum count_detail detail = 0; detail < COUNT_DETAILS; detail++)
		put_sibling(writer, object, name, detail, new_detail(writer, count, detail));
}

void json_put_counts(struct json_writer *writer, json_object *object, const char *name,
		     const struct count *counts)
{
	json_object *values = json_made(writer, json_object_new_object());

	for (size_t i = 0; i < writer->event_names.count; i++)
		json_put(writer, values, writer->event_names.items[i],
			 new_count(writer, count_at(counts, i)));
	json_put(writer, object, name, values);
	for (enum count_detail detail = 0; detail < COUNT_DETAILS; detail++) {
		json_object *sibling = nullptr;

		for (size_t i = 0; i < writer->event_names.count; i++) {
			json_object *value = new_detail(writer, count_at(counts, i), detail);

			if (!value)
				continue;
			sibling = sibling ?: json_object_new_object();
			json_put(writer, sibling, writer->event_names.items[i], value);
		}
		put_sibling(writer, object, name, detail, sibling);
	}
}

static bool has_errors(const struct json_writer *writer, const struct count *counts)
{
	for (size_t i = 0; i < writer->event_names.count; i++) {
		struct figure figure = figure_of(count_at(counts, i));

		if (figure.at_least || figure_error(figure) > 0)
			return true;
	}
	return false;
}

static json_object *new_error(struct json_writer *writer, struct figure figure)
{
	double share = figure_relative_error(figure);

	return share ? json_rough(writer, share) : json_number(writer, 0);
}

static json_object *new_errors(struct json_writer *writer, const struct count *counts)
{
	json_object *errors = json_made(writer, json_object_new_object());

	for (size_t i = 0; i < writer->event_names.count; i++)
		json_put(writer, errors, writer->event_names.items[i],
			 new_error(writer, figure_of(count_at(counts, i))));
	return errors;
}

void json_put_process_error(struct json_writer *writer, json_object *object,
			    const struct process_row *row)
{
	json_object *error;

	if (!has_errors(writer, row->total) && !has_errors(writer, row->outside))
		return;
	error = json_made(writer, json_object_new_object());
	json_put(writer, error, "total", new_errors(writer, row->total));
	json_put(writer, error, "outside", new_errors(writer, row->outside));
	json_put(writer, object, "error", error);
}

void json_put_region_error(struct json_writer *writer, json_object *object,
			   const struct region_row *row)
{
	const struct best_figures best = region_best(row);
	json_object *error, *latency;

	if (!region_is_estimated(row) && !row->latency_error_ns &&
	    !has_errors(writer, row->total) && !has_errors(writer, row->self))
		return;
	latency = json_made(writer, json_object_new_object());
	for (const struct percentile *percentile = percentiles; percentile->name; percentile++)
		json_put(writer, latency, percentile->name,
			 new_error(writer, region_quantile(row, percentile->share)));
	error = json_made(writer, json_object_new_object());
	json_put(writer, error, "calls", new_error(writer, region_calls(row)));
	json_put(writer, error, "total", new_errors(writer, best.total));
	json_put(writer, error, "self", new_errors(writer, best.self));
	json_put(writer, error, "latency_ns", latency);
	json_put(writer, object, "error", error);
}

json_object *json_latency(struct json_writer *writer, const struct region_row *row,
			  const struct histogram *latency)
{
	json_object *object = json_made(writer, json_object_new_object());
	json_object *buckets = json_made(writer, json_object_new_array());

	for (const struct percentile *percentile = percentiles; percentile->name; percentile++) {
		double ns = region_quantile(row, percentile->share).value;

		json_put(writer, object, percentile->name,
			 isnan(ns) ? nullptr : json_number(writer, (uint64_t)fmin(ns, 0x1p63)));
	}
	if (latency->buckets.count && region_quantile(row, 0).value != (double)latency->min_ns)
		json_put(writer, object, "buckets_min", json_number(writer, latency->min_ns));
	if (latency->buckets.count && region_quantile(row, 1).value != (double)latency->max_ns)
		json_put(writer, object, "buckets_max", json_number(writer, latency->max_ns));
	ARRAY_EACH(bucket, &latency->buckets) {
		json_object *pair = json_made(writer, json_object_new_array_ext(2));

		json_append(writer, pair, json_number(writer, bucket_floor(bucket->index)));
		json_append(writer, pair, json_number(writer, bucket->count));
		json_append(writer, buckets, pair);
	}
	json_put(writer, object, "buckets", buckets);
	return object;
}
