#include "probes/landing_pads.h"

#include "base/cleanup.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

/* Reads by address. After a failure, everything reads as 0. */
struct reader {
	struct elf_file *elf;
	uint64_t at;
	bool failed;
};

static uint64_t read_fixed(struct reader *reader, unsigned size)
{
	const uint8_t *bytes =
		reader->failed ? nullptr : elf_file_bytes(reader->elf, reader->at, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	reader->failed = !bytes;
	reader->at += size;
	return value;
}

static uint64_t read_leb128(struct reader *reader)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = read_fixed(reader, 1);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	reader->failed = true;
	return 0;
}

static uint64_t read_encoded(struct reader *reader, uint8_t encoding)
{
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? reader->at : 0, value = 0;

	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		value = read_leb128(reader);
		break;
	case DW_EH_PE_udata2:
		value = read_fixed(reader, 2);
		break;
	case DW_EH_PE_udata4:
		value = read_fixed(reader, 4);
		break;
	case DW_EH_PE_sdata4:
		value = (int32_t)read_fixed(reader, 4);
		break;
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		value = read_fixed(reader, 8);
		break;
	default:
		reader->failed = true;
	}
	return value ? base + value : 0;
}

struct encodings {
	uint8_t address, table;
};

static struct encodings read_encodings(struct reader *reader, const char *augmentation)
{
	struct encodings encodings = {DW_EH_PE_absptr, DW_EH_PE_omit};

	for (const char *letter = augmentation; *letter; letter++) {
		if (*letter == 'R')
			encodings.address = read_fixed(reader, 1);
		else if (*letter == 'L')
			encodings.table = read_fixed(reader, 1);
		else if (*letter == 'P')
			read_encoded(reader, read_fixed(reader, 1));
	}
	return encodings;
}

static int add_table(struct code_file *file, struct reader *reader, struct encodings encodings)
{
	struct address_pair link = {.key = read_encoded(reader, encodings.address)};

	read_encoded(reader, encodings.address); /* the function's size */
	read_leb128(reader);			 /* the size of what follows */
	link.value = read_encoded(reader, encodings.table);
	return link.value && !reader->failed ? ARRAY_ADD(&file->exception_tables.all, link) : 0;
}

/* libdw splits .eh_frame into entries, but has no call for an entry's LSDA. */
static int index_tables(struct code_file *file, struct code_range section, const uint8_t *bytes)
{
	static const unsigned char identity[EI_NIDENT] = {[EI_CLASS] = ELFCLASS64,
							  [EI_DATA] = ELFDATA2LSB};
	Elf_Data data = {.d_buf = (void *)bytes, .d_size = section.size};
	CLEANUP(lookup_free) struct lookup by_offset = {};
	Dwarf_CFI_Entry entry;
	int status = 0;

	for (Dwarf_Off at = 0, next;
	     !status && !dwarf_next_cfi(identity, &data, true, at, &next, &entry); at = next) {
		struct reader reader = {.elf = file->elf};
		struct encodings encodings;
		size_t packed;

		if (!dwarf_cfi_cie_p(&entry)) {
			reader.at = section.address + (entry.fde.start - bytes);
			if (lookup_find(&by_offset, &entry.fde.CIE_pointer, sizeof(at), &packed))
				status = add_table(file, &reader,
						   (struct encodings){packed >> 8, packed & 0xff});
		} else if (entry.cie.augmentation[0] == 'z' && entry.cie.augmentation_data) {
			reader.at = section.address + (entry.cie.augmentation_data - bytes);
			encodings = read_encodings(&reader, entry.cie.augmentation);
			if (encodings.table != DW_EH_PE_omit)
				status = lookup_set(&by_offset, &at, sizeof(at),
						    encodings.address << 8 | encodings.table);
		}
	}
	return status;
}

static int build_index(struct code_file *file)
{
	struct code_range section;
	const uint8_t *bytes;
	int status = 0;

	if (elf_file_section(file->elf, ".gcc_except_table", &section)) {
		if (!elf_file_section(file->elf, ".eh_frame", &section) ||
		    !(bytes = elf_file_bytes(file->elf, section.address, section.size)))
			return -EINVAL;
		status = index_tables(file, section, bytes);
	} else if (!file->text.size && elf_file_imports(file->elf, "__cxa_begin_catch")) {
		return -EINVAL; /* it catches, and has no section headers to say where */
	}
	if (!status)
		address_map_finish(&file->exception_tables);
	return status;
}

int landing_pads_read(struct code_file *file, uint64_t start, struct landing_pads *pads)
{
	int status = file->exception_tables.is_built ? 0 : build_index(file);
	const struct address_pair *table =
		status ? nullptr : address_map_find(&file->exception_tables, start);
	struct reader reader = {.elf = file->elf};
	uint64_t pad_base = start, size;
	uint8_t encoding;

	if (!table)
		return status;
	reader.at = table->value;
	encoding = read_fixed(&reader, 1);
	if (encoding != DW_EH_PE_omit)
		pad_base = read_encoded(&reader, encoding);
	if (read_fixed(&reader, 1) != DW_EH_PE_omit)
		read_leb128(&reader); /* where the types are */
	encoding = read_fixed(&reader, 1);
	size = read_leb128(&reader);
	if (!code_file_spend(file, size))
		return -EINVAL;
	for (uint64_t first = reader.at; !reader.failed && reader.at - first < size;) {
		struct landing_pad pad;

		pad.calls.address = start + read_encoded(&reader, encoding);
		pad.calls.size = read_encoded(&reader, encoding);
		pad.address = pad_base + read_encoded(&reader, encoding);
		read_leb128(&reader); /* the action */
		if (pad.address != pad_base && ARRAY_ADD(&pads->all, pad))
			return -ENOMEM;
	}
	return reader.failed ? -EINVAL : 0;
}
