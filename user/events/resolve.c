/* One name -> one event, and whether this host counts it. */
#include "events/spelling.h"

#include "base/near.h"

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

static int offer(void *near, const char *name, const char *description)
{
	(void)description;
	near_offer(near, name);
	return 0;
}

/* As MEM_LOAD_RETIRED:L3_MISS and ls_dispatch are, and no misspelling of another name. */
static bool may_be_vendors(const struct near_names *near)
{
	return strchr(near->wanted, '_') && (!near->count || strpbrk(near->wanted, ".:"));
}

static int unknown_name(const struct spelling_request *request, const char *typed)
{
	struct near_names near = {.wanted = request->name};
	char advice[700];

	for (const struct named_set *set = named_sets; set->name; set++)
		near_offer(&near, set->name);
	for (size_t i = 0; spellings[i]; i++)
		spellings[i]->list(request->host, offer, &near);
	if (may_be_vendors(&near) && !libpfm_knows_cpu())
		return error_set(
			request->error, -ENOENT,
			"cannot look up '%s': this CPU is newer than the installed libpfm4, "
			"which holds the vendors' names\n"
			"  upgrade libpfm4, or give the event's code, as in cpu/event=0xd1,umask=0x20/\n"
			"  to see all:   regionstat list events",
			typed);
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
		event_try(host, request.mode, event);
	return code == -ENOENT ? unknown_name(&request, name) : code;
}
