/* Whether this host counts an event, and on which types of core. */
#include "events/cpu_model.h"
#include "events/self_check.h"
#include "events/spelling.h"

#include <stdio.h>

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

/* `cores` has a bit for each type of core. Counters that only take turns will do. */
static int try_on(const struct pmu_host *host, const struct event *event, unsigned cores)
{
	struct counter group[TERM_LIMIT] = {};
	int code;

	for (unsigned i = 0; i < event->term_count; i++) {
		group[i] = event->terms[i].counter;
		counter_keep_cores(&group[i], cores);
	}
	code = host->try_group(host, group, event->term_count);
	return code == -EBUSY ? 0 : code;
}

/* A sum needs all of its terms on the same type of core. */
static void drop_lacking_cores(const struct pmu_host *host, struct event *event)
{
	for (unsigned core = 0; core < host->core_count; core++)
		for (unsigned i = 0; i < event->term_count; i++) {
			const struct encoding *encoding = &event->terms[i].counter.on[core];

			if (!encoding->present || cpu_model_lacks(host, core, encoding))
				event_lose_core(event, core, NOT_ON_CPU);
		}
}

/* A type with no CPU online cannot be tried, and stays only if another type counts. */
static void try_each_core(const struct pmu_host *host, struct event *event)
{
	bool counts = false;
	int code = -ENODEV;

	for (unsigned core = 0; core < host->core_count; core++) {
		if (!event->terms[0].counter.on[core].present || pmu_first_cpu(host, core) < 0)
			continue;
		code = try_on(host, event, 1U << core);
		counts |= !code;
		if (code)
			event_lose_core(event, core, refusal_text(code));
	}
	if (!counts)
		event_refuse(event, "%s", refusal_text(code));
}

static void remark_on_lost_cores(const struct pmu_host *host, struct event *event)
{
	char remark[EVENT_NAME_LIMIT];

	for (unsigned core = 0; core < host->core_count; core++) {
		if (event->terms[0].counter.on[core].present || pmu_first_cpu(host, core) < 0)
			continue;
		snprintf(remark, sizeof(remark),
			 "scaled up for any time on %s, where it is not counted",
			 host->cores[core].name);
		event_remark(event, remark);
	}
}

static void try_on_cores(const struct pmu_host *host, struct event *event)
{
	int code;

	if (!host->core_count)
		event_refuse(event, NO_PMU);
	drop_lacking_cores(host, event);
	code = event_available(event) ? try_on(host, event, ~0U) : 0;
	if (code && host->core_count > 1)
		try_each_core(host, event);
	else if (code)
		event_refuse(event, "%s", refusal_text(code));
	if (event_available(event))
		self_check(host, event);
	remark_on_lost_cores(host, event);
}

void event_try(const struct pmu_host *host, enum mode mode, struct event *event)
{
	const struct counter *first = &event->terms[0].counter;
	int code;

	for (unsigned i = 0; i < event->term_count; i++) {
		struct counter *counter = &event->terms[i].counter;

		counter->mode = mode ?: counter->mode ?: counter->core ? MODE_USER : MODE_ALL;
	}
	if (!event->term_count || !event_available(event))
		return;
	if (first->core) {
		try_on_cores(host, event);
		return;
	}
	code = try_on(host, event, ~0U);
	if (code == -EINVAL && first->mode != MODE_ALL)
		event_refuse(event, "its PMU cannot tell user mode from kernel mode");
	else if (code)
		event_refuse(event, "%s", refusal_text(code));
}
