/* The table behind a switch's indirect jump. */
#pragma once

#include "probes/flow.h"

struct jump_table {
	uint64_t address;
	uint64_t base;	/* an entry leads to base + (entry << shift) */
	uint32_t count; /* 0 if no comparison bounds the index */
	uint8_t entry_size, shift;
	bool is_signed;
};

/* Works out how the jump's register was computed, along the path by which it was reached. */
bool jump_table_find(const struct flow *flow, uint32_t jump, struct jump_table *table);

bool jump_table_entry(const struct flow *flow, const struct jump_table *table, uint32_t index,
		      uint64_t *target);
