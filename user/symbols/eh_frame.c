#include "symbols/eh_frame.h"

#include "base/cleanup.h"
#include "symbols/eh_reader.h"
#include "symbols/elf_private.h"

#include <dwarf.h>
#include <string.h>

struct table {
	struct elf_file *file;
	const uint8_t *bytes;
	struct code_range range; /* .debug_frame is not loaded, and has the address 0 */
};

/* How the FDEs under one common entry (CIE) encode their addresses. */
struct encodings {
	uint8_t code, exception_table;
};

static struct eh_reader reader_of(const struct table *table, const uint8_t *start, size_t size)
{
	uint64_t at = table->range.address + (start - table->bytes);

	return (struct eh_reader){.file = table->file,
				  .unloaded = table->range.address ? nullptr : table->bytes,
				  .at = at,
				  .end = at + size};
}

static struct encodings read_cie(const struct table *table, const Dwarf_CIE *cie)
{
	struct encodings encodings = {DW_EH_PE_absptr, DW_EH_PE_omit};
	struct eh_reader reader;

	if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
		return encodings;
	reader = reader_of(table, cie->augmentation_data, cie->augmentation_data_size);
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			encodings.code = eh_read_byte(&reader);
		else if (*letter == 'L')
			encodings.exception_table = eh_read_byte(&reader);
		else if (*letter == 'P')
			eh_read_number(&reader,
				       eh_read_byte(&reader)); /* the personality routine */
	}
	return reader.failed ? (struct encodings){DW_EH_PE_omit, DW_EH_PE_omit} : encodings;
}

static int add_fde(const struct table *table, const Dwarf_FDE *fde, struct encodings encodings,
		   struct frame_entries *entries)
{
	struct eh_reader reader = reader_of(table, fde->start, fde->end - fde->start);
	struct frame_entry entry = {};

	entry.range.address = eh_read_address(&reader, encodings.code);
	entry.range.size = eh_read_number(&reader, encodings.code);
	entries->is_damaged |= reader.failed;
	/* The linker leaves code that it discarded at address 0. */
	if (reader.failed || !entry.range.address || !elf_is_code(table->file, entry.range.address))
		return 0;
	if (encodings.exception_table != DW_EH_PE_omit) {
		eh_read_number(&reader, DW_EH_PE_uleb128); /* the size of what follows */
		entry.exception_table = eh_read_address(&reader, encodings.exception_table);
		/* It has one, so this must not look like none. Nothing can be read at this address.
		 */
		if (reader.failed)
			entry.exception_table = UINT64_MAX;
	}
	return ARRAY_ADD(&entries->all, entry);
}

/* libdw splits a table into entries, but has no call that decodes an FDE's fields. */
static int list_entries(const struct table *table, struct frame_entries *entries)
{
	static const unsigned char IDENTITY[EI_NIDENT] = {[EI_CLASS] = ELFCLASS64,
							  [EI_DATA] = ELFDATA2LSB};
	Elf_Data data = {.d_buf = (void *)table->bytes, .d_size = table->range.size};
	CLEANUP(lookup_free) struct lookup by_offset = {}; /* of a CIE -> its encodings */
	Dwarf_CFI_Entry entry;
	int status = 0, result = 0;

	for (Dwarf_Off at = 0, next;
	     !status &&
	     !(result = dwarf_next_cfi(IDENTITY, &data, table->range.address, at, &next, &entry));
	     at = next) {
		struct encodings encodings;
		size_t packed;

		if (dwarf_cfi_cie_p(&entry)) {
			encodings = read_cie(table, &entry.cie);
			status = lookup_set(&by_offset, &at, sizeof(at),
					    encodings.code << 8 | encodings.exception_table);
		} else if (lookup_find(&by_offset, &entry.fde.CIE_pointer, sizeof(at), &packed)) {
			encodings = (struct encodings){packed >> 8, packed & UINT8_MAX};
			status = add_fde(table, &entry.fde, encodings, entries);
		} else {
			entries->is_damaged = true;
		}
	}
	entries->is_damaged |= result < 0;
	return status;
}

/* Without section headers, the segment of .eh_frame_hdr leads to the table. */
static bool locate(struct elf_file *file, struct code_range *table)
{
	const GElf_Phdr *loaded;
	GElf_Phdr segment;

	if (elf_file_section(file, ".eh_frame", table))
		return true;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		const uint8_t *header = segment.p_type == PT_GNU_EH_FRAME
						? elf_file_bytes(file, segment.p_vaddr, 8)
						: nullptr;
		int32_t distance;

		if (!header || header[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
			continue;
		memcpy(&distance, header + 4, sizeof(distance));
		table->address = segment.p_vaddr + 4 + distance;
		loaded = elf_segment_at(file, table->address);
		table->size = loaded ? loaded->p_vaddr + loaded->p_filesz - table->address : 0;
		return loaded;
	}
	return false;
}

int eh_frame_list(struct elf_file *file, struct frame_entries *entries)
{
	struct table table = {.file = file};

	if (locate(file, &table.range))
		table.bytes = elf_file_bytes(file, table.range.address, table.range.size);
	return table.bytes ? list_entries(&table, entries) : -ENOENT;
}

int debug_frame_list(struct elf_file *file, const uint8_t *bytes, uint64_t size,
		     struct frame_entries *entries)
{
	return list_entries(&(struct table){file, bytes, {0, size}}, entries);
}

void frame_entries_free(struct frame_entries *entries)
{
	ARRAY_FREE(&entries->all);
}

bool eh_frame_is_mid_call(struct elf_file *file, uint64_t address)
{
	/* At an entry, the frame's address is the stack pointer plus any return address. */
	static const struct {
		Dwarf_Word stack_pointer, pushed;
	} ENTRIES[] = {[MACHINE_X86_64] = {7, 8}, [MACHINE_ARM64] = {31, 0}};
	/* libdw may read the whole file for this, and libelf then leaks what it had read before. */
	char *bytes = (char *)file_cache_read(&file->cache, 0, file->cache.size);
	Elf *elf = bytes ? elf_memory(bytes, file->cache.size) : nullptr;
	Dwarf_CFI *table = dwarf_getcfi_elf(elf);
	Dwarf_Frame *frame = nullptr;
	Dwarf_Op *rule;
	size_t length;
	bool is_entry = table && !dwarf_cfi_addrframe(table, address, &frame) &&
			!dwarf_frame_cfa(frame, &rule, &length) && length == 1 &&
			rule->atom == DW_OP_bregx &&
			rule->number == ENTRIES[file->facts.machine].stack_pointer &&
			rule->number2 == ENTRIES[file->facts.machine].pushed;

	free(frame);
	dwarf_cfi_end(table);
	elf_end(elf);
	return !is_entry;
}
