/* Measures the work that the targets do, by which the budget's samples are scaled. */
#pragma once

#include "budget/sampling.h"
#include "engine/placement.h"

/* One owner's running totals. */
struct owner_work {
	uint64_t cpu_ns, probes_ns, crowding_ns, instructions, input_bytes;
};

/* A zeroed one starts from nothing. */
struct workload {
	ARRAY(struct owner_work) owners;
	struct lookup index;
};

/* Has each thread add what it has done so far. This is the moment that workload_take is about. */
int workload_flush(const struct placement *placement);

/*
 * Gives the work since the last time of the processes that run regions, with no `emulated_ns` yet,
 * and the CPU time of all. They are unknown without the switch hook.
 */
int workload_take(struct workload *workload, const struct catalog *catalog, struct work *work,
		  double *cpu_ns);
void workload_free(struct workload *workload);
