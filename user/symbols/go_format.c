#include "symbols/go_format.h"

#include <string.h>

enum {
	MODULE_TEXT = 22 /* the word of runtime.moduledata that holds the start of the code */
};

bool go_copy(const struct go_table *table, uint64_t offset, void *copy, size_t size)
{
	if (offset > table->size || size > table->size - offset)
		return false;
	memcpy(copy, table->bytes + offset, size);
	return true;
}

static bool open_at(struct go_table *table, uint64_t address, const uint8_t *bytes, uint64_t size)
{
	const struct go_header *header = &table->header;

	*table = (struct go_table){.address = address, .size = size, .bytes = bytes};
	if (!bytes || !go_copy(table, 0, &table->header, sizeof(*header)) ||
	    (header->magic != GO_MAGIC_1_18 && header->magic != GO_MAGIC_1_20) || header->zero[0] ||
	    header->zero[1] || !header->instruction_size || header->pointer_size != 8 ||
	    header->names < sizeof(*header) || header->names > header->units ||
	    header->units > header->files || header->files > header->values ||
	    header->values > header->functions || header->functions > size ||
	    header->function_count >= (size - header->functions) / sizeof(struct go_entry))
		return false;
	table->names = strings_of(bytes + header->names, header->units - header->names);
	table->files = strings_of(bytes + header->files, header->values - header->files);
	return true;
}

static bool locate(struct elf_file *file, struct go_table *table)
{
	struct code_range section;
	const uint8_t *bytes;

	if (elf_file_section(file, ".gopclntab", &section) ||
	    elf_file_section(file, ".data.rel.ro.gopclntab", &section))
		return open_at(table, section.address,
			       elf_file_bytes(file, section.address, section.size), section.size);
	/* The system's linker merges it into another section. */
	if (!elf_file_section(file, ".data.rel.ro", &section) ||
	    !(bytes = elf_file_bytes(file, section.address, section.size)))
		return false;
	for (uint64_t at = 0; at < section.size; at += 8)
		if (open_at(table, section.address + at, bytes + at, section.size - at))
			return true;
	return false;
}

/* runtime.moduledata starts with pointers to the table and to its names. */
bool go_module_pointer(struct elf_file *file, const struct go_table *table, size_t word,
		       uint64_t *value)
{
	static const char *const SECTIONS[] = {".go.module", ".noptrdata"};
	struct code_range section;
	uint64_t first, second;

	for (size_t i = 0; i < LENGTH(SECTIONS); i++) {
		if (!elf_file_section(file, SECTIONS[i], &section) ||
		    !elf_table_at(file, section.address, section.size))
			continue;
		for (uint64_t at = section.address; at - section.address < section.size; at += 8)
			if (elf_file_pointer(file, at, &first) && first == table->address &&
			    elf_file_pointer(file, at + 8, &second) &&
			    second == table->address + table->header.names)
				return elf_file_pointer(file, at + word * 8, value);
	}
	return false;
}

static bool read_varint(const struct go_table *table, uint64_t *at, uint32_t *value)
{
	*value = 0;
	for (unsigned shift = 0; shift < 32 && *at < table->size; shift += 7) {
		uint8_t byte = table->bytes[(*at)++];

		*value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

struct go_values go_values_at(const struct go_table *table, uint32_t offset)
{
	return (struct go_values){.at = offset ? table->header.values + offset : table->size,
				  .value = UINT32_MAX};
}

bool go_next_value(const struct go_table *table, struct go_values *values, uint64_t function_size)
{
	uint32_t change, distance;

	if (values->end >= function_size || !read_varint(table, &values->at, &change) ||
	    (!change && values->end) || !read_varint(table, &values->at, &distance) || !distance)
		return false;
	values->value += (change >> 1) ^ -(change & 1);
	values->start = values->end;
	values->end += (uint64_t)distance * table->header.instruction_size;
	return values->end <= function_size;
}

bool go_open(struct elf_file *file, struct go_table *table)
{
	uint64_t *text = &table->header.text;

	if (!file->facts.is_go || !locate(file, table))
		return false;
	return (elf_file_pointer(file, table->address + offsetof(struct go_header, text), text) &&
		*text) ||
	       (go_module_pointer(file, table, MODULE_TEXT, text) && *text);
}

bool go_next_function(const struct go_table *table, uint64_t *index, struct go_function *function)
{
	struct go_entry entries[2];

	do {
		if (*index >= table->header.function_count ||
		    !go_copy(table, table->header.functions + (*index)++ * sizeof(*entries),
			     entries, sizeof(entries)) ||
		    entries[0].start > entries[1].start)
			return false;
	} while (entries[0].start == entries[1].start);
	function->address = table->header.text + entries[0].start;
	function->room = entries[1].start - entries[0].start;
	function->record_at = table->header.functions + entries[0].record;
	return go_copy(table, function->record_at, &function->record, sizeof(function->record));
}
