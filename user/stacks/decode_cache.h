/* Code repeats few instructions, and one is looked up much faster than it is decoded. */
#pragma once

#include "probes/instruction.h"

struct decode_cache;

/* NULL without memory. Give it to free(). */
struct decode_cache *decode_cache_open(const struct architecture *architecture);

/* As the architecture's decode(). */
void decode_cache_get(struct decode_cache *cache, const uint8_t *bytes, size_t size,
		      uint64_t address, struct instruction *instruction);
