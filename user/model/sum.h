/* Saturating addition. A count that saturates becomes COUNT_UNKNOWN. */
#pragma once

#include <stdckdint.h>
#include <stdint.h>

static inline void sum_add(uint64_t *sum, uint64_t value)
{
	if (ckd_add(sum, *sum, value))
		*sum = UINT64_MAX;
}
