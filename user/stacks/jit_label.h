/* A perf map's label -> the function's plain name, the same in each tier of its compiler. */
#pragma once

#include "stacks/perf_map.h"
#include "stacks/runtime.h"

struct jit_names {
	char label[PERF_MAP_LINE_ROOM];
	char name[PERF_MAP_LINE_ROOM + 32];
};

/* The strings are in `names`. A label of no known form is the name. */
struct runtime_frame jit_label_parse(const char *label, struct jit_names *names);
