#include "symbols/eh_reader.h"

#include <dwarf.h>
#include <string.h>

enum {
	FORMAT_MASK = 0x0f
};

static uint64_t read_fixed(struct eh_reader *reader, unsigned size)
{
	const uint8_t *bytes = nullptr;
	uint64_t value = 0;

	if (!reader->failed && size <= reader->end - reader->at)
		bytes = reader->unloaded ? reader->unloaded + reader->at
					 : elf_file_bytes(reader->file, reader->at, size);
	if (bytes)
		memcpy(&value, bytes, size);
	reader->failed = !bytes;
	reader->at += size;
	return value;
}

uint8_t eh_read_byte(struct eh_reader *reader)
{
	return read_fixed(reader, 1);
}

static uint64_t read_leb128(struct eh_reader *reader)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = eh_read_byte(reader);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	reader->failed = true;
	return 0;
}

uint64_t eh_read_number(struct eh_reader *reader, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_uleb128:
		return read_leb128(reader);
	case DW_EH_PE_udata2:
		return read_fixed(reader, 2);
	case DW_EH_PE_udata4:
		return read_fixed(reader, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)read_fixed(reader, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return read_fixed(reader, 8);
	default:
		reader->failed = true;
		return 0;
	}
}

uint64_t eh_read_address(struct eh_reader *reader, uint8_t encoding)
{
	uint64_t field = reader->at, value = eh_read_number(reader, encoding);
	uint8_t base = encoding & ~FORMAT_MASK;

	if (base == DW_EH_PE_pcrel)
		return value ? field + value : 0;
	if (base || (encoding == DW_EH_PE_absptr && !reader->unloaded &&
		     !elf_file_pointer(reader->file, field, &value)))
		reader->failed = true;
	return reader->failed ? 0 : value;
}
