/* What a runtime's function may have used on stacks that do not show it. */
#pragma once

#include "results/attribution.h"

/* Fills in each attribution's `hidden`. */
int hidden_calls_find(struct attributions *attributions);

/* A little of it widens the error, and more leaves a lower bound. */
void hidden_calls_allow(const struct result_inputs *inputs, const struct attribution *attribution,
			const struct slot_estimates *process, struct slot_estimates *estimates);
