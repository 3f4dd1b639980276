#include "output/json/write.h"

#include "base/cleanup.h"
#include "bpf/buckets.h"
#include "model/ratios.h"
#include "model/sampling.h"
#include "output/json/members.h"
#include "output/text.h"
#include "output/words.h"

#include <json.h>
#include <math.h>
#include <string.h>

struct json_writer {
	FILE *stream;
	const struct snapshot *snapshot;
	struct ratios ratios;
	ARRAY(char *) event_names; /* in valid UTF-8 */
	bool one_line;
	bool failed; /* json-c gives NULL both for null and for want of memory */
};

static json_object *made(struct json_writer *writer, json_object *value)
{
	writer->failed |= !value;
	return value;
}

static json_object *new_number(struct json_writer *writer, uint64_t number)
{
	return made(writer, json_object_new_uint64(number));
}

/* Unlike printf, json-c writes a point whatever the locale of the program that links this. */
static json_object *new_real(struct json_writer *writer, double number)
{
	json_object *value =
		isfinite(number) ? made(writer, json_object_new_double(number)) : nullptr;
	char shorter[32];

	snprintf(shorter, sizeof(shorter), "%.15g", number);
	if (value && strtod(shorter, nullptr) == number)
		json_object_set_serializer(value, json_object_double_to_json_string, "%.15g",
					   nullptr);
	return value;
}

static json_object *new_text(struct json_writer *writer, const char *text)
{
	AUTO_FREE char *valid = text ? text_valid(text) : nullptr;

	return text ? made(writer, valid ? json_object_new_string(valid) : nullptr) : nullptr;
}

/* `name` is not copied. It must be valid UTF-8, new to the object, and outlive it. */
static void put(struct json_writer *writer, json_object *object, const char *name,
		json_object *value)
{
	if (!object || json_object_object_add_ex(object, name, value,
						 JSON_C_OBJECT_ADD_KEY_IS_NEW |
							 JSON_C_OBJECT_KEY_IS_CONSTANT)) {
		json_object_put(value);
		writer->failed = true;
	}
}

static void put_any_name(struct json_writer *writer, json_object *object, const char *name,
			 json_object *value)
{
	AUTO_FREE char *valid = text_valid(name);

	if (!object || !valid || json_object_object_add(object, valid, value)) {
		json_object_put(value);
		writer->failed = true;
	}
}

static void append(struct json_writer *writer, json_object *array, json_object *value)
{
	if (!array || json_object_array_add(array, value)) {
		json_object_put(value);
		writer->failed = true;
	}
}

static void put_counts(struct json_writer *writer, json_object *object, const char *name,
		       const struct count *counts)
{
	json_object *values = made(writer, json_object_new_object()), *shares = nullptr;
	char shares_name[64];

	for (size_t i = 0; i < writer->event_names.count; i++) {
		const char *name_in_json = writer->event_names.items[i];
		struct count count = count_at(counts, i);
		bool known = count.value != COUNT_UNKNOWN;

		put(writer, values, name_in_json,
		    known ? new_number(writer, count.value) : nullptr);
		if (known && count.share < 1) {
			shares = shares ?: json_object_new_object();
			put(writer, shares, name_in_json, new_real(writer, count.share));
		}
	}
	put(writer, object, name, values);
	if (shares) {
		snprintf(shares_name, sizeof(shares_name), "%s" JSON_SHARE_SUFFIX, name);
		put_any_name(writer, object, shares_name, shares);
	}
}

static json_object *new_latency(struct json_writer *writer, const struct histogram *latency,
				const struct histogram *weighted)
{
	json_object *object = made(writer, json_object_new_object());
	json_object *buckets = made(writer, json_object_new_array());

	for (const struct percentile *percentile = percentiles; percentile->name; percentile++)
		put(writer, object, percentile->name,
		    latency->buckets.count
			    ? new_number(writer, histogram_quantile(weighted, percentile->share))
			    : nullptr);
	ARRAY_EACH(bucket, &latency->buckets) {
		json_object *pair = made(writer, json_object_new_array_ext(2));

		append(writer, pair, new_number(writer, bucket_floor(bucket->index)));
		append(writer, pair, new_number(writer, bucket->count));
		append(writer, buckets, pair);
	}
	put(writer, object, "buckets", buckets);
	return object;
}

