#include "simulate/cost.h"

#include "model/sum.h"

void cost_add(struct cost *into, const struct cost *from)
{
	for (int kind = 0; kind < COST_COUNT; kind++)
		sum_add(&into->of[kind], from->of[kind]);
}

struct cost cost_less(const struct cost *from, const struct cost *part)
{
	struct cost rest;

	for (int kind = 0; kind < COST_COUNT; kind++)
		rest.of[kind] =
			from->of[kind] > part->of[kind] ? from->of[kind] - part->of[kind] : 0;
	return rest;
}

uint64_t cost_sum(const struct cost *cost, unsigned kinds)
{
	uint64_t sum = 0;

	for (int kind = 0; kind < COST_COUNT; kind++)
		if (kinds & 1U << kind)
			sum_add(&sum, cost->of[kind]);
	return sum;
}
