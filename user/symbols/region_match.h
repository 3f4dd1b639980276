/* Region text -> addresses in one file. */
#pragma once

#include "base/array.h"
#include "base/near.h"
#include "symbols/elf_file.h"
#include "symbols/region_spec.h"

struct code_point {
	uint64_t address;
	uint64_t semaphore; /* its ELF address, or 0 */
	char *arguments;    /* optional: a USDT note's argument text */
	/* A clone (.isra, .constprop, .part) that may not keep the function's arguments. */
	bool is_clone;
	/* A .part: called by the function's own head, or by a copy of it that was inlined. */
	bool is_part;
	/* The resolver of an IFUNC that is not bound yet. It stands for what it may return. */
	bool is_resolver;
};

typedef ARRAY(struct code_point) code_points;

/*
 * The address ranges of one instance of a region: one inlined copy of a function, or one compiled
 * copy of some source lines. It lies in the function that starts at `function`.
 */
struct address_ranges {
	uint64_t function;
	ARRAY(struct code_range) ranges; /* the instructions that belong to it */
	char *where;			 /* for messages: "main (app.c:31)" */
};

struct region_match {
	char *name; /* the row's name */
	enum region_shape shape;
	bool is_go;
	/* For a pair, one of the two may be empty: the other function is in another file. */
	code_points begins, ends;
	struct code_point hand_over;		/* of a marker's file; see regionstat.h */
	ARRAY(struct address_ranges) instances; /* for a function: its inlined copies */
	char *refusal; /* optional: why it matched and cannot be measured */
	char *missing; /* optional: which of its calls cannot be seen */
	char *extra;   /* optional: which other calls are counted too */
};

struct region_matches {
	ARRAY(struct region_match) all;
};

/* How an IFUNC was resolved in a process. */
struct ifunc_resolver {
	/* Gives the ELF address in `file` that `symbol` resolved to; false if not known. */
	bool (*resolve)(void *context, struct elf_file *file, const char *symbol,
			uint64_t resolver_address, uint64_t *address);
	void *context;
};

/*
 * Appends what `spec` matches in `file`, ignoring spec->file. Aliases of one function give one
 * match, under the name that was asked for. No match is no error. `ifuncs` may be NULL.
 * The debug file of a library is read only if `spec` has a FILE, or the library's own symbols
 * match.
 */
int region_match_find(struct elf_file *file, const struct region_spec *spec,
		      const struct ifunc_resolver *ifuncs, struct region_matches *matches);

/* The same, but it always reads debug files. For a second pass, when no file matched. */
int region_match_find_thorough(struct elf_file *file, const struct region_spec *spec,
			       const struct ifunc_resolver *ifuncs, struct region_matches *matches);
void region_matches_free(struct region_matches *matches);

/* Offers every name in `file` that could stand where `spec` has near->wanted. */
int region_match_suggest(struct elf_file *file, const struct region_spec *spec,
			 struct near_names *near);

/*
 * Why a region of this kind may not be found in the file, worded to follow its name: "is stripped,
 * ...". Or NULL.
 */
const char *region_match_obstacle(struct elf_file *file, enum region_kind kind);