static json_object *new_object(struct json_writer *writer, const struct member *members,
			       const void *base);

/* Returns whether `reliable` leaves an event out. */
static bool fill_estimate(const struct snapshot *snapshot, const struct region_row *row,
			  bool of_self, struct count *reliable, struct count *rough)
{
	bool has_unreliable = false;

	for (size_t i = 0; i < snapshot->events.count; i++) {
		reliable[i] = rough[i] =
			(of_self ? region_estimated_self : region_estimated_total)(row, i);
		if (rough[i].value != COUNT_UNKNOWN &&
		    !sampling_suffices(snapshot, row, of_self ? row->self : row->total, i)) {
			reliable[i] = count_at(nullptr, i);
			has_unreliable = true;
		}
	}
	return has_unreliable;
}

static json_object *new_estimate(struct json_writer *writer, const struct region_row *row)
{
	const struct snapshot *snapshot = writer->snapshot;
	size_t count = snapshot->events.count;
	AUTO_FREE struct count *total = calloc(4 * count, sizeof(*total));
	struct stored_estimate stored;

	if (!total)
		return made(writer, nullptr);
	stored = (struct stored_estimate){
		{region_estimated_calls(row), total, total + count, row->merged.latency},
		total + 2 * count,
		total + 3 * count};
	if (!fill_estimate(snapshot, row, false, stored.reliable.total, stored.rough_total))
		stored.rough_total = nullptr;
	if (!fill_estimate(snapshot, row, true, stored.reliable.self, stored.rough_self))
		stored.rough_self = nullptr;
	return new_object(writer, estimate_members, &stored);
}

static json_object *new_list(struct json_writer *writer, const struct member *member,
			     const struct any_array *array)
{
	json_object *list = made(writer, json_object_new_array());

	for (size_t i = 0; i < array->count; i++)
		append(writer, list,
		       member->type == MEMBER_TEXTS
			       ? new_text(writer, ((char **)array->items)[i])
			       : new_object(writer, member->members,
					    array->items + i * member->item_size));
	return list;
}

static json_object *new_derived(struct json_writer *writer, const struct count *counts)
{
	json_object *object = made(writer, json_object_new_object());

	ARRAY_EACH(ratio, &writer->ratios.list)
		put_any_name(writer, object, ratio->name,
			     new_real(writer, ratio_of(ratio, counts).value));
	return object;
}

static json_object *new_losses(struct json_writer *writer)
{
	json_object *object = made(writer, json_object_new_object());

	ARRAY_EACH(loss, &writer->snapshot->lost)
		put_any_name(writer, object, loss->reason, new_number(writer, loss->count));
	return object;
}

static json_object *new_value(struct json_writer *writer, const struct member *member,
			      const void *field)
{
	switch (member->type) {
	case MEMBER_U64:
		return new_number(writer, *(const uint64_t *)field);
	case MEMBER_U32:
		return new_number(writer, *(const uint32_t *)field);
	case MEMBER_PID:
		return *(const pid_t *)field > 0 ? new_number(writer, *(const pid_t *)field)
						 : nullptr;
	case MEMBER_SHARE:
		return new_real(writer, *(const double *)field);
	case MEMBER_BOOL:
		return made(writer, json_object_new_boolean(*(const bool *)field));
	case MEMBER_TEXT:
		return new_text(writer, *(char *const *)field);
	case MEMBER_WORD:
		return new_text(writer, member->words[*(const unsigned *)field]);
	case MEMBER_OBJECT:
		return new_object(writer, member->members, field);
	case MEMBER_LIST:
	case MEMBER_TEXTS:
		return new_list(writer, member, field);
	case MEMBER_KEY:
		return new_text(writer, key_word(field));
	case MEMBER_LATENCY:
		return new_latency(writer, field, field);
	case MEMBER_REGION_LATENCY:
		return new_latency(writer, &((const struct region_row *)field)->latency,
				   region_latency(field));
	case MEMBER_LOSSES:
		return new_losses(writer);
	case MEMBER_ESTIMATE:
		return new_estimate(writer, field);
	case MEMBER_WEIGHTS:
		return new_object(writer, estimate_members,
				  &(struct stored_estimate){
					  .reliable = ((const struct region_row *)field)->merged});
	case MEMBER_AVAILABLE:
		return made(writer, json_object_new_boolean(!*(char *const *)field));
	case MEMBER_COVERAGE:
		return new_real(writer, region_coverage(field));
	case MEMBER_DERIVED:
		return new_derived(writer, *(struct count *const *)field);
	case MEMBER_REGION_DERIVED:
		return new_derived(writer, region_ratio_counts(field));
	case MEMBER_COUNTS:
		break;
	}
	return nullptr;
}

