#include "symbols/region_match.h"

#include "symbols/debug_file.h"
#include "symbols/match_parts.h"

static int find(const struct region_search *search, struct region_matches *matches)
{
	const struct region_kind_info *kind = &REGION_KINDS[search->spec->kind];
	size_t first = matches->all.count;
	int status = kind->find ? kind->find(search, matches) : 0;

	for (size_t i = first; i < matches->all.count; i++)
		matches->all.items[i].shape = kind->shape;
	return status;
}

int region_match_find(struct elf_file *file, const struct region_spec *spec,
		      const struct ifunc_resolver *ifuncs, struct region_matches *matches)
{
	/* A library that carries its own DWARF is one that the user built. */
	bool is_thorough = spec->file || file->facts.is_program || elf_has_own_dwarf(file);

	return find(&(struct region_search){file, spec, ifuncs, is_thorough}, matches);
}

int region_match_find_thorough(struct elf_file *file, const struct region_spec *spec,
			       const struct ifunc_resolver *ifuncs, struct region_matches *matches)
{
	return find(&(struct region_search){file, spec, ifuncs, true}, matches);
}

int region_match_suggest(struct elf_file *file, const struct region_spec *spec,
			 struct near_names *near)
{
	const struct region_kind_info *kind = &REGION_KINDS[spec->kind];

	return kind->suggest ? kind->suggest(file, spec, near) : 0;
}

const char *region_match_obstacle(struct elf_file *file, enum region_kind kind)
{
	return REGION_KINDS[kind].obstacle ? REGION_KINDS[kind].obstacle(file) : nullptr;
}
