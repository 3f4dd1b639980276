/*
 * Keeps a hook whose every hit has a cost within a share of the time, by leaving it in for only
 * some slices of that time. Pure logic: no clock, no kernel.
 */
#pragma once

#include "base/clock.h"

#include <stdint.h>

static constexpr uint64_t DUTY_SLICE_NS = 20 * NS_PER_MS;

struct duty {
	/* Each step's results. */
	bool is_attached;
	uint64_t weight; /* how many slices the one that begins stands for */
	uint64_t wake_ns;
	uint32_t slice; /* its number, which stays the same for as long as the weight is 1 */

	/* Private. */
	uint64_t last_ns, calm_ns;
	uint64_t rest; /* the slices that this one stands for, and that come after it */
	unsigned seed;
	double balance_ns, spent_ns;
};

/* A hook that `is_expensive` is watched closely even while it is seldom hit. */
void duty_start(struct duty *duty, uint64_t now_ns, double rate, bool is_expensive);

/* Call it at `wake_ns`. `spent_ns` is a running total, and `rate` what each ns may cost. */
void duty_step(struct duty *duty, uint64_t now_ns, double spent_ns, double rate);
