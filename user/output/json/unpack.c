#include "output/json/unpack.h"

#include "base/cleanup.h"
#include "bpf/buckets.h"
#include "output/words.h"

#include <math.h>
#include <string.h>

enum {
	LOSS_LIMIT = 1024,
	WHOLE_COVERAGE = 1000000000,
};

static int fail(struct unpacker *unpacker, const char *name, const char *fault)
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
static int unpack_whole(struct unpacker *unpacker, const char *name, json_object *value,
			uint64_t limit, uint64_t *whole)
{
	double real = real_of(value);

	if (!(real >= 0) || real != floor(real))
		return fail(unpacker, name, "is not a whole number of 0 or more");
	if (json_object_is_type(value, json_type_int))
		*whole = json_object_get_uint64(value);
	else
		*whole = real < 0x1p64 ? (uint64_t)real : UINT64_MAX;
	return *whole < limit ? 0 : fail(unpacker, name, "is too large");
}

static int unpack_share(struct unpacker *unpacker, const char *name, json_object *value,
			double limit, double *share)
{
	*share = real_of(value);
	return *share >= 0 && *share <= limit ? 0 : fail(unpacker, name, "is not a share");
}

static int unpack_text(struct unpacker *unpacker, const char *name, json_object *value, char **text)
{
	if (!json_object_is_type(value, json_type_string) ||
	    strlen(json_object_get_string(value)) != (size_t)json_object_get_string_len(value))
		return fail(unpacker, name, "is not text");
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
	return fail(unpacker, name, "has an unknown value");
}

static int unpack_counts(struct unpacker *unpacker, const char *name, json_object *object,
			 struct count **counts)
{
	json_object *values = json_object_object_get(object, name), *shares;
	char shares_name[64];
	int status = 0;

