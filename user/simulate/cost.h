/* What callgrind counts. It has two levels of cache: L1, and the last. */
#pragma once

#include <stdint.h>

enum cost_kind {
	COST_INSTRUCTIONS,
	COST_READS,
	COST_WRITES,
	COST_L1_FETCH_MISSES,
	COST_L1_READ_MISSES,
	COST_L1_WRITE_MISSES,
	COST_LAST_READ_MISSES,
	COST_LAST_WRITE_MISSES,
	COST_CONDITIONALS,
	COST_CONDITIONAL_MISSES,
	COST_INDIRECTS,
	COST_INDIRECT_MISSES,
	COST_COUNT
};

struct cost {
	uint64_t of[COST_COUNT];
};

void cost_add(struct cost *into, const struct cost *from);

/* `from` less `part`, and at least 0. */
struct cost cost_less(const struct cost *from, const struct cost *part);

/* The sum of the kinds whose bits are in `kinds`. */
uint64_t cost_sum(const struct cost *cost, unsigned kinds);
