/* A point of code on a stack: in an ELF file, or in a function that only its runtime can name. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

struct code_location {
	__u32 file, offset; /* in the file; of a caller, within its call instruction */
};

enum runtime_id {
	RUNTIME_JIT,
	RUNTIME_PYTHON,
	RUNTIME_COUNT
};

/* The top bits of `file` name the runtime. The rest of it, and `offset`, are the runtime's own. */
enum {
	RUNTIME_SHIFT = 28,
	RUNTIME_UNIT_MASK = (1 << RUNTIME_SHIFT) - 1
};

static inline struct code_location runtime_location(enum runtime_id runtime, __u32 unit,
						    __u32 offset)
{
	return (struct code_location){(runtime + 1U) << RUNTIME_SHIFT | (unit & RUNTIME_UNIT_MASK),
				      offset};
}

static inline enum runtime_id runtime_of(struct code_location location)
{
	return (location.file >> RUNTIME_SHIFT) - 1;
}

static inline bool is_runtime_location(struct code_location location)
{
	return (__u32)runtime_of(location) < RUNTIME_COUNT;
}

static inline __u32 runtime_unit_of(struct code_location location)
{
	return location.file & RUNTIME_UNIT_MASK;
}
