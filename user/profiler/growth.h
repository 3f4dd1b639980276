/*
 * resident-growth. BPF notes which stack brought in each page. This finds where a process has those
 * pages now, asks the kernel which are still resident, and gives the recorded stacks their bytes.
 */
#pragma once

#include "profiler/recording.h"
#include "profiler/residency.h"

/* Fill in the first field. */
struct growth {
	struct stack_sampler *stack_sampler;
	/* What was measured in this second, and in the one before. */
	struct residency residency, earlier;
	uint64_t second;
	pid_t last_measured;
	uint64_t unmeasured;		      /* processes that had ended by then */
	uint64_t blocks_deleted, blocks_kept; /* the latter by the last sweep */
};

/*
 * Measures a process that is about to exit, through its thread `tid`. It counts only if the run
 * ends with it, as it does behind a shell or `timeout`.
 */
int growth_measure_exit(struct growth *growth, pid_t pid, pid_t tid);

/* Measures all the others. */
int growth_measure_all(struct growth *growth);

/* If the table is filling, forgets the pages whose mappings or processes have gone. */
int growth_make_room(struct growth *growth);

/* Replaces the stacks' faults by their bytes, and notes what is left out. */
int growth_apply(struct growth *growth, const struct slicing *slicing, struct recording *recording,
		 struct snapshot *snapshot);

/* Once the profile has its samples. */
int growth_note_collector(struct snapshot *snapshot);

void growth_free(struct growth *growth);
