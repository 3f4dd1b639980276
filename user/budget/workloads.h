/* Processes, or programs, each with its tracks. */
#pragma once

#include "base/lookup.h"
#include "budget/track.h"

/* What some threads did between two flushes. */
struct usage {
	double window_ns; /* CPU time in a counting window, with the probes' */
	double work_ns;	  /* all CPU time, less the probes' */
	double late_ns;	  /* the part of that in no counting window */
};

struct workload {
	uint64_t id, program;
	double work_ns;		    /* in this interval, while some region was not observed */
	ARRAY(struct track) tracks; /* by region; a process has none until a window sees it */
	struct usage added;	    /* of a program, while its processes are added up */
	bool is_kept;
};

/* A zeroed one is empty. */
struct workloads {
	ARRAY(struct workload) all;
	struct lookup index;
};

/* Its CPU time in a region's gaps. Without a track, that is taken to be as in its program. */
double workload_unseen_ns(const struct workload *workload, const struct workload *program,
			  size_t region);

/* Gives it `count` tracks in all. */
int workload_add_tracks(struct workload *workload, const struct workload *program, size_t count);

struct workload *workloads_find(const struct workloads *workloads, uint64_t id);

/* Finds it or adds it, which may move the others. NULL without memory. */
struct workload *workloads_get(struct workloads *workloads, uint64_t id);

/* Removes those that lack `is_kept`, and clears it in the others. */
void workloads_sweep(struct workloads *workloads);

/* Starts the next interval. */
void workloads_restart(struct workloads *workloads);
void workloads_free(struct workloads *workloads);
