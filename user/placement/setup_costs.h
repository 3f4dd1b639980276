/* Turns all that the measurement costs besides hits and the tool's CPU time into nanoseconds. */
#pragma once

#include "placement/placement.h"
#include "costs/prices.h"

/* In a real program, the kernel's work costs up to half again what it does in a tight loop. */
static constexpr double COLD_FACTOR = 1.5;

/* Running totals of what a region's breakpoints cost new mappings and processes. */
struct setup_charge {
	double paid_ns;
	double potential_ns; /* had they always been in */
	bool was_hit;	     /* the governor sets it */
};

struct changed_file {
	const struct file *file; /* only compared, since it may be gone */
	struct code_changes changes;
};

struct charges {
	struct placement *placement;
	struct prices prices;
	ARRAY(struct setup_charge) regions;
	double setup_ns; /* the sum of the regions' `paid_ns` */
	ARRAY(struct changed_file) unsettled;
};

/* Fill in `placement` first. */
void charges_start(struct charges *charges);
void charges_close(struct charges *charges);

/* Notes a fork, exec or new library. Call it before the placement sees the event. */
int charges_event(struct charges *charges, const struct ring_event *event);

/* Call it after a look at the process, before its probes are brought up to date. */
void charges_find_plugins(const struct process *process);

/* Divides what was noted among the regions, by the probes that are in now. */
int charges_settle(struct charges *charges);

/* Running totals for each group of hooks. */
void charges_of_hooks(struct charges *charges, double costs_ns[HOOK_GROUP_COUNT]);

/* What the hooks have cost for the start and the end of a thread, on average. */
double charges_of_thread(struct charges *charges);

/* Tells BPF what it has to add to the calibrated cost of a hit, and whose execs to report. */
void charges_tell_kernel(struct charges *charges);
