/*
 * Keeps a hook whose every hit has a cost within a share of the time, by leaving it in for only
 * some slices of that time. Pure logic: no clock, no kernel.
 */
#pragma once

#include <stdint.h>

struct duty {
	/* Each step's results. */
	bool is_attached;
	uint64_t weight; /* how many slices the one that begins stands for */
	uint64_t wake_ns;

	/* Private. */
	uint64_t last_ns;
	double balance_ns, spent_ns;
};

void duty_start(struct duty *duty, uint64_t now_ns, double rate);

/* Call it at `wake_ns`. `spent_ns` is a running total, and `rate` what each ns may cost. */
void duty_step(struct duty *duty, uint64_t now_ns, double spent_ns, double rate);
