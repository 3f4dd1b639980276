#include "output/json/unpack.h"

#include "output/json/unpack_figures.h"
#include "output/words.h"

#include <stdio.h>
#include <string.h>

enum {
	LOSS_LIMIT = 1024
};

static int unpack_text(struct unpacker *unpacker, const char *name, json_object *value, char **text)
{
	if (!json_object_is_type(value, json_type_string) ||
	    strlen(json_object_get_string(value)) != (size_t)json_object_get_string_len(value))
		return unpack_fail(unpacker, name, "is not text");
	*text = strdup(json_object_get_string(value));
	return *text ? 0 : -ENOMEM;
}

static int unpack_word(struct unpacker *unpacker, const char *name, json_object *value,
		       const char *const *words, unsigned *index)
{
	for (unsigned i = 0; json_object_is_type(value, json_type_string) && words[i]; i++) {
		if (!strcmp(words[i], json_object_get_string(value))) {
			*index = i;
			return 0;
		}
	}
	return unpack_fail(unpacker, name, "has an unknown value");
}

static int unpack_key(struct unpacker *unpacker, json_object *object, struct key *key)
{
	json_object *kind = json_object_object_get(object, "key_kind");
	int status = 0;

	key->kind = KEY_VALUE;
	if (kind)
		status = unpack_word(unpacker, "key_kind", kind, key_kind_words, &key->kind);
	if (status || (key->kind != KEY_VALUE && key->kind != KEY_TRUNCATED))
		return status;
	return unpack_text(unpacker, "key", json_object_object_get(object, "key"), &key->text);
}

static int unpack_losses(struct unpacker *unpacker, json_object *object)
{
	if (json_object_object_length(object) > LOSS_LIMIT)
		return unpack_fail(unpacker, "lost", "has more than 1024 reasons");
	for (struct json_object_iterator at = json_object_iter_begin(object),
					 end = json_object_iter_end(object);
	     !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
		uint64_t count = 0;
		int status = unpack_whole(unpacker, "lost", json_object_iter_peek_value(&at),
					  UINT64_MAX, &count)
				     ?: snapshot_add_loss(unpacker->snapshot,
							  json_object_iter_peek_name(&at), count);

		if (status)
			return status;
	}
	return 0;
}

int json_unpack_item(struct unpacker *unpacker, const struct member *member, json_object *item,
		     void *base)
{
	struct any_array *array = (struct any_array *)((char *)base + member->offset);
	size_t length = strlen(unpacker->path);
	void *slot = array_push(&array->items, &array->count, &array->capacity,
				member->type == MEMBER_TEXTS ? sizeof(char *) : member->item_size);
	int status;

	if (!slot)
		return -ENOMEM;
	if (member->type == MEMBER_TEXTS)
		return unpack_text(unpacker, member->name, item, slot);
	if (!json_object_is_type(item, json_type_object))
		return unpack_fail(unpacker, member->name, "is not a list of objects");
	snprintf(unpacker->path + length, sizeof(unpacker->path) - length, "%s[%zu].", member->name,
		 array->count - 1);
	status = json_unpack_object(unpacker, member->members, item, slot);
	unpacker->path[length] = '\0';
	return status;
}

static int unpack_list(struct unpacker *unpacker, const struct member *member, json_object *list,
		       void *base)
{
	int status = json_object_is_type(list, json_type_array)
			     ? 0
			     : unpack_fail(unpacker, member->name, "is not a list");

	for (size_t i = 0; !status && i < json_object_array_length(list); i++)
		status = json_unpack_item(unpacker, member, json_object_array_get_idx(list, i),
					  base);
	return status;
}

