/* Sums that stop at the top instead of wrapping. For a count, the top is COUNT_UNKNOWN. */
#pragma once

#include <stdint.h>

static inline void sum_add(uint64_t *sum, uint64_t value)
{
	if (__builtin_add_overflow(*sum, value, sum))
		*sum = UINT64_MAX;
}
