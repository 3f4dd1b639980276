#include "output/json/unpack_figures.h"

#include "bpf/buckets.h"
#include "model/figures.h"
#include "output/json/upgrade.h"

#include <float.h>
#include <math.h>

int unpack_fail(struct unpacker *unpacker, const char *name, const char *fault)
{
	return error_set(unpacker->error, -EBADMSG, "damaged: %s%.100s %s", unpacker->path, name,
			 fault);
}

static double real_of(json_object *value)
{
	return json_object_is_type(value, json_type_int) ||
			       json_object_is_type(value, json_type_double)
		       ? json_object_get_double(value)
		       : NAN;
}

/* Tools that hold numbers as doubles write large ones back with an exponent. */
int unpack_whole(struct unpacker *unpacker, const char *name, json_object *value, uint64_t limit,
		 uint64_t *whole)
{
	double real = real_of(value);

	if (!(real >= 0) || real != floor(real))
		return unpack_fail(unpacker, name, "is not a whole number of 0 or more");
	if (json_object_is_type(value, json_type_int))
		*whole = json_object_get_uint64(value);
	else
		*whole = real < 0x1p64 ? (uint64_t)real : UINT64_MAX;
	return *whole < limit ? 0 : unpack_fail(unpacker, name, "is too large");
}

int unpack_share(struct unpacker *unpacker, const char *name, json_object *value, double limit,
		 double *share)
{
	*share = real_of(value);
	return *share >= 0 && *share <= limit ? 0 : unpack_fail(unpacker, name, "is not a share");
}

/* `details` are the siblings' values, or NULL. */
static int unpack_count(struct unpacker *unpacker, const char *name, json_object *value,
			json_object *const details[COUNT_DETAILS], struct count *count)
{
	double noise = details[COUNT_NOISE] ? real_of(details[COUNT_NOISE]) : 0;
	double bias = details[COUNT_BIAS] ? real_of(details[COUNT_BIAS]) : 0;
	double unkeyed = details[COUNT_UNKEYED] ? real_of(details[COUNT_UNKEYED]) : 0;

	*count = count_at(nullptr, 0);
	if (!value)
		return 0;
	if (!(noise >= 0 && bias >= 0 && unkeyed >= 0))
		return unpack_fail(unpacker, name,
				   "has an error that is not a number of 0 or more");
	count->noise = (float)fmin(noise, FLT_MAX);
	count->bias = (float)fmin(bias, FLT_MAX);
	count->unkeyed = (float)fmin(unkeyed, count->bias);
	count->at_least = json_object_get_boolean(details[COUNT_AT_LEAST]);
	return unpack_whole(unpacker, name, value, COUNT_UNKNOWN, &count->value)
		       ?: details[COUNT_SHARE]
			  ? unpack_share(unpacker, name, details[COUNT_SHARE], 1, &count->share)
			  : 0;
}

static void find_siblings(json_object *object, const char *name,
			  json_object *siblings[COUNT_DETAILS])
{
	for (enum count_detail detail = 0; detail < COUNT_DETAILS; detail++)
		siblings[detail] =
			json_object_object_get(object, json_sibling_name(name, detail).text);
}

int unpack_counts(struct unpacker *unpacker, const char *name, json_object *object,
		  struct count **counts)
{
	json_object *values = json_object_object_get(object, name), *siblings[COUNT_DETAILS];
	int status = 0;

	if (values && !json_object_is_type(values, json_type_object))
		return unpack_fail(unpacker, name, "is not an object");
	find_siblings(object, name, siblings);
	*counts = snapshot_new_counts(unpacker->snapshot);
	if (!*counts)
		return -ENOMEM;
	for (size_t i = 0; !status && i < unpacker->snapshot->events.count; i++) {
		const char *event = unpacker->snapshot->events.items[i].name;
		json_object *details[COUNT_DETAILS];

		for (enum count_detail detail = 0; detail < COUNT_DETAILS; detail++)
			details[detail] = json_object_object_get(siblings[detail], event);
		status = unpack_count(unpacker, event, json_object_object_get(values, event),
				      details, &(*counts)[i]);
	}
	return status;
}

