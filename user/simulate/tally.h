/* The dumps of one run, added up for each process and region. */
#pragma once

#include "simulate/scope.h"

/* Costs that belong to a region or a process. Its own are `all` less `nested`. */
struct share {
	struct cost all, nested;
};

struct region_tally {
	size_t region;
	uint64_t calls, completed, abandoned, open, unmatched_ends;
	uint64_t entries, seen_entries; /* into its function: all, and those that were accounted */
	struct cost total, unfinished;
	struct share self;
	ARRAY(struct tallied_caller {
		size_t region; /* or NO_REGION */
		uint64_t calls;
	}) callers;
};

struct open_pair {
	unsigned pair;
	struct cost total;
	struct share self;
	region_list enclosing; /* the functions' regions that it began in */
};

struct thread_tally {
	char *trigger;		      /* of its latest dump */
	ARRAY(struct open_pair) open; /* the innermost last */
};

struct process_tally {
	pid_t pid;
	char *command;
	struct share costs;
	ARRAY(struct region_tally) regions;
	struct lookup region_index, thread_index;
	ARRAY(struct thread_tally) threads;
	struct fork_origin {
		unsigned thread;
		bool has_other_threads;
	} origin; /* zeroed unless it still runs the program that forked it */
	bool has_cloned;
	bool has_no_fork;   /* no dump showed the fork that made it */
	bool is_partial;    /* costs that could be its parent's were left out */
	bool lacks_nesting; /* a region's callers are not all known */
};

struct tally {
	struct simulated_regions *regions;
	ARRAY(struct process_tally) processes;
	struct lookup pids, forks; /* into `processes`; by the clock, into `origins` */
	ARRAY(struct fork_origin) origins;
	struct profile *profile; /* optional: gets these kinds of cost */
	unsigned profile_kinds;
	bool is_toggled; /* all costs are of the one region */
};

/* A callgrind_options.take, for a tally that is zeroed but for `regions` and the profile. */
int tally_add(void *tally_address, const struct dump *dump);

/* Ends the pairs that are open, and sorts the processes in the order of their birth. */
int tally_finish(struct tally *tally, pid_t first_pid);

/* NULL if the process has not run it. */
const struct region_tally *tally_find(const struct process_tally *process, size_t region);
void tally_free(struct tally *tally);
