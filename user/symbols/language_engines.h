/* The language implementations that are known by name, and what follows from each. */
#pragma once

#include "symbols/region_kinds.h"

enum engine {
	ENGINE_NONE,
	ENGINE_CPYTHON,
	ENGINE_GO,
	ENGINE_HOTSPOT,
	ENGINE_NODE,
	ENGINE_OTHER_JIT, /* of which only a profile's frames tell */
	ENGINE_COUNT
};

struct engine_info {
	const char *files[3];	     /* globs for the names of its program or library */
	const char *function_prefix; /* optional: for one that is linked into each program */
	enum region_kind kind;	     /* that names the functions of its language */
	bool has_collected_heap;
};

extern const struct engine_info ENGINES[ENGINE_COUNT];

/* Whose code that is. Either argument may be NULL. */
enum engine engine_of(const char *path, const char *function);
