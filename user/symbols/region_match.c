#include "symbols/region_match.h"

#include "symbols/symbol_walk.h"

#include <fnmatch.h>
#include <string.h>

static int add(struct region_matches *matches, const char *name, uint64_t address)
{
	struct region_match *match = ARRAY_PUSH(&matches->all);

	if (!match || !(match->name = strdup(name)))
		return -ENOMEM;
	return ARRAY_ADD(&match->begins, {.address = address});
}

int region_match_find(struct elf_file *file, const struct region_spec *spec,
		      const struct ifunc_resolver *ifuncs, struct region_matches *matches)
{
	struct function_bounds bounds;
	struct lookup seen = {0};
	struct symbol symbol;
	int status = 0;
	size_t index;

	(void)ifuncs;
	if (spec->kind == REGION_ADDRESS && elf_file_function_at(file, spec->address, &bounds))
		return add(matches, spec->what, bounds.range.address);
	if (spec->kind != REGION_FUNCTION)
		return 0;
	for (struct symbol_walk walk = {.file = file}; !status && symbol_walk_next(&walk, &symbol);)
		if (!symbol.is_ifunc && !strstr(symbol.name, ".cold") &&
		    fnmatch(spec->begin, symbol.name, 0) == 0 &&
		    !lookup_find(&seen, &symbol.range.address, 8, &index))
			status = lookup_set(&seen, &symbol.range.address, 8, 0)
					 ?: add(matches, symbol.name, symbol.range.address);
	lookup_free(&seen);
	return status;
}

void region_matches_free(struct region_matches *matches)
{
	ARRAY_EACH(match, &matches->all) {
		free(match->name);
		ARRAY_FREE(&match->begins);
	}
	ARRAY_FREE(&matches->all);
}

int region_match_suggest(struct elf_file *file, const struct region_spec *spec,
			 struct near_names *near)
{
	struct symbol symbol;

	(void)spec;
	for (struct symbol_walk walk = {.file = file}; symbol_walk_next(&walk, &symbol);)
		near_offer(near, symbol.name);
	return 0;
}