/* For the members whose value is an object. */
static int unpack_nested(struct unpacker *unpacker, const struct member *member,
			 json_object *object, void *field)
{
	json_object *value = json_object_object_get(object, member->name);

	if (!json_object_is_type(value, json_type_object))
		return unpack_fail(unpacker, member->name, "is not an object");
	switch (member->type) {
	case MEMBER_COUNTS:
		return unpack_counts(unpacker, member->name, object, field);
	case MEMBER_LATENCY:
		return unpack_latency(unpacker, value, &((struct region_row *)field)->latency);
	case MEMBER_LOSSES:
		return unpack_losses(unpacker, value);
	case MEMBER_ESTIMATE:
		return unpack_estimate(unpacker, value, &((struct region_row *)field)->estimated);
	case MEMBER_OBJECT:
		return json_unpack_object(unpacker, member->members, value, field);
	default:
		return 0;
	}
}

static int unpack_member(struct unpacker *unpacker, const struct member *member,
			 json_object *object, void *base)
{
	json_object *value = json_object_object_get(object, member->name);
	void *field = (char *)base + member->offset;
	uint64_t whole = 0;
	int status;

	if (member->type == MEMBER_REGION_ERROR)
		return unpack_region_error(unpacker, object, field);
	if (!value)
		return member->presence == MEMBER_REQUIRED
			       ? unpack_fail(unpacker, member->name, "is missing")
			       : 0;
	switch (member->type) {
	case MEMBER_U64:
		return unpack_whole(unpacker, member->name, value, UINT64_MAX, field);
	case MEMBER_U32:
	case MEMBER_PID:
		status = unpack_whole(unpacker, member->name, value, INT32_MAX, &whole);
		*(uint32_t *)field = (uint32_t)whole;
		return status;
	case MEMBER_SHARE:
		return unpack_share(unpacker, member->name, value, INT32_MAX, field);
	case MEMBER_BOOL:
		*(bool *)field = json_object_get_boolean(value);
		return json_object_is_type(value, json_type_boolean)
			       ? 0
			       : unpack_fail(unpacker, member->name, "is not true or false");
	case MEMBER_TEXT:
		return unpack_text(unpacker, member->name, value, field);
	case MEMBER_WORD:
		return unpack_word(unpacker, member->name, value, member->words, field);
	case MEMBER_LIST:
	case MEMBER_TEXTS:
		return unpack_list(unpacker, member, value, base);
	case MEMBER_GROWTH:
		((struct process_row *)field)->resident_growth_bytes = json_object_get_int64(value);
		return json_object_is_type(value, json_type_int)
			       ? 0
			       : unpack_fail(unpacker, member->name, "is not a whole number");
	case MEMBER_KEY:
		return unpack_key(unpacker, object, field);
	case MEMBER_AVAILABLE:
	case MEMBER_COVERAGE:
	case MEMBER_COVERAGE_PARTS:
	case MEMBER_TOO_SHORT:
		return 0;
	default:
		return unpack_nested(unpacker, member, object, field);
	}
}

int json_unpack_object(struct unpacker *unpacker, const struct member *members, json_object *object,
		       void *base)
{
	int status = 0;

	for (const struct member *member = members; member->name && !status; member++)
		status = unpack_member(unpacker, member, object, base);
	return status;
}

int json_unpack_events(struct unpacker *unpacker, json_object *document)
{
	const struct snapshot *snapshot = unpacker->snapshot;
	const struct member *member = snapshot_members;
	size_t first;
	int status;

	while (strcmp(member->name, "events") != 0)
		member++;
	if (!json_object_object_get(document, member->name))
		return error_set(unpacker->error, -EBADMSG,
				 "not a result of regionstat stat: it has no \"events\"");
	status = unpack_member(unpacker, member, document, unpacker->snapshot);
	if (status)
		return status;
	if (snapshot->events.count > SNAPSHOT_EVENT_LIMIT)
		return error_set(unpacker->error, -E2BIG, "it has more than %d events",
				 SNAPSHOT_EVENT_LIMIT);
	if (!snapshot_find_event(snapshot, "wall-time", &first) || first)
		return unpack_fail(unpacker, "events", "does not start with wall-time");
	ARRAY_EACH(event, &snapshot->events)
		if (snapshot_find_event(snapshot, event->name, &first) &&
		    event != &snapshot->events.items[first])
			return unpack_fail(unpacker, event->name, "is in the events twice");
	return 0;
}