static bool is_left_out(const struct json_writer *writer, const struct member *member,
			const void *field)
{
	bool optional = member->presence == MEMBER_IF_SET;

	switch (member->type) {
	case MEMBER_KEY:
		return !key_word(field);
	case MEMBER_ESTIMATE:
		return !region_is_sampled(field);
	case MEMBER_WEIGHTS:
		return !region_has_rough_weights(field);
	case MEMBER_DERIVED:
	case MEMBER_REGION_DERIVED:
		return !writer->ratios.list.count;
	case MEMBER_LATENCY:
		return optional && !((const struct histogram *)field)->buckets.count;
	case MEMBER_U64:
		return optional && !*(const uint64_t *)field;
	case MEMBER_BOOL:
		return optional && !*(const bool *)field;
	case MEMBER_U32:
	case MEMBER_PID:
	case MEMBER_WORD:
		return optional && !*(const uint32_t *)field;
	default:
		return optional && !*(void *const *)field;
	}
}

static json_object *new_object(struct json_writer *writer, const struct member *members,
			       const void *base)
{
	json_object *object = made(writer, json_object_new_object());

	for (const struct member *member = members; member->name; member++) {
		const void *field = (const char *)base + member->offset;

		if (is_left_out(writer, member, field))
			continue;
		if (member->type == MEMBER_COUNTS)
			put_counts(writer, object, member->name, *(struct count *const *)field);
		else
			put(writer, object, member->name, new_value(writer, member, field));
		if (member->type == MEMBER_KEY)
			put(writer, object, "key_kind",
			    new_text(writer, key_kind_words[((const struct key *)field)->kind]));
	}
	return object;
}

/* Prints a value and lets go of it. */
static void print(struct json_writer *writer, json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);

	writer->failed |= !text;
	if (!writer->failed)
		fputs(text, writer->stream);
	json_object_put(value);
}

static void print_break(const struct json_writer *writer, const char *before, int indent)
{
	fputs(before, writer->stream);
	if (!writer->one_line)
		fprintf(writer->stream, "\n%*s", indent, "");
}

/* Each row is an object only while it is printed. */
static void print_rows(struct json_writer *writer, const struct member *member,
		       const struct any_array *rows)
{
	for (size_t i = 0; i < rows->count && !writer->failed && !ferror(writer->stream); i++) {
		print_break(writer, i ? "," : "[", 4);
		print(writer,
		      new_object(writer, member->members, rows->items + i * member->item_size));
	}
	if (rows->count)
		print_break(writer, "", 2);
	fputs(rows->count ? "]" : "[]", writer->stream);
}

int json_write(FILE *stream, const struct snapshot *snapshot, bool one_line)
{
	struct json_writer writer = {.stream = stream, .snapshot = snapshot, .one_line = one_line};

	writer.failed = ratios_find(snapshot, &writer.ratios);
	ARRAY_EACH(event, &snapshot->events) {
		char **name = ARRAY_PUSH(&writer.event_names);

		if (name)
			*name = text_valid(event->name);
		writer.failed |= !name || !*name;
	}
	print_break(&writer, "{", 2);
	fprintf(stream, "\"schema\": %d", JSON_SCHEMA);
	for (const struct member *member = snapshot_members; member->name && !writer.failed;
	     member++) {
		const void *field = (const char *)snapshot + member->offset;

		if (is_left_out(&writer, member, field))
			continue;
		print_break(&writer, ",", 2);
		fprintf(stream, "\"%s\": ", member->name);
		if (member->type == MEMBER_LIST)
			print_rows(&writer, member, field);
		else
			print(&writer, new_value(&writer, member, field));
	}
	print_break(&writer, "", 0);
	fputs("}\n", stream);
	ratios_free(&writer.ratios);
	ARRAY_EACH(name, &writer.event_names)
		free(*name);
	ARRAY_FREE(&writer.event_names);
	return writer.failed ? -ENOMEM : 0;
}
