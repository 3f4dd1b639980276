/* The lists given to -e -> a set of events. */
#include "events/spelling.h"

#include "base/cleanup.h"

#include <string.h>

static const char default_events[] =
	"cpu-time,off-cpu-time,minor-faults,major-faults,page-faults:u,page-faults:k,"
	"voluntary-switches,involuntary-switches,read-bytes,write-bytes,"
	"cycles,instructions,cache-misses";

static int add_event(struct event_set *set, const char *name, bool asked, struct error *error)
{
	ARRAY_EACH(event, &set->events) {
		if (strcasecmp(name, event->name) != 0)
			continue;
		/* The user's spelling wins, but wall-time is a fixed key of every result. */
		if (asked && !event->asked && event != set->events.items)
			memcpy(event->name, name, strlen(name));
		event->asked |= asked;
		return 0;
	}
	if (set->events.count == EVENT_LIMIT)
		return error_set(error, -E2BIG, "too many events: one run holds %d", EVENT_LIMIT);

	struct event event;
	int code = event_resolve(&set->host, name, &event, error);

	event.asked = asked;
	return code ? code : ARRAY_ADD(&set->events, event);
}

/* A set's modifiers go to each of its members. */
static int add_name(struct event_set *set, const char *name, bool asked, struct error *error)
{
	const struct named_set *named = named_sets;
	char bare[EVENT_NAME_LIMIT], member[EVENT_NAME_LIMIT];
	int code = 0;

	snprintf(bare, sizeof(bare), "%s", name);
	event_cut_modifiers(bare);
	while (named->name && strcasecmp(bare, named->name) != 0)
		named++;
	if (!named->name)
		return add_event(set, name, asked, error);
	for (const char *at = named->members; !code && *at; at += *at == ',') {
		int length = (int)strcspn(at, ",");

		snprintf(member, sizeof(member), "%.*s%s", length, at, name + strlen(bare));
		code = add_event(set, member, asked, error);
		at += length;
	}
	return code;
}

/* A comma between the slashes of pmu/a=1,b=2/ does not end a name. */
static size_t name_length(const char *list)
{
	bool inside = false;
	size_t length = 0;

	for (; list[length] && (inside || list[length] != ','); length++)
		inside ^= list[length] == '/';
	return length;
}

static int add_list(struct event_set *set, const char *list, bool asked, struct error *error)
{
	for (const char *at = list;; at++) {
		at += strspn(at, " ");

		size_t length = name_length(at), kept = length;
		char name[EVENT_NAME_LIMIT] = "";

		while (kept && at[kept - 1] == ' ')
			kept--;
		if (!kept)
			return error_set(error, -EINVAL,
					 "the event list '%.200s' has an empty name", list);
		if (kept >= sizeof(name))
			return error_set(error, -ENAMETOOLONG,
					 "the event name '%.40s...' is longer than %zu bytes", at,
					 sizeof(name) - 1);
		memcpy(name, at, kept);

		int code = add_name(set, name, asked, error);

		at += length;
		if (code || !*at)
			return code;
	}
}

/* A ratio of a user-mode count to a kernel-mode one means nothing, so one mode keeps ratios. */
static void keep_ratios_of_one_mode(struct event_set *set)
{
	const struct event *chosen = nullptr;

	ARRAY_EACH(event, &set->events)
		if (event->meaning != MEANING_OTHER && event->term_count &&
		    (!chosen || (event->meaning == MEANING_INSTRUCTIONS &&
				 chosen->meaning != MEANING_INSTRUCTIONS)))
			chosen = event;
	ARRAY_EACH(event, &set->events) {
		if (chosen && event->term_count &&
		    event->terms[0].counter.mode != chosen->terms[0].counter.mode) {
			event->meaning = MEANING_OTHER;
			event->resource = nullptr;
		}
	}
}

static int add_lists(struct event_set *set, const struct event_options *options,
		     struct error *error)
{
	bool defaults = !options->list_count || options->lists[0][0] == '+';
	int code = add_name(set, "wall-time", false, error);

	if (!code && defaults)
		code = add_list(set, default_events, false, error);
	for (size_t i = 0; !code && i < options->list_count; i++)
		code = add_list(set, options->lists[i] + (options->lists[i][0] == '+'), true,
				error);
	return code;
}

int event_set_parse(const struct event_options *options, struct event_set **result,
		    struct error *error)
{
	struct event_set *set = calloc(1, sizeof(*set));

	if (!set)
		return -ENOMEM;
	if (options->host)
		set->host = *options->host;
	else
		pmu_host_read(&set->host, "/sys", pmu_try_group, pmu_count_workload);

	int code = add_lists(set, options, error);

	if (!code) {
		keep_ratios_of_one_mode(set);
		code = event_set_lay_out(set, options, error);
	}
	if (code)
		event_set_free(TAKE(set));
	*result = set;
	return code;
}
