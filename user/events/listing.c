#include "events/listing.h"

#include "events/spelling.h"

#include <fnmatch.h>

struct walk {
	struct pmu_host host;
	const char *pattern, *kind;
	event_list_visitor *visit;
	void *context;
};

static bool matches(const struct walk *walk, const char *name)
{
	if (!walk->pattern || !strcasecmp(walk->pattern, walk->kind))
		return true;
	return strpbrk(walk->pattern, "*?[") ? !fnmatch(walk->pattern, name, FNM_CASEFOLD)
					     : strcasestr(name, walk->pattern) != nullptr;
}

static int visit_event(void *context, const char *name, const char *description)
{
	struct walk *walk = context;
	struct event_list_entry entry = {name, walk->kind, description, nullptr};
	struct error error = {};
	struct event event;

	if (!matches(walk, name))
		return 0;
	if (event_resolve(&walk->host, name, &event, &error))
		entry.reason = "it needs more masks";
	else if (!event_available(&event))
		entry.reason = event.reason;
	return walk->visit(walk->context, &entry);
}

/* A set works if any of its members does. */
static int visit_set(const struct walk *walk, const struct named_set *named)
{
	struct event_options options = {
		.lists = &named->name, .list_count = 1, .host = &walk->host};
	struct event_list_entry entry = {named->name, walk->kind, named->members, nullptr};
	struct event_set *set = nullptr;
	struct error error = {};
	int code = event_set_parse(&options, &set, &error);

	if (code)
		return code;
	/* The first event is wall-time, which every run has. */
	entry.reason = set->events.items[1].reason;
	for (size_t i = 1; i < set->events.count; i++)
		if (event_available(&set->events.items[i]))
			entry.reason = nullptr;
	code = walk->visit(walk->context, &entry);
	event_set_free(set);
	return code;
}

int event_list_walk(const char *pattern, event_list_visitor *visit, void *context)
{
	struct walk walk = {.pattern = pattern, .kind = "set", .visit = visit, .context = context};
	int code = 0;

	pmu_host_read(&walk.host, "/sys", pmu_try_group, pmu_count_workload);
	for (const struct named_set *named = named_sets; !code && named->name; named++)
		if (matches(&walk, named->name))
			code = visit_set(&walk, named);
	for (size_t i = 0; !code && spellings[i]; i++) {
		walk.kind = spellings[i]->title;
		code = spellings[i]->list(&walk.host, visit_event, &walk);
	}
	return code;
}

void self_check_walk(const struct pmu_host *host, self_check_visitor *visit, void *context)
{
	static const char *const names[] = {"cycles",	     "instructions", "branches",
					    "branch-misses", "cache-misses", "L1D-accesses",
					    "L1D-misses",    "L2-accesses",  "L2-misses",
					    "L3-accesses",   "L3-misses",    "dTLB-load-misses"};

	for (size_t i = 0; i < LENGTH(names); i++) {
		const char *name = names[i];
		struct event event;
		const struct check *check = &event.check;

		if (!event_resolve(host, name, &event, &(struct error){}) &&
		    check->outcome != CHECK_NONE)
			visit(context, &(struct self_check_entry){
					       name, host->cores[check->reading.core].name,
					       check->outcome, check->reading.count});
	}
}
