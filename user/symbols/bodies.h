/* The bodies of the functions that a name matches: the function itself, its clones, its aliases. */
#pragma once

#include "symbols/elf_private.h"
#include "symbols/name_pattern.h"
#include "symbols/region_match.h"

struct body {
	char *row; /* the name of the row that its calls go to */
	struct symbol symbol;
	uint64_t address; /* the symbol's; for an IFUNC, that of its implementation */
	enum clone_kind kind;
	bool is_unresolved;	 /* an IFUNC whose implementation is not known */
	bool is_found_by_stem;	 /* a clone, found by the name of the function it was made from */
	const char *shared_with; /* optional: the symbol of another function with the same code */
};

struct bodies {
	ARRAY(struct body) all; /* by row, then address; no address comes twice */
};

int bodies_find(struct elf_file *file, const struct name_pattern *pattern,
		const struct ifunc_resolver *ifuncs, struct bodies *bodies);
void bodies_free(struct bodies *bodies);

/* Whether anything matches without the separate debug file. */
bool bodies_exist_in_own_symbols(struct elf_file *file, const struct name_pattern *pattern);
