#include "symbols/unwind_read.h"

#include "base/cleanup.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf_copy.h"
#include "symbols/eh_frame.h"
#include "symbols/frame_rule.h"
#include "symbols/go_frames.h"
#include "symbols/range_set.h"

#include <string.h>
#include <sys/param.h>

enum {
	/* libdw replays a function's description for each of its rows, so time is their square. */
	FUNCTION_ROW_LIMIT = 4096,
};

/* What cannot be read is left out, and so becomes undescribed. */
static int add_function(struct elf_file *file, Dwarf_CFI *cfi, struct code_range range,
			struct unwind_table *table, bool *is_damaged)
{
	uint64_t address = range.address, limit = range.address + range.size;
	int status = 0;

	if (elf_segment_at(file, address) != elf_segment_at(file, limit - 1))
		return 0;
	for (int rows = 0; !status && address < limit && rows < FUNCTION_ROW_LIMIT; rows++) {
		AUTO_FREE Dwarf_Frame *frame = nullptr;
		Dwarf_Addr start, end;
		struct unwind_row row;

		if (dwarf_cfi_addrframe(cfi, address, &frame)) {
			*is_damaged = true;
			break;
		}
		if (dwarf_frame_info(frame, &start, &end, nullptr) < 0 || start < range.address ||
		    end <= address)
			break;
		row = (struct unwind_row){.range = {address, MIN(end, limit) - address},
					  .rule = frame_rule_of(frame, file->facts.machine)};
		row.may_omit_frame = row.range.size == range.size && row.rule.kind == RULE_OFFSET;
		if (row.rule.kind != RULE_UNKNOWN)
			status = unwind_table_add(table, row);
		address = end;
	}
	return status;
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct frame_entry *)a)->range.address,
		       ((const struct frame_entry *)b)->range.address);
}

/* Adds the functions that the table, which stays sorted, does not have yet. */
static int add_functions(struct elf_file *file, Dwarf_CFI *cfi, struct frame_entries *functions,
			 struct unwind_table *table)
{
	struct unwind_table added = {};
	uint64_t reached = 0;
	int status = 0;

	ARRAY_SORT(&functions->all, compare_functions);
	ARRAY_EACH(function, &functions->all) {
		if (status || !cfi || function->range.address < reached ||
		    unwind_table_find(table, function->range.address))
			continue;
		status = add_function(file, cfi, function->range, &added, &functions->is_damaged);
		reached = function->range.address + function->range.size;
	}
	ARRAY_EACH(row, &added.rows)
		status = status ?: ARRAY_ADD(&table->rows, *row);
	if (added.rows.count && added.rows.count < table->rows.count)
		unwind_table_sort(table);
	unwind_table_free(&added);
	return status;
}

static int add_eh_frame(struct elf_file *file, struct unwind_table *table)
{
	/* A handle of its own, so that what libdw reads is freed here. */
	Elf *elf = elf_begin(elf_file_fd(file), ELF_C_READ, nullptr);
	CLEANUP(frame_entries_free) struct frame_entries functions = {};
	GElf_Shdr header;
	Dwarf_CFI *cfi;
	int status;

	/* Without the section libdw reads the whole file, and libelf leaks what it had read before.
	 */
	if (!elf_section_named(file, ".eh_frame", &header) || header.sh_type == SHT_NOBITS)
		elf_rawfile(elf, nullptr);
	cfi = dwarf_getcfi_elf(elf);
	status = eh_frame_list(file, &functions) == -ENOMEM
			 ? -ENOMEM
			 : add_functions(file, cfi, &functions, table);
	dwarf_cfi_end(cfi);
	elf_end(elf);
	return status;
}

/* Keeps the first reason. The code is then unwound from its instructions, so this is no failure. */
static int note_unread_frames(struct elf_file *file, const char *reason)
{
	file->unread_frames = file->unread_frames ?: strdup(reason);
	return file->unread_frames ? 0 : -ENOMEM;
}

const char *elf_file_unread_frames(const struct elf_file *file)
{
	return file->unread_frames;
}

