/* One name -> one event, and whether this host counts it. */
#include "events/spelling.h"

#include "base/near.h"
#include "events/cpu_model.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Asked in this order. libpfm4 comes last, because it is slow to start. */
const struct spelling *const spellings[] = {
	&spelling_totals, &spelling_generic, &spelling_cache, &spelling_presets,
	&spelling_sysfs,  &spelling_libpfm,  nullptr,
};

const struct named_set named_sets[] = {
	{"time", "wall-time,cpu-time,off-cpu-time,runqueue-time,tsc"},
	{"waits", "off-cpu-time,lock-wait-time,disk-wait-time,poll-wait-time,sleep-time,"
		  "runqueue-time,other-wait-time"},
	{"faults", "minor-faults,major-faults,page-faults,page-faults:u,page-faults:k,fault-time"},
	{"sched", "voluntary-switches,involuntary-switches,context-switches,cpu-migrations"},
	{"io", "read-bytes,write-bytes"},
	{"cpu", "cycles,instructions,cache-misses,branches,branch-misses"},
	{"cache", "L1D-accesses,L1D-misses,L2-accesses,L2-misses,L3-accesses,L3-misses"},
	{nullptr, nullptr},
};

enum mode event_cut_modifiers(char *name)
{
	char *end = name + strlen(name);
	enum mode mode = MODE_DEFAULT;

	for (; end > name && strchr("ukUK", end[-1]); end--)
		mode |= tolower(end[-1]) == 'u' ? MODE_USER : MODE_KERNEL;
	if (!mode || end - name < 2 || !strchr(":/", end[-1]))
		return MODE_DEFAULT;
	end[end[-1] == ':' ? -1 : 0] = '\0';
	return mode | event_cut_modifiers(name);
}

static const char *refusal_text(int code)
{
	switch (code) {
	case -ENOENT:
	case -ENODEV:
	case -EOPNOTSUPP:
		return NOT_ON_CPU;
	case -EINVAL:
		return "the kernel does not accept it on this CPU";
	case -EACCES:
	case -EPERM:
		return "counting it needs CAP_PERFMON";
	default:
		return strerror(-code);
	}
}

static void try_counters(const struct pmu_host *host, enum mode mode, struct event *event)
{
	struct counter group[TERM_LIMIT];

	for (unsigned i = 0; i < event->term_count; i++) {
		struct counter *counter = &event->terms[i].counter;

		if (mode)
			counter->mode = mode;
		else if (!counter->mode)
			counter->mode = counter->core ? MODE_USER : MODE_ALL;
		if (counter->core && !host->core_count)
			event_refuse(event, NO_PMU);
		if (cpu_model_lacks(host, counter))
			event_refuse(event, NOT_ON_CPU);
		group[i] = *counter;
	}
	if (!event->term_count || !event_available(event))
		return;

	int code = host->try_group(host, group, event->term_count);

	if (code == -EINVAL && !group->core && group->mode != MODE_ALL)
		event_refuse(event, "its PMU cannot tell user mode from kernel mode");
	else if (code && code != -EBUSY)
		event_refuse(event, "%s", refusal_text(code));
}

static int offer(void *near, const char *name, const char *description)
{
	(void)description;
	near_offer(near, name);
	return 0;
}

static int unknown_name(const struct spelling_request *request, const char *typed)
{
	struct near_names near = {.wanted = request->name};
	char advice[700];

	for (const struct named_set *set = named_sets; set->name; set++)
		near_offer(&near, set->name);
	for (size_t i = 0; spellings[i]; i++)
		spellings[i]->list(request->host, offer, &near);
	return error_set(request->error, -ENOENT,
			 "no event is called '%s'%s\n  to see all:   regionstat list events", typed,
			 near_advice(&near, advice, sizeof(advice)));
}

static int spell(const struct spelling_request *request, struct event *event)
{
	int code = -ENOENT;

	for (size_t i = 0; code == -ENOENT && spellings[i]; i++)
		code = spellings[i]->resolve(request, event);
	return code;
}

int event_resolve(const struct pmu_host *host, const char *name, struct event *event,
		  struct error *error)
{
	char bare[EVENT_NAME_LIMIT];

	*event = (struct event){};
	snprintf(event->name, sizeof(event->name), "%s", name);
	memcpy(bare, event->name, sizeof(bare));

	struct spelling_request request = {host, bare, event_cut_modifiers(bare), error, spell};
	int code = spell(&request, event);

	if (!code)
		try_counters(host, request.mode, event);
	return code == -ENOENT ? unknown_name(&request, name) : code;
}
