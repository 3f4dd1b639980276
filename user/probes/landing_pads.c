#include "probes/landing_pads.h"

#include "base/cleanup.h"
#include "symbols/eh_frame.h"
#include "symbols/eh_reader.h"

#include <dwarf.h>

static int build_index(struct code_file *file)
{
	CLEANUP(frame_entries_free) struct frame_entries entries = {};
	struct code_range section;
	int status = 0;

	if (elf_file_section(file->elf, ".gcc_except_table", &section))
		status = eh_frame_list(file->elf, &entries);
	else if (!file->text.size && elf_file_imports(file->elf, "__cxa_begin_catch"))
		return -EINVAL; /* it catches, and has no section headers to say where */
	ARRAY_EACH(entry, &entries.all)
		if (!status && entry->exception_table)
			status = ARRAY_ADD(&file->exception_tables.all,
					   {entry->range.address, entry->exception_table});
	if (!status)
		address_map_finish(&file->exception_tables);
	return status == -ENOENT ? -EINVAL : status;
}

int landing_pads_read(struct code_file *file, uint64_t start, struct landing_pads *pads)
{
	int status = file->exception_tables.is_built ? 0 : build_index(file);
	const struct address_pair *table =
		status ? nullptr : address_map_find(&file->exception_tables, start);
	struct eh_reader reader = {.file = file->elf, .end = UINT64_MAX};
	uint64_t pad_base = start, size;
	uint8_t encoding;

	if (!table)
		return status;
	reader.at = table->value;
	encoding = eh_read_byte(&reader);
	if (encoding != DW_EH_PE_omit)
		pad_base = eh_read_address(&reader, encoding);
	if (eh_read_byte(&reader) != DW_EH_PE_omit)
		eh_read_number(&reader, DW_EH_PE_uleb128); /* where the types are */
	encoding = eh_read_byte(&reader);
	size = eh_read_number(&reader, DW_EH_PE_uleb128);
	if (!code_file_spend(file, size))
		return -EINVAL;
	for (uint64_t first = reader.at; !reader.failed && reader.at - first < size;) {
		struct landing_pad pad;

		pad.calls.address = start + eh_read_number(&reader, encoding);
		pad.calls.size = eh_read_number(&reader, encoding);
		pad.address = pad_base + eh_read_number(&reader, encoding);
		eh_read_number(&reader, DW_EH_PE_uleb128); /* the action */
		if (pad.address != pad_base && ARRAY_ADD(&pads->all, pad))
			return -ENOMEM;
	}
	return reader.failed ? -EINVAL : 0;
}
