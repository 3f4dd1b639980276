/* Which processes have goroutines to poll, and what the tallies of those polls mean. */
#pragma once

#include "profiler/files.h"
#include "results/stack_sums.h"

static inline bool is_of_goroutines(const struct tally_key *key)
{
	return key->cause == CAUSE_PARKED || key->cause == CAUSE_RUNNABLE ||
	       key->cause == CAUSE_POLL;
}

/* The .bss of the process's Go runtime, at the process's addresses; empty if it has none. */
struct code_range parked_find_variables(const struct profile_files *files,
					const struct mappings *mappings);

/* Of the time in a tally of parked goroutines. */
double parked_variance(const struct tally_key *key, const struct profile_tally *tally);

/* Adds a tally for which is_of_goroutines holds. */
void parked_add(const struct profile_files *files, const struct tally_key *key,
		const struct profile_tally *tally, const struct callers *callers,
		struct stack_path *path);

/* About how often such a tally's waits began or ended, between its first poll and its last. */
uint64_t parked_changes(const struct profile_files *files, const struct tally_key *key,
			const struct profile_tally *tally);

/* Whether it is a poll's own tally, or of a goroutine that runs nothing but Go's runtime. */
bool parked_is_idle(const struct profile_files *files, const struct tally_key *key);
