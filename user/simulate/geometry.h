/* The caches that are simulated. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum cache_level {
	CACHE_L1I,
	CACHE_L1D,
	CACHE_L2,
	CACHE_L3,
	CACHE_COUNT
};

/*
 * callgrind needs a power of two as the number of sets. A cache that has another gets fewer sets
 * and more ways, which keeps its size as nearly as can be.
 */
struct geometry {
	struct cache_shape {
		uint64_t bytes, ways; /* 0 for a level that is absent */
	} levels[CACHE_COUNT];
	uint64_t line_bytes;
};

#define GEOMETRY_OF_THIS_CPU "/sys/devices/system/cpu/cpu0/cache"

/* Reads "L1D=32K:8,L2=1M:16,L3=32M:16,line=64". Nothing is taken from this host. */
int geometry_parse(const char *text, struct geometry *geometry, struct error *error);

/* Reads a CPU's `cache` folder in sysfs. */
int geometry_read(const char *folder, struct geometry *geometry, struct error *error);

/* As geometry_parse reads it. NULL without memory. */
char *geometry_text(const struct geometry *geometry);
