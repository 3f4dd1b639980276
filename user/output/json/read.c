/* Walks the top level of each document, so that only one row at a time is a json-c object. */
#include "output/json/read.h"

#include "base/cleanup.h"
#include "output/json/unpack.h"
#include "output/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <malloc.h>
#include <string.h>
#include <sys/param.h>

#define HALF_LINE                                                                                  \
	"%s ends in half a line, which is left out; the last whole interval is %" PRIu32 "."
#define AUTO_JSON CLEANUP(cleanup_json) json_object

static constexpr size_t RUN_LIMIT = 1024; /* so that a short value does not scan the buffer */

struct json_reader {
	FILE *stream;
	struct error *error;
	json_tokener *tokener;
	uint64_t passed; /* the bytes before the buffer */
	bool is_cut_short;
	bool recognised; /* a "schema" has been seen */
	size_t at, size;
	char buffer[1 << 16];
};

static void cleanup_json(json_object **value)
{
	json_object_put(*value);
}

static bool has_more(struct json_reader *reader)
{
	if (reader->at == reader->size) {
		reader->passed += reader->size;
		reader->size = fread(reader->buffer, 1, sizeof(reader->buffer), reader->stream);
		reader->at = 0;
	}
	return reader->at < reader->size;
}

/* The next character that is not white space, or EOF. */
static int peek(struct json_reader *reader)
{
	for (; has_more(reader); reader->at++) {
		unsigned char next = reader->buffer[reader->at];

		if (!next || !strchr(" \t\r\n", next))
			return next;
	}
	return EOF;
}

static bool take(struct json_reader *reader, int wanted)
{
	bool found = peek(reader) == wanted;

	reader->at += found;
	return found;
}

static int fail_syntax(struct json_reader *reader, const char *cause)
{
	if (ferror(reader->stream))
		return error_system(reader->error, errno ? -errno : -EIO, "cannot be read");
	reader->is_cut_short = !has_more(reader);
	if (reader->is_cut_short)
		return error_set(reader->error, -EBADMSG,
				 "cut short: it ends in the middle of a result, after %" PRIu64
				 " bytes",
				 reader->passed);
	return error_set(reader->error, -EBADMSG, "%s: invalid JSON at byte %" PRIu64 ": %s%s",
			 reader->recognised ? "damaged" : "not a regionstat result",
			 reader->passed + reader->at, cause,
			 reader->recognised ? ""
					    : "\n  to save one: regionstat stat -o FILE.json ...");
}

/*
 * In strict mode json-c 0.18 takes any byte outside ASCII for a control character. So it gets runs
 * of such bytes apart, and is strict only for the rest. Returns the length of the next run.
 */
static int start_run(struct json_reader *reader)
{
	const char *run = reader->buffer + reader->at;
	size_t limit = MIN(reader->size - reader->at, RUN_LIMIT), length = 1;
	bool is_ascii = isascii(run[0]);

	while (length < limit && isascii(run[length]) == is_ascii)
		length++;
	json_tokener_set_flags(reader->tokener, JSON_TOKENER_ALLOW_TRAILING_CHARS |
							(is_ascii ? JSON_TOKENER_STRICT : 0));
	return (int)length;
}

static int read_value(struct json_reader *reader, json_object **value)
{
	enum json_tokener_error state = json_tokener_continue;

	json_tokener_reset(reader->tokener);
	while (state == json_tokener_continue && has_more(reader)) {
		*value = json_tokener_parse_ex(reader->tokener, reader->buffer + reader->at,
					       start_run(reader));
		state = json_tokener_get_error(reader->tokener);
		reader->at += json_tokener_get_parse_end(reader->tokener);
	}
	return state == json_tokener_success ? 0
					     : fail_syntax(reader, json_tokener_error_desc(state));
}

static int check_schema(json_object *head, struct error *error)
{
	json_object *schema = json_object_object_get(head, "schema");
	bool is_number = json_object_is_type(schema, json_type_int) ||
			 json_object_is_type(schema, json_type_double);
	double format = is_number ? json_object_get_double(schema) : 0;

	if (!(format >= 1))
		return error_set(error, -EBADMSG,
				 "not a regionstat result: it has no \"schema\" number");
	if (format > JSON_SCHEMA)
		return error_set(
			error, -ENOTSUP,
			"written by a newer regionstat, in format %g; this one reads format %d",
			format, JSON_SCHEMA);
	return 0;
}

/* Leaves an empty list in `head` for one that is in the snapshot already. */
static int mark_read(json_object *head, const char *name)
{
	json_object *empty = json_object_new_array();

	return !empty || json_object_object_add(head, name, empty) ? -ENOMEM : 0;
}

static int read_events(struct unpacker *unpacker, json_object *head)
{
	if (unpacker->snapshot->events.count)
		return 0;
	return json_unpack_events(unpacker, head) ?: mark_read(head, "events");
}

static int read_rows(struct json_reader *reader, struct unpacker *unpacker,
		     const struct member *member)
{
	if (take(reader, ']'))
		return 0;
	do {
		AUTO_JSON *row = nullptr;
		int status = read_value(reader, &row)
				     ?: json_unpack_item(unpacker, member, row, unpacker->snapshot);

		if (status)
			return status;
	} while (take(reader, ','));
	return take(reader, ']') ? 0 : fail_syntax(reader, "',' or ']' expected");
}

