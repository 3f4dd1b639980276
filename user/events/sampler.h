/* An event at which stacks are taken: how it is observed, and what `stat` counts beside it. */
#pragma once

#include "base/error.h"
#include "events/events.h"
#include "events/pmu.h"
#include "events/sources.h"
#include "model/snapshot.h"

/* The precise_ip at which a sample has the address of the very instruction. */
static constexpr unsigned PRECISE_NO_SKID = 2;

struct sampler {
	/* The caller may set one of these before sampler_parse. */
	uint64_t period, frequency;
	bool has_kernel_frames;

	const char *name;
	enum sampler_kind kind;
	enum unit unit;
	const char *totals;	/* a list for -e */
	bool minor, major;	/* which faults count */
	bool is_growth;		/* their value is the bytes that are still resident at the end */
	struct counter counter; /* for faults, only its mode */
	struct pmu_host host;
	bool may_take_turns; /* on the PMU, so that it pushes out no other counter */
};

/* Fails unless this host can sample the event. `name` is not copied. */
int sampler_parse(const char *name, struct sampler *sampler, struct error *error);

/* The highest precise_ip, up to PRECISE_NO_SKID, at which the host samples this counter. */
unsigned sampler_precision(const struct pmu_host *host, struct counter counter);

static inline bool sampler_has_skid(const struct sampler *sampler)
{
	return sampler->counter.core && sampler->counter.precise < PRECISE_NO_SKID;
}

static inline bool sampler_takes_fault(const struct sampler *sampler, bool is_major, bool in_kernel)
{
	return (is_major ? sampler->major : sampler->minor) &&
	       sampler->counter.mode & (in_kernel ? MODE_KERNEL : MODE_USER);
}

/*
 * A counter that interrupts may be throttled, and then is not exact. So stacks are taken at a copy.
 * Gives a bit for each counter whose copy fits beside all of them. Call it before they are opened.
 */
unsigned sampler_fit_copies(const struct event_set *set);
struct sampler sampler_of_copy(const struct event_set *set, unsigned counter, uint64_t frequency);

/* Opens its counter for everything on one CPU, disabled. Returns a descriptor or -errno. */
int sampler_open_cpu(const struct sampler *sampler, int cpu);
