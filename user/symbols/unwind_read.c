#include "symbols/unwind_read.h"

#include "base/cleanup.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf_copy.h"
#include "symbols/frame_rows.h"
#include "symbols/go_frames.h"
#include "symbols/range_set.h"

#include <string.h>

/* With an ELF handle of its own, so that what libdw reads is freed with that. */
static Dwarf_CFI *open_eh_frame(struct elf_file *file, bool has_section, Elf **elf)
{
	*elf = elf_begin(elf_file_fd(file), ELF_C_READ, nullptr);
	/* Without the section libdw reads the whole file, and libelf leaks what it had read before.
	 */
	if (!has_section)
		elf_rawfile(*elf, nullptr);
	return dwarf_getcfi_elf(*elf);
}

static int add_eh_frame(struct elf_file *file, struct unwind_table *table)
{
	CLEANUP(frame_entries_free) struct frame_entries functions = {};
	struct frame_handles handles = {};
	Elf *elves[FRAME_THREADS_MOST] = {};
	GElf_Shdr header;
	bool has_section =
		elf_section_named(file, ".eh_frame", &header) && header.sh_type != SHT_NOBITS;
	size_t wanted;
	int status;

	if (eh_frame_list(file, &functions) == -ENOMEM)
		return -ENOMEM;
	wanted = has_section ? frame_rows_thread_count(functions.all.count) : 1;
	for (size_t i = 0; i < wanted; i++) {
		handles.all[handles.count] = open_eh_frame(file, has_section, &elves[i]);
		handles.count += handles.all[handles.count] != nullptr;
	}
	status = frame_rows_add(file, &handles, &functions, table);
	for (size_t i = 0; i < wanted; i++)
		dwarf_cfi_end(handles.all[i]);
	for (size_t i = 0; i < wanted; i++)
		elf_end(elves[i]);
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
	Dwarf_CFI *cfi;
	int status;

	if (!dwarf_file || !section_find(dwarf_file, NAMES[0], &section))
		return 0;
	status = dwarf_copy_open(&copy, dwarf_file, NAMES, &error);
	if (status)
		return note_unread_frames(file, error_text(&error, status));
	cfi = dwarf_getcfi(copy.handle);
	status = debug_frame_list(file, dwarf_copy_part(&copy, NAMES[0]).bytes, section.size,
				  &functions)
			 ?: frame_rows_add(file, &(struct frame_handles){{cfi}, cfi != nullptr},
					   &functions, table);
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
	CLEANUP(unwind_table_free) struct unwind_table added = {};
	const struct unwind_row *rows = table->rows.items;
	int status = 0;

	/* Adjoining rows are added as one, since the set sorts what it is given. */
	for (size_t i = 0, first = 0; !status && i < table->rows.count; i++) {
		if (i + 1 < table->rows.count &&
		    rows[i + 1].range.address == range_end(rows[i].range))
			continue;
		status = range_set_add(&described, rows[first].range.address,
				       range_end(rows[i].range));
		first = i + 1;
	}
	range_set_finish(&described);
	ARRAY_EACH(range, &code->all)
		status = status ?: range_set_complement(&described, *range, &missing);
	ARRAY_EACH(range, &missing.all)
		status = status
				 ?: ARRAY_ADD(&added.rows, {.range = *range,
							    .rule.kind = RULE_UNKNOWN,
							    .is_undescribed = true});
	return status ?: unwind_table_merge(table, &added);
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