static int add_debug_frame(struct elf_file *file, struct elf_file *dwarf_file,
			   struct unwind_table *table)
{
	static const char *const NAMES[] = {".debug_frame", nullptr};
	CLEANUP(frame_entries_free) struct frame_entries functions = {};
	CLEANUP(dwarf_copy_free) struct dwarf_copy copy = {};
	struct error error = {};
	struct section section;
	int status;

	if (!dwarf_file || !section_find(dwarf_file, NAMES[0], &section))
		return 0;
	status = dwarf_copy_open(&copy, dwarf_file, NAMES, &error);
	if (status)
		return note_unread_frames(file, error_text(&error, status));
	status = debug_frame_list(file, dwarf_copy_part(&copy, NAMES[0]).bytes, section.size,
				  &functions)
			 ?: add_functions(file, dwarf_getcfi(copy.handle), &functions, table);
	if (status || !functions.is_damaged)
		return status;
	error_set(&error, -ENOEXEC, ".debug_frame of %s is damaged", dwarf_file->path);
	return note_unread_frames(file, error.text);
}

/* An executable segment may contain data too, so sections are preferred. */
static int find_code(struct elf_file *file, struct range_set *code)
{
	GElf_Shdr header;
	int status = 0;

	for (Elf_Scn *section = nullptr; !status && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_size && elf_is_code(file, header.sh_addr) &&
		    elf_segment_at(file, header.sh_addr) ==
			    elf_segment_at(file, header.sh_addr + header.sh_size - 1))
			status = range_set_add(code, header.sh_addr,
					       header.sh_addr + header.sh_size);
	for (size_t i = 0, has_sections = code->all.count;
	     !has_sections && i < file->segments.count; i++) {
		const GElf_Phdr *segment = &file->segments.items[i];

		if (!status && segment->p_flags & PF_X)
			status = range_set_add(code, segment->p_vaddr,
					       segment->p_vaddr + segment->p_filesz);
	}
	range_set_finish(code);
	return status;
}

static bool describes_most(const struct unwind_table *table, const struct range_set *code)
{
	uint64_t described = 0, all = 0;

	ARRAY_EACH(row, &table->rows)
		described += row->range.size;
	ARRAY_EACH(range, &code->all)
		all += range->size;
	return described > all / 2;
}

static int add_undescribed_rows(const struct range_set *code, struct unwind_table *table)
{
	CLEANUP(range_set_free) struct range_set described = {};
	CLEANUP(range_set_free) struct range_set missing = {};
	int status = 0;

	ARRAY_EACH(row, &table->rows)
		status = status
				 ?: range_set_add(&described, row->range.address,
						  range_end(row->range));
	range_set_finish(&described);
	ARRAY_EACH(range, &code->all)
		status = status ?: range_set_complement(&described, *range, &missing);
	ARRAY_EACH(range, &missing.all)
		status = status
				 ?: ARRAY_ADD(&table->rows, {.range = *range,
							     .rule.kind = RULE_UNKNOWN,
							     .is_undescribed = true});
	unwind_table_sort(table);
	return status;
}

int unwind_table_read(struct elf_file *file, struct unwind_table *table)
{
	CLEANUP(range_set_free) struct range_set code = {};
	int status = find_code(file, &code);
	GElf_Ehdr header;

	/* Old linkers set e_entry in any library, but only in the dynamic loader is it ever run. */
	if ((file->facts.is_program || !file->facts.needed_count) &&
	    gelf_getehdr(file->elf, &header))
		table->entry = header.e_entry;
	status = status ?: go_frames_add(file, table);
	unwind_table_sort(table);
	status = status ?: add_eh_frame(file, table);
	/* Go's .debug_frame repeats its own table. */
	if (!status && !file->facts.is_go)
		status = add_debug_frame(file, file, table);
	if (!status && !describes_most(table, &code)) {
		debug_file_find(file);
		status = add_debug_frame(file, file->debug.file, table);
	}
	return status ?: add_undescribed_rows(&code, table);
}
