#include "probes/references.h"

#include <string.h>

static bool section_holds(struct code_file *file, const char *name, const void *wanted, size_t size)
{
	struct code_range range;
	const uint8_t *bytes = elf_file_section(file->elf, name, &range)
				       ? elf_file_bytes(file->elf, range.address, range.size)
				       : nullptr;

	return bytes && memmem(bytes, range.size, wanted, size);
}

bool references_exist(struct code_file *file, const struct flow *flow)
{
	/* .dynsym holds the addresses of what is exported, .rela.dyn those that are relocated. */
	static const char *const sections[] = {".dynsym",      ".rela.dyn",  ".data",
					       ".data.rel.ro", ".rodata",    ".got",
					       ".init_array",  ".fini_array"};
	const uint8_t *text = elf_file_bytes(file->elf, file->text.address, file->text.size);
	uint64_t address = flow_instruction(flow, 0)->address;

	for (size_t i = 0; i < LENGTH(sections); i++)
		if (section_holds(file, sections[i], &address, sizeof(address)))
			return true;
	return !text || !file->text.size || file->architecture->mentions(text, file->text, address);
}

bool references_is_body(const struct region_match *match, uint64_t address)
{
	ARRAY_EACH(body, &match->begins)
		if (body->address == address)
			return true;
	return false;
}

static int index_branches(struct code_file *file)
{
	const uint8_t *text = elf_file_bytes(file->elf, file->text.address, file->text.size);
	uint64_t at = 0, target;

	while (text && file->architecture->next_branch(text, file->text, &at, &target)) {
		struct function_bounds bounds;

		if (range_holds(file->text, target) &&
		    elf_file_function_at(file->elf, target, &bounds) &&
		    bounds.range.address == target &&
		    ARRAY_ADD(&file->branches.all,
			      (struct link){target, file->text.address + at - 1}))
			return -ENOMEM;
	}
	links_finish(&file->branches);
	return 0;
}

static bool is_in_a_body(struct planner *planner, uint64_t address)
{
	ARRAY_EACH(body, &planner->match->begins) {
		const struct flow *flow = planner_flow(planner, planner->file, body->address);

		if (flow && flow_part_at(flow, address))
			return true;
	}
	return false;
}

bool references_find_stranger(struct planner *planner, uint64_t address,
			      struct function_bounds *stranger)
{
	struct code_file *file = planner->file;
	const struct links *branches = &file->branches;

	if (!branches->is_built && !planner_check(planner, index_branches(file)))
		return false;
	for (const struct link *link = links_find(branches, address);
	     link && link < branches->all.items + branches->all.count && link->key == address;
	     link++)
		if (elf_file_function_at(file->elf, link->value, stranger) &&
		    (!code_file_spend(file, planner->match->begins.count) ||
		     !is_in_a_body(planner, link->value)))
			return true;
	return false;
}
