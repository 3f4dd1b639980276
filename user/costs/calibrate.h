/* What a probe hit costs on this host, measured on empty functions in this program. */
#pragma once

#include "events/events.h"
#include "kernel/kernel.h"

/* Calibration keeps the last regions and sites for itself. */
enum {
	USER_REGION_LIMIT = REGION_LIMIT - 8
};

static inline unsigned user_site_limit(const struct kernel *kernel)
{
	return kernel_site_limit(kernel) - 8;
}

/*
 * In ns, from a hit's reading to the next one's. Index 1 is for an instruction that the kernel
 * single-steps, 0 for one that it emulates.
 */
struct probe_costs {
	uint32_t entry[2], exit[2];
	uint32_t hooked_entry[2]; /* an entry that also replaces the return address */
	uint32_t returned;	  /* the uretprobe's own hit */
	uint32_t fast_entry, fast_exit;
	bool has_fast_nop;		    /* tried only for markers */
	uint32_t nested_entry, nested_exit; /* more, for a call inside another region */
	struct probe_rates rates;
};

/*
 * Takes a few milliseconds. The kernel must have been opened with regions, and not be paused. A
 * uretprobe is timed only if the run `may_hook`.
 */
int calibrate(struct kernel *kernel, bool may_hook, struct probe_costs *costs, struct error *error);

/* Of one hit. */
uint32_t probe_cost_of(const struct probe_costs *costs, const struct site_action *action);
