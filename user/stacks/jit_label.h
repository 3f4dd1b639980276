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

/* What follows the tier's marks in a label of V8's; NULL for any other label. */
const char *jit_label_v8_function(const char *label);

/* Whether it is of a function that V8 interprets: its bytecode, or its copy of the interpreter. */
bool jit_label_is_bytecode(const char *label);

/* The size of such a copy, or 0. */
uint64_t jit_label_interpreter_copy_size(const struct perf_map *map);
