#pragma once

#include <stdint.h>

/* By how much `value` is over `amount`; 0 if it is not. */
static inline uint64_t excess(uint64_t value, uint64_t amount)
{
	return value > amount ? value - amount : 0;
}
