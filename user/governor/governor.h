/*
 * Keeps the overhead budget, on a thread that does nothing else, so that no slow work can delay it.
 * It reads what the probes and hooks cost, and carries out what user/budget decides. With no budget
 * there is no thread, and it only reports the cost.
 */
#pragma once

#include "attach/attacher.h"
#include "budget/report.h"
#include "events/events.h"

/* More work for the thread: the taking of stacks. */
struct governed_task {
	/* Called before the first region stops being exact, and after the last is so again. */
	int (*set_sampling)(void *context, bool is_sampling);
	/* `rate` is the budget for each ns, less the hooks'. Gives all that it has cost so far. */
	int (*step)(void *context, double rate, uint64_t *wake_ns, uint64_t *spent_ns);
	void *context;
};

struct governor_options {
	struct kernel *kernel;
	struct attacher *attacher;
	const struct event_set *events;
	double budget;		     /* 0 is off */
	struct governed_task task;   /* optional */
	bool has_intervals;	     /* so a hook that was dropped is of use again later */
	enum hook_group spare_hooks; /* see struct shedding */
	double hook_dispatch_ns;     /* what each hit of a hook costs beyond what it times itself */
};

struct governor;

/* Call it before any target is probed. */
int governor_open(const struct governor_options *options, struct governor **opened);
void governor_close(struct governor *governor);

/* Call it just before the measurement starts. */
int governor_begin(struct governor *governor);

enum {
	FEW_PROCESSES = 4
};

/* One turn of the loop that follows the processes. */
struct loop_turn {
	uint64_t following_ns, other_ns; /* its CPU time that the budget pays for */
	uint64_t polling_ns;		 /* so far, of the helper thread that takes stacks */
	bool is_start; /* it has planned a new program, and what helper threads did for that is free
			*/
	size_t process_count;
	pid_t pids[FEW_PROCESSES]; /* if there are no more */
};

/* Fails if the thread has. It has then detached every region. */
int governor_take_turn(struct governor *governor, const struct loop_turn *turn);

/* What one breakpoint has cost new mappings and processes, or would have if it is detached. */
struct setup_charge {
	uint32_t region;
	double cost_ns;
	double removal_ns; /* more, if the region is ever hit */
};

void governor_charge(struct governor *governor, const struct setup_charge *charges, size_t count);

/* Decides on regions that are new, before a thread that waits for them goes on. */
int governor_admit(struct governor *governor);

struct governor_state {
	double rate;		 /* the whole budget, for each ns */
	unsigned dropped_hooks;	 /* a bit for each group */
	unsigned interval_drops; /* the same, for any time in this interval */
};

struct governor_state governor_state(struct governor *governor);

/* Returns when every probe is detached. They stay so until governor_resume. */
int governor_suspend(struct governor *governor);
void governor_resume(struct governor *governor);

enum report_kind {
	REPORT_SO_FAR,
	REPORT_INTERVAL, /* flushes the threads, and opens no window until governor_end_report */
	REPORT_LAST,	 /* the same, and counts their open calls */
};

int governor_report(struct governor *governor, enum report_kind kind, struct budget_report *report);
void governor_end_report(struct governor *governor);
