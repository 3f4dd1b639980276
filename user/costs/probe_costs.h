#pragma once

#include "bpf/site.h"
#include "events/events.h"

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

/* Of one hit. */
uint32_t probe_cost_of(const struct probe_costs *costs, const struct site_action *action);

/* What a light marker's begin and end cost. Takes a few microseconds. */
struct probe_costs light_costs(bool has_fast_nop);

/* The same where markers trap instead of logging. */
struct probe_costs light_trap_costs(bool has_fast_nop);
