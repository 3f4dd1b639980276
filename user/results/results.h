/* What was read from the maps -> a snapshot's rows. Plain functions, which need no kernel. */
#pragma once

#include "budget/report.h"
#include "request/request.h"
#include "results/deltas.h"
#include "results/split_keys.h"
#include "results/stack_sums.h"
#include "tracker/unprobed.h"

/* The longest waits in each region, for --slowest. A zeroed one is empty. */
struct region_waits {
	ARRAY(stack_waits) by_index;
};

/* What unprobed regions have used within an exact call that is still open. */
struct carried {
	uint64_t aggregate;
	uint32_t region;
	struct slot_sums children;
};

struct carried_children {
	ARRAY(struct carried) all;
};

struct result_inputs {
	const struct request *request;
	const struct event_set *events; /* without those that are unavailable in this interval */
	const struct probe_rates *rates;
	const struct region_table *regions;
	const struct budget_report *budget;
	const struct unprobed *unprobed;
	const struct stack_sums *stacks;
	struct split_keys *keys;
	struct carried_children *carried; /* from one interval to the next */
	struct region_waits *waits;	  /* is added to */
	uint64_t from_ns;		  /* the interval so far ends at the budget's `until_ns` */

	/* NULL without memory. Asked only if the request names cgroups. */
	const char *(*cgroup_path)(void *context, uint64_t id);
	bool (*maps_file)(void *context, pid_t pid, const struct file *file);
	int (*name_wait)(void *context, const struct stack_wait *wait, struct long_wait *named);
	void *context;
};

/* Adds a row for each process, and for each region and key that it has run. */
int results_add_rows(const struct result_inputs *inputs, struct deltas *deltas,
		     struct snapshot *snapshot);

/* How a region's readings become figures. `region` is NULL for a process's. */
static inline struct counting counting_for(const struct result_inputs *inputs,
					   const struct region *region)
{
	/* A goroutine moves between threads, so only the clock says anything of it. */
	static const struct totals_mask OF_THREADS = {
		~(SOURCE_BIT(SOURCE_WALL) | SOURCE_BIT(SOURCE_PROBE)), ~0U};

	return (struct counting){inputs->events, inputs->rates,
				 region && region->is_go ? OF_THREADS : (struct totals_mask){},
				 .is_of_process = !region};
}

/* SLOT_NONE if the run does not count it. */
static inline unsigned off_cpu_slot(const struct result_inputs *inputs)
{
	return event_set_layout(inputs->events)->of_source[SOURCE_OFF_CPU];
}

static inline bool has_dropped_hooks(const struct result_inputs *inputs, enum hook_group group)
{
	return inputs->budget->dropped_hooks >> group & 1;
}