int unpack_latency(struct unpacker *unpacker, json_object *object, struct histogram *latency)
{
	json_object *buckets = json_object_object_get(object, "buckets");
	int status = 0;

	if (buckets && !json_object_is_type(buckets, json_type_array))
		return unpack_fail(unpacker, "latency_ns.buckets", "is not a list");
	for (size_t i = 0; buckets && !status && i < json_object_array_length(buckets); i++) {
		json_object *pair = json_object_array_get_idx(buckets, i);
		uint64_t ns = 0, calls = 0;

		if (!json_object_is_type(pair, json_type_array))
			return unpack_fail(unpacker, "latency_ns.buckets",
					   "is not a list of pairs");
		status = unpack_whole(unpacker, "latency_ns.buckets", json_object_array_get_idx(pair, 0), UINT64_MAX, &ns)
			?: unpack_whole(unpacker, "latency_ns.buckets", json_object_array_get_idx(pair, 1), UINT64_MAX, &calls)
			?: histogram_add(latency, bucket_of(ns), calls);
	}
	if (status || !latency->buckets.count)
		return status;
	return unpack_whole(unpacker, "latency_ns.min",
			    json_object_object_get(object, "buckets_min")
				    ?: json_object_object_get(object, "min"),
			    UINT64_MAX, &latency->min_ns)
		       ?: unpack_whole(unpacker, "latency_ns.max",
				       json_object_object_get(object, "buckets_max")
					       ?: json_object_object_get(object, "max"),
				       UINT64_MAX, &latency->max_ns);
}

int unpack_estimate(struct unpacker *unpacker, json_object *object, struct best_figures *best)
{
	json_object *details[COUNT_DETAILS];

	find_siblings(object, "calls", details);
	return unpack_count(unpacker, "estimated.calls", json_object_object_get(object, "calls"), details, &best->calls)
		?: unpack_counts(unpacker, "total", object, &best->total)
		?: unpack_counts(unpacker, "self", object, &best->self)
		?: unpack_latency(unpacker, json_object_object_get(object, "latency_ns"), &best->latency);
}

/* A script may have kept only the whole error, which then counts as noise. */
static int take_error(struct unpacker *unpacker, json_object *error, struct count *count)
{
	double share = 0;
	int status = error ? unpack_share(unpacker, "error", error, DBL_MAX, &share) : 0;

	if (!status && count->value != COUNT_UNKNOWN && !count->noise && !count->bias)
		count->noise = (float)fmin(share * (double)(count->value ?: 1), FLT_MAX);
	return status;
}

static int take_errors(struct unpacker *unpacker, json_object *errors, struct count *counts)
{
	int status = 0;

	for (size_t i = 0; counts && !status && i < unpacker->snapshot->events.count; i++)
		status = take_error(
			unpacker,
			json_object_object_get(errors, unpacker->snapshot->events.items[i].name),
			&counts[i]);
	return status;
}

static int upgrade(struct unpacker *unpacker, json_object *object, struct region_row *row)
{
	json_object *weights = json_object_object_get(object, "weights"), *value = nullptr;
	double coverage = json_object_object_get_ex(object, "coverage", &value) ? NAN : 1;

	return (value ? unpack_share(unpacker, "coverage", value, 1, &coverage) : 0)
		?: (weights ? unpack_latency(unpacker, json_object_object_get(weights, "latency_ns"), &row->estimated.latency) : 0)
		?: json_upgrade_region(unpacker->snapshot, row, coverage, json_object_get_boolean(json_object_object_get(object, "too_short")));
}

int unpack_region_error(struct unpacker *unpacker, json_object *object, struct region_row *row)
{
	json_object *error = json_object_object_get(object, "error");
	const struct best_figures best = region_best(row);

	if (!error)
		return upgrade(unpacker, object, row);
	return take_errors(unpacker, json_object_object_get(error, "total"), best.total)
		?: take_errors(unpacker, json_object_object_get(error, "self"), best.self)
		?: region_is_estimated(row) ? take_error(unpacker, json_object_object_get(error, "calls"), &row->estimated.calls) : 0;
}
