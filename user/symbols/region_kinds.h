/*
 * Each kind of region that -r accepts is one row of the table in region_kinds.c. A new kind needs
 * a value here, its row, and a file with the functions that the row names.
 */
#pragma once

#include "base/error.h"

struct elf_file;
struct near_names;
struct region_matches;
struct region_names;
struct region_search;
struct region_spec;

/* If a text is spelt like several kinds, the last one wins. Comments name fields of region_spec. */
enum region_kind {
	REGION_FUNCTION, /* NAME: `begin` is a name or a glob */
	REGION_PAIR,	 /* BEGIN..END: the functions `begin` and `end` */
	REGION_ADDRESS,	 /* 0xADDRESS */
	REGION_LINES,	 /* SOURCE:FIRST..LAST: lines of the source file `scope` */
	REGION_USDT,	 /* usdt:[PROVIDER:]BEGIN..END: `scope` is the provider, or NULL */
	REGION_MARKER,	 /* marker:NAME: `begin` is a name or a glob */
	REGION_JIT,	 /* jit:NAME: `begin` is a name or a glob */
	REGION_PYTHON,	 /* py:NAME: the same */
	REGION_AUTO, /* auto: matches nothing, and the engine adds the regions that it chooses */
	REGION_KIND_COUNT
};

/* How the addresses in a region_match bound the region, and so how it is probed. */
enum region_shape {
	SHAPE_FUNCTION, /* `begins` start its bodies: the function and its clones */
	SHAPE_PAIR,	/* `begins` and `ends` start functions, which may be in different files */
	SHAPE_USDT,	/* `begins` and `ends` are the probes' nops */
	SHAPE_MARKER,	/* the same, within one function's frame */
	SHAPE_LINES,	/* `instances` */
};

/* Functions that return an int give 0 or a negative errno. */
struct region_kind_info {
	/* How it is spelt, after any FILE: by a prefix such as "usdt:", or else by a test. */
	const char *prefix;
	bool (*is_spelt)(const char *text);
	/* Fills in the kind's own fields of `spec` from the text after the prefix. */
	int (*parse)(const char *text, struct region_spec *spec, struct error *error);

	/* For the message "no NOUN matches 'TEXT'". */
	const char *noun;
	bool quotes_name; /* TEXT is the function name that was not found, not the whole region */

	bool is_of_runtime; /* it matches the names of frames: see stacks/runtime.h */

	/* How it is matched in a file. All of these are optional. */
	enum region_shape shape;
	int (*find)(const struct region_search *search, struct region_matches *matches);
	int (*list)(struct elf_file *file, const char *pattern, struct region_names *names);
	int (*suggest)(struct elf_file *file, const struct region_spec *spec,
		       struct near_names *near);
	const char *(*obstacle)(struct elf_file *file); /* see region_match_obstacle */
};

extern const struct region_kind_info REGION_KINDS[REGION_KIND_COUNT];
