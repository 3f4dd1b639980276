/* What the stacks have shown, summed by process and by the regions that were running. */
#pragma once

#include "base/lookup.h"
#include "bpf/profile_shared.h"
#include "bpf/slots.h"
#include "model/histogram.h"

enum probed_as : uint8_t {
	PROBED_NOT,
	PROBED_EXACTLY, /* so the probes have counted the event already */
	PROBED_IN_WINDOW,
};

/* A region that was running. Paths are compared as bytes, so there is no padding. */
struct path_step {
	uint32_t region; /* its ID */
	float share;	 /* as in struct stack_region, like the flags of the same names */
	bool is_certain, is_rival;
	enum probed_as probed;
	bool needs_probes;
	bool may_be_missed; /* it counts even if the region has been exact in this interval */
	uint8_t unused[3];
};

/* As in struct slot_estimates, SLOT_WALL is only the time on a CPU. */
struct slot_sums {
	struct slot_sum {
		double value, variance;
		double switches; /* of SLOT_WALL: each takes time that the timer cannot see */
	} of[SLOT_LIMIT];
};

/* The time of goroutines that had no thread. It is in no thread's totals. */
struct parked_sums {
	struct slot_sum of[WAIT_CAUSE_COUNT];
};

static inline struct slot_sum parked_sum(const struct parked_sums *parked)
{
	struct slot_sum sum = {};

	for (int cause = 0; cause < WAIT_CAUSE_COUNT; cause++) {
		sum.value += parked->of[cause].value;
		sum.variance += parked->of[cause].variance;
	}
	return sum;
}

/* The time that the polls of a process's goroutines stand for, and how often they saw each one. */
struct polls {
	double ns, count;
};

struct stack_wait {
	uint64_t began_ns, ns;
	uint32_t tid, pid;
	char comm[16];
	enum wait_cause cause;
	ARRAY(struct code_location) stack; /* from the innermost */
};

typedef ARRAY(struct stack_wait) stack_waits;

/* How regions may have been running that a stack does not show. It is compared as bytes. */
struct stack_hiding {
	bool is_truncated;
	/* The rest hide only a runtime's functions. */
	bool has_unnamed_code, may_have_inlined_code;
	uint8_t interpreted_frames; /* that do not tell which function they run */
};

struct stack_path {
	uint64_t aggregate;
	struct stack_hiding hiding;
	ARRAY(struct path_step) steps; /* from the innermost */
	struct slot_sums sums;
	struct parked_sums parked;
	struct polls polls;
	uint64_t cpu_samples;
	double long_wait_ns;
	uint64_t long_waits, longest_wait_ns;
	struct histogram ended_waits; /* the long ones */
	stack_waits longest;	      /* kept for --slowest */
};

/* A zeroed one is empty. */
struct stack_sums {
	ARRAY(struct stack_path) paths;
	struct lookup index;
	uint64_t slots;		/* a bit for each that stacks tell of */
	uint64_t wait_slots;	/* those of them that are times off the CPU */
	uint64_t counter_slots; /* and those that are perf counters */
	/* For each slot whose hooks were attached only part of the time: how many times. Else 0. */
	unsigned slices[SLOT_LIMIT];
};

/* Adds the path if it is new. NULL without memory. */
struct stack_path *stack_sums_find(struct stack_sums *sums, uint64_t aggregate,
				   struct stack_hiding hiding, const struct path_step *steps,
				   size_t count);

/* Adds a copy of the wait if it is among the `limit` longest. */
int stack_waits_keep(stack_waits *waits, const struct stack_wait *wait, size_t limit);
void stack_waits_free(stack_waits *waits);

/* Removes the paths of the aggregates whose keys are in the table; all if it is NULL. */
int stack_sums_remove(struct stack_sums *sums, const struct lookup *aggregates);
void stack_sums_free(struct stack_sums *sums);
