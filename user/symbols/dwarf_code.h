/* The functions in DWARF that have code, whether on their own or inlined. */
#pragma once

#include "symbols/elf_private.h"
#include "symbols/range_set.h"

/* A function's body, or a copy of one that was inlined into `outer`. */
struct dwarf_scope {
	Dwarf_Die die;
	uint64_t function; /* the entry of the outermost scope */
	const struct dwarf_scope *outer;
};

enum {
	SCOPE_SKIP = 1 /* from a visitor: leave out what was inlined into this scope */
};

typedef int dwarf_visitor(void *context, const struct dwarf_scope *scope);

/*
 * Visits each scope of a unit before the scopes inside it. Stops at a negative result, and returns
 * it.
 */
int dwarf_code_walk(struct elf_file *file, Dwarf_Die *root, dwarf_visitor *visit, void *context);

/* Adds the ranges of a DIE that lie in the file's code. */
int dwarf_code_ranges(struct elf_file *file, Dwarf_Die *die, struct range_set *ranges);

/* An attribute of a DIE or of its declaration: 0 or NULL if there is none. */
uint64_t dwarf_code_number(Dwarf_Die *die, unsigned attribute);
const char *dwarf_code_string(Dwarf_Die *die, unsigned attribute);

/* The path of the file in which an inlined copy was called, or NULL. */
const char *dwarf_code_call_file(Dwarf_Die *die);
