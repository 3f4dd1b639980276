#include "output/json/write.h"

#include "model/latency.h"
#include "output/json/members.h"
#include "output/json/values.h"
#include "output/text.h"
#include "output/words.h"

#include <math.h>
#include <sys/param.h>

static json_object *new_object(struct json_writer *writer, const struct member *members,
			       const void *base);

static json_object *new_estimate(struct json_writer *writer, const struct region_row *row)
{
	json_object *object = json_made(writer, json_object_new_object());

	json_put_count(writer, object, "calls", row->estimated.calls);
	json_put_counts(writer, object, "total", row->estimated.total);
	json_put_counts(writer, object, "self", row->estimated.self);
	if (row->estimated.latency.buckets.count)
		json_put(writer, object, "latency_ns",
			 json_latency(writer, row, &row->estimated.latency));
	return object;
}

static json_object *new_coverage_parts(struct json_writer *writer, const struct region_row *row)
{
	json_object *object = json_made(writer, json_object_new_object());
	bool is_known = !isnan(region_coverage(row));

	json_put(writer, object, "observed_work_ns", json_number(writer, row->calls));
	json_put(writer, object, "work_ns",
		 json_number(writer, MAX(row->calls, is_known ? region_best(row).calls.value : 0)));
	if (!is_known)
		json_put(writer, object, "unknown",
			 json_made(writer, json_object_new_boolean(true)));
	return object;
}

static json_object *new_list(struct json_writer *writer, const struct member *member,
			     const struct any_array *array)
{
	json_object *list = json_made(writer, json_object_new_array());

	for (size_t i = 0; i < array->count; i++)
		json_append(writer, list,
			    member->type == MEMBER_TEXTS
				    ? json_text(writer, ((char **)array->items)[i])
				    : new_object(writer, member->members,
						 array->items + i * member->item_size));
	return list;
}

static json_object *new_derived(struct json_writer *writer, const struct region_row *row)
{
	json_object *object = json_made(writer, json_object_new_object());

	ARRAY_EACH(ratio, &writer->ratios.list)
		json_put_any_name(writer, object, ratio->name,
				  json_real(writer, ratio_of_region(ratio, row).value));
	return object;
}

static json_object *new_losses(struct json_writer *writer)
{
	json_object *object = json_made(writer, json_object_new_object());

	ARRAY_EACH(loss, &writer->snapshot->lost)
		json_put_any_name(writer, object, loss->reason, json_number(writer, loss->count));
	return object;
}

static json_object *new_value(struct json_writer *writer, const struct member *member,
			      const void *field)
{
	switch (member->type) {
	case MEMBER_U64:
		return json_number(writer, *(const uint64_t *)field);
	case MEMBER_U32:
		return json_number(writer, *(const uint32_t *)field);
	case MEMBER_PID:
		return *(const pid_t *)field > 0 ? json_number(writer, *(const pid_t *)field)
						 : nullptr;
	case MEMBER_SHARE:
		return json_real(writer, *(const double *)field);
	case MEMBER_BOOL:
		return json_made(writer, json_object_new_boolean(*(const bool *)field));
	case MEMBER_TEXT:
		return json_text(writer, *(char *const *)field);
	case MEMBER_WORD:
		return json_text(writer, member->words[*(const unsigned *)field]);
	case MEMBER_OBJECT:
		return new_object(writer, member->members, field);
	case MEMBER_LIST:
	case MEMBER_TEXTS:
		return new_list(writer, member, field);
	case MEMBER_KEY:
		return json_text(writer, key_word(field));
	case MEMBER_LATENCY:
		return json_latency(writer, field, &((const struct region_row *)field)->latency);
	case MEMBER_GROWTH:
		return json_made(
			writer,
			json_object_new_int64(
				((const struct process_row *)field)->resident_growth_bytes));
	case MEMBER_LOSSES:
		return new_losses(writer);
	case MEMBER_ESTIMATE:
		return new_estimate(writer, field);
	case MEMBER_TOO_SHORT:
		return json_made(writer, json_object_new_boolean(region_is_too_short(field)));
	case MEMBER_AVAILABLE:
		return json_made(writer, json_object_new_boolean(!*(char *const *)field));
	case MEMBER_COVERAGE:
		return json_real(writer, region_coverage(field));
	case MEMBER_COVERAGE_PARTS:
		return new_coverage_parts(writer, field);
	case MEMBER_DERIVED:
		return new_derived(writer,
				   &(struct region_row){.total = *(struct count *const *)field});
	case MEMBER_REGION_DERIVED:
		return new_derived(writer, field);
	case MEMBER_COUNTS:
	case MEMBER_PROCESS_ERROR:
	case MEMBER_REGION_ERROR:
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
		return !region_is_estimated(field);
	case MEMBER_DERIVED:
	case MEMBER_REGION_DERIVED:
		return !writer->ratios.list.count;
	case MEMBER_GROWTH:
		return !process_has_resident(field);
	case MEMBER_U64:
		return optional && !*(const uint64_t *)field;
	case MEMBER_SHARE:
		return optional && !*(const double *)field;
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
	json_object *object = json_made(writer, json_object_new_object());

	for (const struct member *member = members; member->name; member++) {
		const void *field = (const char *)base + member->offset;

		if (is_left_out(writer, member, field))
			continue;
		if (member->type == MEMBER_COUNTS)
			json_put_counts(writer, object, member->name,
					*(struct count *const *)field);
		else if (member->type == MEMBER_PROCESS_ERROR)
			json_put_process_error(writer, object, field);
		else if (member->type == MEMBER_REGION_ERROR)
			json_put_region_error(writer, object, field);
		else
			json_put(writer, object, member->name, new_value(writer, member, field));
		if (member->type == MEMBER_KEY)
			json_put(writer, object, "key_kind",
				 json_text(writer,
					   key_kind_words[((const struct key *)field)->kind]));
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
