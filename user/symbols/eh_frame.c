#include "symbols/eh_frame.h"

#include <dwarf.h>
#include <string.h>

enum {
	FORMAT_MASK = 0x0f,
	BASE_MASK = 0xf0
};

/* Reads one of the fixed-size encodings; compilers use no others for these fields. */
static bool read_encoded(const uint8_t **at, const uint8_t *end, uint8_t encoding, uint64_t *value)
{
	static const uint8_t SIZES[FORMAT_MASK + 1] = {
		[DW_EH_PE_absptr] = 8, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8,
		[DW_EH_PE_sdata4] = 4, [DW_EH_PE_sdata8] = 8,
	};
	int size = SIZES[encoding & FORMAT_MASK];

	if (!size || end - *at < size)
		return false;
	*value = 0;
	memcpy(value, *at, size);
	if ((encoding & FORMAT_MASK) == DW_EH_PE_sdata4)
		*value = (int32_t)*value;
	*at += size;
	return true;
}

/* How the descriptions under a CIE encode their addresses. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
	const uint8_t *at = cie->augmentation_data, *end;
	uint64_t personality;

	if (cie->augmentation[0] != 'z' || !at)
		return DW_EH_PE_absptr;
	end = at + cie->augmentation_data_size;
	for (const char *letter = cie->augmentation + 1; *letter && at < end; letter++) {
		uint8_t encoding = strchr("RLP", *letter) ? *at++ : 0;

		if (*letter == 'R')
			return encoding;
		if (*letter == 'P' && !read_encoded(&at, end, encoding, &personality))
			return DW_EH_PE_omit;
	}
	return DW_EH_PE_absptr;
}

/* Without section headers, the segment of .eh_frame_hdr leads to the table. */
static bool locate(struct elf_file *file, struct code_range *table)
{
	const GElf_Phdr *holder;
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
		holder = elf_segment_at(file, table->address);
		table->size = holder ? holder->p_vaddr + holder->p_filesz - table->address : 0;
		return holder;
	}
	return false;
}

/* `address` is where the table is loaded; .debug_frame has none. */
static void list_frames(struct elf_file *file, Elf_Data *data, uint64_t address,
			struct range_index *index)
{
	const unsigned char *ident = (const unsigned char *)elf_getident(file->elf, nullptr);
	struct lookup encodings = {};
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0, next;
	     ident && dwarf_next_cfi(ident, data, address, offset, &next, &entry) == 0;
	     offset = next) {
		const uint8_t *at = entry.fde.start;
		struct code_range range;
		size_t encoding;
		uint64_t field;

		if (dwarf_cfi_cie_p(&entry)) {
			lookup_set(&encodings, &offset, sizeof(offset),
				   address_encoding(&entry.cie));
			continue;
		}
		if (!lookup_find(&encodings, &entry.fde.CIE_pointer, sizeof(offset), &encoding) ||
		    !read_encoded(&at, entry.fde.end, encoding, &range.address) ||
		    !read_encoded(&at, entry.fde.end, encoding, &range.size))
			continue;
		field = address + (entry.fde.start - (uint8_t *)data->d_buf);
		if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
			range.address += field;
		else if (encoding & BASE_MASK || (address && encoding == DW_EH_PE_absptr &&
						  !elf_file_pointer(file, field, &range.address)))
			continue;
		/* The linker leaves code that it discarded at address 0. */
		if (range.address && elf_is_code(file, range.address) &&
		    ARRAY_ADD(&index->sorted, {.range = range}))
			break;
	}
	lookup_free(&encodings);
}

void eh_frame_list(struct elf_file *file, struct range_index *index)
{
	Elf_Data data = {.d_type = ELF_T_BYTE};
	struct code_range table;

	if (!locate(file, &table))
		return;
	data.d_buf = (void *)elf_file_bytes(file, table.address, table.size);
	data.d_size = table.size;
	if (data.d_buf)
		list_frames(file, &data, table.address, index);
}

void debug_frame_list(struct elf_file *file, Elf_Data *data, struct range_index *index)
{
	if (data && data->d_buf)
		list_frames(file, data, 0, index);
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