/* Rows that come before the schema or the events, as after `jq -S`, must wait in `head`. */
static int read_member(struct json_reader *reader, struct unpacker *unpacker, json_object *head)
{
	const struct member *member = snapshot_members;
	AUTO_JSON *key = nullptr, *value = nullptr;
	const char *name;
	int status = peek(reader) == '"' ? read_value(reader, &key)
					 : fail_syntax(reader, "a name expected");

	if (status)
		return status;
	name = json_object_get_string(key);
	if (!take(reader, ':'))
		return fail_syntax(reader, "':' expected");
	if (json_object_object_get_ex(head, name, nullptr))
		return error_set(reader->error, -EBADMSG, "damaged: \"%.100s\" appears twice",
				 name);
	while (member->name && strcmp(member->name, name) != 0)
		member++;
	if (member->type == MEMBER_LIST && json_object_object_get(head, "schema") &&
	    json_object_object_get(head, "events") && take(reader, '['))
		return read_events(unpacker, head) ?: read_rows(reader, unpacker, member) ?: mark_read(head, name);
	status = read_value(reader, &value);
	if (status || json_object_object_add(head, name, value))
		return status ?: -ENOMEM;
	value = nullptr;
	if (strcmp(name, "schema") != 0)
		return 0;
	reader->recognised = true;
	return check_schema(head, reader->error);
}

static int compare_callers(const void *a, const void *b)
{
	return optional_compare(((const struct region_caller *)a)->name,
				((const struct region_caller *)b)->name);
}

/* Callers in any other order would make merging them quadratic. */
static int sort_callers(struct snapshot *snapshot)
{
	ARRAY_EACH(row, &snapshot->regions)
		ARRAY_SORT(&row->callers, compare_callers);
	return 0;
}

static int read_document(struct json_reader *reader, struct snapshot *snapshot)
{
	struct unpacker unpacker = {.snapshot = snapshot, .error = reader->error};
	AUTO_JSON *head = json_object_new_object();

	if (!head)
		return -ENOMEM;
	if (!take(reader, '{'))
		return fail_syntax(reader, "'{' expected");
	for (bool first = true; !take(reader, '}'); first = false) {
		int status = first || take(reader, ',')
				     ? read_member(reader, &unpacker, head)
				     : fail_syntax(reader, "',' or '}' expected");

		if (status)
			return status;
	}
	return check_schema(head, reader->error)
		?: read_events(&unpacker, head)
		?: json_unpack_object(&unpacker, snapshot_members, head, snapshot) ?: sort_callers(snapshot)
		?: profile_check(&snapshot->profile, reader->error);
}

/* Editors put a byte order mark first, and `cat` then puts it between documents. */
static bool has_document(struct json_reader *reader)
{
	if (take(reader, 0xef) && take(reader, 0xbb))
		take(reader, 0xbf);
	return peek(reader) != EOF || ferror(reader->stream);
}

/* A run with -I that was killed, or is still going, leaves half a line. */
static int read_documents(struct json_reader *reader, const char *name, json_receiver *receive,
			  void *context, size_t *number)
{
	CLEANUP(snapshot_free) struct snapshot last = {};

	if (!has_document(reader))
		return error_set(reader->error, -EBADMSG, "the file is empty");
	for (bool is_first = true;; is_first = false) {
		CLEANUP(snapshot_free) struct snapshot next = {};
		bool has_next = has_document(reader);
		int status = has_next ? read_document(reader, &next) : 0;

		if (status && reader->is_cut_short && last.interval) {
			has_next = false;
			*reader->error = (struct error){};
			text_complain(HALF_LINE, name, last.interval);
			status = snapshot_add_note(&last, HALF_LINE, name, last.interval);
		} else if (status) {
			*number += !is_first;
		}
		if (!status && !is_first)
			status = receive(&last, context, reader->error);
		if (status || !has_next)
			return status;
		*number += !is_first;
		snapshot_free(&last);
		last = TAKE_OR(next, (struct snapshot){});
	}
}

int json_read(FILE *stream, const char *name, json_receiver *receive, void *context,
	      struct error *error)
{
	struct json_reader reader = {
		.stream = stream, .error = error, .tokener = json_tokener_new()};
	size_t number = 1;
	int status;

	if (!reader.tokener)
		return -ENOMEM;
	/*
	 * Long-lived rows allocated between json-c's short-lived objects make glibc's fast bins
	 * slow.
	 */
	mallopt(M_MXFAST, 0);
	status = read_documents(&reader, name, receive, context, &number);
	json_tokener_free(reader.tokener);
	if (status && number > 1)
		return error_set(error, status, "%s, result %zu: %s", name, number,
				 error_text(error, status));
	return status ? error_set(error, status, "%s: %s", name, error_text(error, status)) : 0;
}

int json_read_path(const char *path, json_receiver *receive, void *context, struct error *error)
{
	AUTO_FCLOSE FILE *stream = nullptr;

	if (!strcmp(path, "-"))
		return json_read(stdin, "standard input", receive, context, error);
	stream = fopen(path, "re");
	if (!stream)
		return error_system(error, -errno, "cannot read %s", path);
	return json_read(stream, path, receive, context, error);
}
