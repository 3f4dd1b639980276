/* The one event of a profile: how it is observed, and what `stat` counts beside it. */
#pragma once

#include "base/error.h"
#include "events/pmu.h"
#include "events/sources.h"
#include "model/snapshot.h"

struct sampler {
	/* The caller may set one of these before sampler_parse. */
	uint64_t period, frequency;

	const char *name;
	enum sampler_kind kind;
	enum unit unit;
	const char *totals;	/* a list for -e */
	bool minor, major;	/* which faults count */
	struct counter counter; /* for faults, only its mode */
	struct pmu_host host;
};

/* Fails unless this host can sample the event. `name` is not copied. */
int sampler_parse(const char *name, struct sampler *sampler, struct error *error);

static inline bool sampler_takes_fault(const struct sampler *sampler, bool is_major, bool in_kernel)
{
	return (is_major ? sampler->major : sampler->minor) &&
	       sampler->counter.mode & (in_kernel ? MODE_KERNEL : MODE_USER);
}

/* Opens its counter for everything on one CPU, disabled. Returns a descriptor or -errno. */
int sampler_open_cpu(const struct sampler *sampler, int cpu);
