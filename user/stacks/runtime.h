/*
 * A runtime names the frames that lie in no ELF file. Each has one file here, a value of
 * enum runtime_id, and a row in profiler/runtime_frames.c.
 */
#pragma once

#include "bpf/code_location.h"
#include "symbols/region_kinds.h"

#include <stdint.h>
#include <stdio.h>

struct mappings;
struct stack_sampler;

/* The strings may hold any bytes. They are copied before the runtime is called again. */
struct runtime_frame {
	const char *name;   /* of the function, and of its row; NULL if it is not known */
	const char *module; /* optional: -r also matches MODULE.NAME */
	const char *source; /* optional: the row's file */
	uint32_t line;	    /* or 0 */
	uint32_t owner;	    /* optional: keeps apart the equal functions of processes */
	/* How other functions may be running in it, or around it, with no frame to name them. */
	bool may_skip_callers, may_have_inlined_code, is_interpreter;
};

typedef int function_visitor(void *context, const struct runtime_frame *function);

/* Functions that return an int give 0 or a negative errno, which ends the run. */
struct runtime {
	enum region_kind kind;	  /* that matches its frames */
	const char *file;	  /* stands for the ELF file of its frames: "[jit]" */
	const char *unnamed;	  /* what a frame without a name is called */
	const char *caveat;	  /* optional: a note for results with its regions */
	bool matches_module_ends; /* `cart.*` matches in the module `shop.cart` */
	bool matches_short_names; /* `total` and `Cart.total` match `Shop$Cart.total` */

	int (*open)(struct stack_sampler *sampler, void **state);
	void (*close)(void *state);

	/* A location is asked for within a second of its stack, and not again once it has a name.
	 */
	int (*describe)(void *state, struct code_location location, struct runtime_frame *frame);

	/* The rest is optional. */

	/* Whether its frames should be named soon. Stacks are then taken once a second. */
	bool (*is_urgent)(void *state);

	/* A target is new, or has mapped other code. Only in runs that have a use for its frames.
	 */
	int (*see_process)(void *state, const struct mappings *mappings);

	/* Stacks are about to pass through the file of that number. NULL once it is forgotten. */
	int (*see_file)(void *state, uint32_t number, struct elf_file *file);

	/* Whether a native function, which may have no symbol, is left out under its frames. */
	bool (*is_machinery)(void *state, uint32_t file, const char *symbol);

	/* Whether a native frame runs one of its functions, and does not tell which. */
	bool (*is_interpreter)(void *state, struct code_location location);

	/* Whether other code may hold copies of the function that a frame was just named for. */
	bool (*may_be_inlined)(void *state, struct code_location location);

	/* Once a second, and before each batch of stacks is named. */
	int (*refresh)(void *state);

	/* The stacks so far have been named. Not in a profile, which names them at its end. */
	int (*end_batch)(void *state);

	/* The functions that it knows of, whether or not they have been on a stack. */
	int (*list)(void *state, function_visitor *visit, void *context);

	/* Why frames are missing or unnamed, and what to do: whole sentences, each on a line. */
	void (*advise)(void *state, FILE *advice);

	/* Further lines, for a -r that no stack has matched by the end. */
	void (*explain_miss)(void *state, FILE *advice);
};

extern const struct runtime JIT_RUNTIME, PYTHON_RUNTIME;

/* Whether the text of a -r, a name or a glob, matches the function with or without its module. */
bool runtime_name_matches(const struct runtime *runtime, const char *pattern,
			  const struct runtime_frame *function);

/* The next shorter form of a name, without its outermost class; NULL if there is none. */
const char *runtime_shorter_name(const struct runtime *runtime, const char *name);
