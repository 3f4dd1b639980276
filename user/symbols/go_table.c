#include "symbols/go_table.h"

#include <string.h>

enum {
	MAGIC_1_18 = 0xfffffff0,
	MAGIC_1_20 = 0xfffffff1,
	MODULE_TEXT = 22, /* the word of runtime.moduledata that holds the start of the code */
};

struct header {
	uint32_t magic;
	uint8_t zero[2], instruction_size, pointer_size;
	uint64_t function_count, file_count, text;
	uint64_t names, units, files, values, functions; /* offsets from this header */
};

struct entry {
	uint32_t start, record;
};

/* The start of runtime._func. */
struct record {
	uint32_t start, name, argument_size, defer_return;
	uint32_t stack_values, file_values, line_values, value_count, unit;
};

struct table {
	struct header header;
	uint64_t address, size;
	const uint8_t *bytes;
	struct strings names, files;
};

static bool copy_from(const struct table *table, uint64_t offset, void *copy, size_t size)
{
	if (offset > table->size || size > table->size - offset)
		return false;
	memcpy(copy, table->bytes + offset, size);
	return true;
}

static bool open_at(struct table *table, uint64_t address, const uint8_t *bytes, uint64_t size)
{
	const struct header *header = &table->header;

	*table = (struct table){.address = address, .size = size, .bytes = bytes};
	if (!bytes || !copy_from(table, 0, &table->header, sizeof(*header)) ||
	    (header->magic != MAGIC_1_18 && header->magic != MAGIC_1_20) || header->zero[0] ||
	    header->zero[1] || !header->instruction_size || header->pointer_size != 8 ||
	    header->names < sizeof(*header) || header->names > header->units ||
	    header->units > header->files || header->files > header->values ||
	    header->values > header->functions || header->functions > size ||
	    header->function_count >= (size - header->functions) / sizeof(struct entry))
		return false;
	table->names = strings_of(bytes + header->names, header->units - header->names);
	table->files = strings_of(bytes + header->files, header->values - header->files);
	return true;
}

static bool locate(struct elf_file *file, struct table *table)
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
static const uint64_t *find_module(struct elf_file *file, const struct table *table, size_t words)
{
	static const char *const HOLDERS[] = {".go.module", ".noptrdata"};
	struct code_range section;

	for (size_t i = 0; i < LENGTH(HOLDERS); i++) {
		const uint64_t *data = elf_file_section(file, HOLDERS[i], &section)
					       ? elf_table_at(file, section.address, section.size)
					       : NULL;

		for (size_t at = 0; data && at + words <= section.size / 8; at++)
			if (data[at] == table->address &&
			    data[at + 1] == table->address + table->header.names)
				return data + at;
	}
	return NULL;
}

static bool read_varint(const struct table *table, uint64_t *at, uint32_t *value)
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

/* A value that changes along a function: pairs of a zigzag difference and a distance. */
struct values {
	uint64_t at;
	uint64_t start, end; /* offsets in the function over which `value` holds */
	uint32_t value;
};

static struct values values_at(const struct table *table, uint32_t offset)
{
	return (struct values){.at = offset ? table->header.values + offset : table->size,
			       .value = UINT32_MAX};
}

static bool next_value(const struct table *table, struct values *values, uint64_t function_size)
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

static const char *file_name(const struct table *table, const struct record *record, uint32_t file)
{
	uint32_t name;

	if (!copy_from(table, table->header.units + ((uint64_t)record->unit + file) * sizeof(name),
		       &name, sizeof(name)))
		return "";
	return strings_at(&table->files, name);
}

static bool read_function(const struct table *table, uint64_t index, struct record *record,
			  struct symbol *symbol)
{
	struct entry entries[2];
	struct values files;

	if (!copy_from(table, table->header.functions + index * sizeof(*entries), entries,
		       sizeof(entries)) ||
	    entries[0].start >= entries[1].start ||
	    !copy_from(table, table->header.functions + entries[0].record, record, sizeof(*record)))
		return false;
	*symbol = (struct symbol){
		.name = strings_at(&table->names, record->name),
		.range.address = table->header.text + entries[0].start,
		.is_global = true,
		.is_go = true,
	};
	/* The next entry lies beyond padding; the table of source files ends with the code. */
	for (files = values_at(table, record->file_values);
	     next_value(table, &files, entries[1].start - entries[0].start);) {
		if (!files.start)
			symbol->is_go_wrapper = strcmp(file_name(table, record, files.value),
						       "<autogenerated>") == 0;
		symbol->range.size = files.end;
	}
	return symbol->range.size;
}

static bool open_table(struct elf_file *file, struct table *table)
{
	const uint64_t *module;

	if (!file->facts.is_go || !locate(file, table))
		return false;
	if (!table->header.text && (module = find_module(file, table, MODULE_TEXT + 1)))
		table->header.text = module[MODULE_TEXT];
	return table->header.text;
}

void go_table_read(struct elf_file *file)
{
	struct record record;
	struct symbol symbol;
	struct table table;
	uint64_t end = 0;

	if (file->go.is_read)
		return;
	file->go.is_read = true;
	if (!open_table(file, &table))
		return;
	for (uint64_t i = 0; i < table.header.function_count; i++) {
		if (!read_function(&table, i, &record, &symbol))
			continue;
		if (symbol.range.address < end || !elf_is_code(file, symbol.range.address) ||
		    ARRAY_ADD(&file->go.functions, symbol))
			return;
		end = symbol.range.address + symbol.range.size;
	}
}

static int compare_addresses(const void *address, const void *symbol)
{
	return COMPARE(*(const uint64_t *)address, ((const struct symbol *)symbol)->range.address);
}

bool go_table_covers(struct elf_file *file, uint64_t address)
{
	go_table_read(file);
	return file->go.functions.count &&
	       bsearch(&address, file->go.functions.items, file->go.functions.count,
		       sizeof(struct symbol), compare_addresses);
}
