/*
 * Threads' records -> the calls that are in no row. Pure logic: no clock, no kernel.
 *
 * A process that windows have seen often enough has rates of its own. Any other gets those of all
 * processes of its name, with a wide error.
 */
#pragma once

#include "bpf/work_record.h"
#include "budget/probing.h"
#include "budget/report.h"
#include "budget/workloads.h"

struct region_estimate {
	enum probing probing; /* in the current stretch; the caller sets it */
	struct region_report report;
	bool was_counted, was_unseen, is_unmeasured;
};

/* A zeroed one is empty. Add a region for each index. */
struct estimates {
	ARRAY(struct region_estimate) regions;
	struct workloads processes, programs;
	bool has_gaps; /* some region has one in the current stretch */
};

/* The time between two flushes of the threads. No region's probing changes in it. */
struct stretch {
	struct work_record *records; /* these get sorted */
	size_t count;
	uint32_t window; /* as in the records */
	uint64_t from_ns, until_ns;
	double setup_ns;	/* what breakpoints cost new processes, as part of their CPU time */
	bool was_prompted;	/* a window that came because the load had just changed */
	bool was_cut;		/* a window that ended early, because of what it found */
	bool has_light_markers; /* whose cost is known only roughly */
	bool is_unmeasured;	/* some CPU time is missing from the records */
};

int estimates_add(struct estimates *estimates, const struct stretch *stretch);

/* Fills in the report's `regions` and `calls`. */
int estimates_report(const struct estimates *estimates, struct budget_report *report);

/* Forgets each process that has not been named to estimates_keep since the last time. */
void estimates_keep(struct estimates *estimates, uint64_t aggregate);
void estimates_sweep(struct estimates *estimates);

/* Starts the next interval. */
void estimates_restart(struct estimates *estimates);
void estimates_free(struct estimates *estimates);
