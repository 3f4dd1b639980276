/* What the files of this folder share. All but governor.c are called with the lock held. */
#pragma once

#include "base/numbers.h"
#include "budget/budget.h"
#include "budget/estimates.h"
#include "budget/shedding.h"
#include "governor/governor.h"
#include "kernel/control.h"

#include <pthread.h>

/* How long the targets are watched to tell how many CPUs they use. */
static constexpr uint64_t CPUS_SPAN_NS = 250'000'000;

struct governed_region {
	enum probing probing;		     /* that its gate is set for */
	uint64_t voided;		     /* calls that will never count as ended */
	double setup_ns, potential_setup_ns; /* paid, and had it always been attached */
	uint64_t reported_counted;
};

struct spared_process {
	uint32_t pid;
	bool is_exact; /* it was spared whenever a region was sampled in this interval */
};

struct sparing {
	ARRAY(struct spared_process) processes;
	ARRAY(double) costs;	  /* what each process's probes cost in the last stretch */
	struct lookup cost_index; /* by PID */
	bool has_sampled;	  /* some region was, in this interval */
	unsigned evictions;
	uint64_t evicted_ns;
};

struct governor {
	struct governor_options options;
	pthread_t thread;
	uint64_t helpers_ns; /* the CPU time of the other threads, at the last turn */
	int wake_fd;
	bool has_thread;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t stepped;
	int failure;
	bool is_ending, is_suspended, is_reporting;
	struct loop_turn loop; /* the last, with the sums of all turns' times */

	struct budget budget;
	struct budget_reading reading;
	ARRAY(struct governed_region) regions;
	ARRAY(struct region_counts) counts; /* one for each region, as last read */
	struct estimates estimates;
	struct sparing sparing;
	double setup_ns; /* of all regions */
	uint64_t task_ns;
	bool is_sampling;   /* as the task was last told */
	uint64_t stalls_ns; /* charged on top of the tool's CPU time */

	struct shedding shedding;
	struct hook_usage hooks[HOOK_GROUP_COUNT]; /* as last read */
	unsigned interval_drops;		   /* groups that were dropped in this interval */

	/* When the current stretch began. */
	struct work_totals totals;
	uint64_t measured_ns;
	double measured_setup_ns;
	uint64_t measured_drops, measured_ends;
	uint64_t last_end_ns; /* when it last found that a process had ended */
	uint32_t windows;     /* how many have counted so far */
	uint32_t lost_windows;

	uint64_t cpus_from_ns;
	double cpus_used_ns;
	uint64_t reported_setup_ns, reported_hooks_ns;
};

/* work.c: a stretch is the time between two changes of some region's probing. */

int work_add_new_regions(struct governor *governor);
void work_read_counts(struct governor *governor);

/* Starts the first stretch. */
int work_begin(struct governor *governor);

/* Brings the estimates up to now. In the next stretch, the regions are as the budget has them. */
int work_end_stretch(struct governor *governor);

/* Its two halves, so that probes need not wait for the second. Measure nothing between them. */
int work_measure_stretch(struct governor *governor, struct stretch *stretch);
int work_add_stretch(struct governor *governor, const struct stretch *stretch);

/* Leaves out the processes that have been reported for the last time. */
int work_forget_ended(struct governor *governor);

static inline uint64_t calls_in_flight(const struct governor *governor, size_t region)
{
	const struct region_counts *counts = &governor->counts.items[region];

	return excess(counts->begun, counts->ended + governor->regions.items[region].voided);
}

/* sparing.c: in a spared process, every region is exact. */

/* Notes what each process has cost, and removes the records of those that are spared. */
int sparing_take_records(struct governor *governor, struct stretch *stretch);

/* Call it before the first gate closes. */
int sparing_choose(struct governor *governor);

/* Takes the probes out of those that have turned busy. A stretch must just have ended. */
int sparing_evict_busy(struct governor *governor);
bool sparing_is_review_due(const struct governor *governor);
int sparing_end(struct governor *governor);

int sparing_report(struct governor *governor, enum report_kind kind, struct budget_report *report);
void sparing_free(struct sparing *sparing);

/* hooks.c */

/* Reads `hooks`, and returns the sum of their costs. */
uint64_t hooks_read_usage(struct governor *governor);

/* Drops a group or attaches one again, if that is due. */
int hooks_review(struct governor *governor);

/* steps.c */

/* The CPU time of the governor's own thread. */
uint64_t steps_thread_ns(const struct governor *governor);

void steps_take_reading(struct governor *governor);
/* Whether the governor's own thread is real-time. On any other, it does nothing. */
void steps_hurry(const struct governor *governor, bool hurries);

int steps_take(struct governor *governor);

/* Detaches every region. */
int steps_suspend(struct governor *governor);
