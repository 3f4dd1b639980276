#include "probes/reference_index.h"

#include "base/cleanup.h"
#include "symbols/loaded_sections.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

struct scan {
	struct code_file *file;
	struct reference_index *index;
	struct code_range code;	 /* from the first executable section to the last */
	struct code_range marks; /* see regionstat.h */
	int status;
};

static void take(void *context, uint64_t from, uint64_t target, bool is_branch)
{
	struct scan *scan = context;
	struct address_map *map = is_branch ? &scan->index->branches : &scan->index->pointers;

	if (range_contains(scan->code, target) ||
	    range_contains(is_branch ? scan->file->got : scan->marks, target))
		scan->status =
			ARRAY_ADD(&map->all, (struct address_pair){target, from}) ?: scan->status;
}

static void scan_words(struct scan *scan, const struct loaded_section *section,
		       struct address_map *map)
{
	uint64_t word;

	for (uint64_t at = -section->range.address % sizeof(word);
	     at + sizeof(word) <= section->range.size; at += sizeof(word)) {
		memcpy(&word, section->bytes + at, sizeof(word));
		if (range_contains(scan->code, word))
			scan->status =
				ARRAY_ADD(&map->all,
					  (struct address_pair){word, section->range.address + at})
					?: scan->status;
	}
}

static struct code_range span_of_code(struct elf_file *elf)
{
	uint64_t first = UINT64_MAX, end = 0;
	struct loaded_section section;

	for (size_t cursor = 0; elf_file_next_section(elf, &cursor, &section);) {
		if (section.kind != SECTION_CODE)
			continue;
		first = MIN(first, section.range.address);
		end = MAX(end, section.range.address + section.range.size);
	}
	return first < end ? (struct code_range){first, end - first} : (struct code_range){};
}

static void scan_sections(struct scan *scan)
{
	struct elf_file *elf = scan->file->elf;
	bool is_absolute = elf_file_is_position_dependent(elf);
	struct loaded_section section;
	struct stat facts = {};

	/* Sections that overlap could ask for any amount of work. */
	fstat(elf_file_fd(elf), &facts);
	for (size_t cursor = 0, left = facts.st_size;
	     elf_file_next_section(elf, &cursor, &section) && section.range.size <= left;
	     left -= section.range.size) {
		if (section.kind == SECTION_CODE)
			scan->file->architecture->scan(section.bytes, section.range, is_absolute,
						       take, scan);
		else
			scan_words(scan, &section,
				   section.kind == SECTION_EXPORTS ? &scan->index->exports
								   : &scan->index->pointers);
	}
}

static int find_indirections(struct code_file *file, struct reference_index *index)
{
	uint64_t last = 0;

	ARRAY_EACH(branch, &index->branches.all) {
		struct callee callee = {};

		if (branch->key == TAKE_OR(last, branch->key))
			continue;
		if (callee_is_stub(file, branch->key))
			callee = callee_at(file, branch->key);
		else if (range_contains(file->got, branch->key))
			callee = callee_in_slot(file, branch->key);
		if (callee.kind != CALLEE_UNKNOWN &&
		    ARRAY_ADD(&index->indirections, (struct indirection){branch->key, callee}))
			return -ENOMEM;
	}
	return 0;
}

int reference_index_of(struct code_file *file, const struct reference_index **index)
{
	if (!file->references) {
		struct scan scan = {file, calloc(1, sizeof(*scan.index)),
				    .code = span_of_code(file->elf)};

		if (!scan.index)
			return -ENOMEM;
		elf_file_section(file->elf, ".probes", &scan.marks);
		scan_sections(&scan);
		address_map_finish(&scan.index->branches);
		address_map_finish(&scan.index->pointers);
		address_map_finish(&scan.index->exports);
		if (scan.status || find_indirections(file, scan.index)) {
			reference_index_free(scan.index);
			return -ENOMEM;
		}
		file->references = scan.index;
	}
	file->has_used_references = true;
	*index = file->references;
	return 0;
}

void reference_index_free(struct reference_index *index)
{
	if (!index)
		return;
	ARRAY_FREE(&index->branches.all);
	ARRAY_FREE(&index->pointers.all);
	ARRAY_FREE(&index->exports.all);
	ARRAY_FREE(&index->indirections);
	free(index);
}
