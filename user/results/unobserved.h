/* Rows for what may have run although no probe has seen it. */
#pragma once

#include "results/coverage.h"

/* Adds the calls between windows to the deltas, and empty tallies that need a row. */
int unobserved_add_tallies(const struct result_inputs *inputs,
			   const struct process_facts *processes, struct deltas *deltas);