	snprintf(shares_name, sizeof(shares_name), "%s" JSON_SHARE_SUFFIX, name);
	shares = json_object_object_get(object, shares_name);
	*counts = snapshot_new_counts(unpacker->snapshot);
	if (!*counts)
		return -ENOMEM;
	for (size_t i = 0; !status && i < unpacker->snapshot->events.count; i++) {
		const char *event = unpacker->snapshot->events.items[i].name;
		json_object *value = json_object_object_get(values, event);
		json_object *share = json_object_object_get(shares, event);

		(*counts)[i].value = COUNT_UNKNOWN;
		if (value)
			status = unpack_whole(unpacker, event, value, COUNT_UNKNOWN,
					      &(*counts)[i].value);
		if (value && share)
			status = status
					 ?: unpack_share(unpacker, shares_name, share, 1,
							 &(*counts)[i].share);
	}
	return status;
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

static int unpack_latency(struct unpacker *unpacker, json_object *object, struct histogram *latency)
{
	json_object *buckets = json_object_object_get(object, "buckets");
	int status = 0;

	if (buckets && !json_object_is_type(buckets, json_type_array))
		return fail(unpacker, "latency_ns.buckets", "is not a list");
	for (size_t i = 0; buckets && !status && i < json_object_array_length(buckets); i++) {
		json_object *pair = json_object_array_get_idx(buckets, i);
		uint64_t ns = 0, calls = 0;

		if (!json_object_is_type(pair, json_type_array))
			return fail(unpacker, "latency_ns.buckets", "is not a list of pairs");
		status = unpack_whole(unpacker, "latency_ns.buckets", json_object_array_get_idx(pair, 0), UINT64_MAX, &ns)
			?: unpack_whole(unpacker, "latency_ns.buckets", json_object_array_get_idx(pair, 1), UINT64_MAX, &calls)
			?: histogram_add(latency, bucket_of(ns), calls);
	}
	if (status || !latency->buckets.count)
		return status;
	return unpack_whole(unpacker, "latency_ns.min", json_object_object_get(object, "min"),
			    UINT64_MAX, &latency->min_ns)
		       ?: unpack_whole(unpacker, "latency_ns.max",
				       json_object_object_get(object, "max"), UINT64_MAX,
				       &latency->max_ns);
}

static int unpack_losses(struct unpacker *unpacker, json_object *object)
{
	if (json_object_object_length(object) > LOSS_LIMIT)
		return fail(unpacker, "lost", "has more than 1024 reasons");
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

static int unpack_coverage(struct unpacker *unpacker, json_object *object,
			   struct coverage *coverage)
{
	json_object *value;
	double share = 0;
	int status;

	if (json_object_object_get(object, "coverage_parts") ||
	    !json_object_object_get_ex(object, "coverage", &value))
		return 0;
	status = value ? unpack_share(unpacker, "coverage", value, 1, &share) : 0;
	if (!status)
		*coverage = (struct coverage){(uint64_t)round(share * WHOLE_COVERAGE),
					      WHOLE_COVERAGE, .unknown = !value};
	return status;
}

static void prefer(struct count **counts, struct count *instead)
{
	if (!instead)
		return;
	free(*counts);
	*counts = instead;
}

static int unpack_estimate(struct unpacker *unpacker, json_object *object,
			   struct estimate *estimate)
{
	struct stored_estimate stored = {};
	int status = json_unpack_object(unpacker, estimate_members, object, &stored);

	*estimate = stored.reliable;
	prefer(&estimate->total, stored.rough_total);
	prefer(&estimate->self, stored.rough_self);
	return status;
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
		return fail(unpacker, member->name, "is not a list of objects");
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
			     : fail(unpacker, member->name, "is not a list");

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
		return fail(unpacker, member->name, "is not an object");
	switch (member->type) {
	case MEMBER_COUNTS:
		return unpack_counts(unpacker, member->name, object, field);
	case MEMBER_LATENCY:
		return unpack_latency(unpacker, value, field);
	case MEMBER_REGION_LATENCY:
		return unpack_latency(unpacker, value, &((struct region_row *)field)->latency);
	case MEMBER_LOSSES:
		return unpack_losses(unpacker, value);
	case MEMBER_ESTIMATE:
	case MEMBER_WEIGHTS:
		return unpack_estimate(unpacker, value, &((struct region_row *)field)->merged);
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

	if (member->type == MEMBER_COVERAGE)
		return unpack_coverage(unpacker, object, &((struct region_row *)field)->coverage);
	if (!value)
		return member->presence == MEMBER_REQUIRED
			       ? fail(unpacker, member->name, "is missing")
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
			       : fail(unpacker, member->name, "is not true or false");
	case MEMBER_TEXT:
		return unpack_text(unpacker, member->name, value, field);
	case MEMBER_WORD:
		return unpack_word(unpacker, member->name, value, member->words, field);
	case MEMBER_LIST:
	case MEMBER_TEXTS:
		return unpack_list(unpacker, member, value, base);
	case MEMBER_KEY:
		return unpack_key(unpacker, object, field);
	case MEMBER_AVAILABLE:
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

/* Release 0.1 did not write "page_fault". These were its page-fault events, before any :u or :k. */
static void mark_unflagged_faults(const struct snapshot *snapshot)
{
	static const char *const names[] = {"minor-faults", "major-faults", "page-faults",
					    "fault-time"};

	ARRAY_EACH(event, &snapshot->events)
		if (event->is_page_fault)
			return;
	ARRAY_EACH(event, &snapshot->events)
		for (size_t i = 0; i < LENGTH(names); i++)
			event->is_page_fault |=
				!strncasecmp(event->name, names[i], strlen(names[i]));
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
		return fail(unpacker, "events", "does not start with wall-time");
	ARRAY_EACH(event, &snapshot->events)
		if (snapshot_find_event(snapshot, event->name, &first) &&
		    event != &snapshot->events.items[first])
			return fail(unpacker, event->name, "is in the events twice");
	mark_unflagged_faults(snapshot);
	return 0;
}
