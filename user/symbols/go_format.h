/* The layout of Go's table of functions (pclntab), from Go 1.18 on. */
#pragma once

#include "symbols/elf_private.h"

enum {
	GO_MAGIC_1_18 = 0xfffffff0,
	GO_MAGIC_1_20 = 0xfffffff1,
};

struct go_header {
	uint32_t magic;
	uint8_t zero[2], instruction_size, pointer_size;
	uint64_t function_count, file_count, text;
	uint64_t names, units, files, values, functions; /* offsets from this header */
};

struct go_entry {
	uint32_t start, record;
};

/* The start of runtime._func. */
struct go_record {
	uint32_t start, name, argument_size, defer_return;
	uint32_t stack_values, file_values, line_values, value_count, unit;
};

struct go_table {
	struct go_header header;
	uint64_t address, size;
	const uint8_t *bytes;
	struct strings names, files;
};

/* A value that changes along a function: pairs of a zigzag difference and a distance. */
struct go_values {
	uint64_t at;
	uint64_t start, end; /* offsets in the function over which `value` holds */
	uint32_t value;
};

/* False if the file has no table that can be read. */
bool go_open(struct elf_file *file, struct go_table *table);

/* Copies from an offset in the table; false if that is past its end. */
bool go_copy(const struct go_table *table, uint64_t offset, void *copy, size_t size);

/* The pointer in that word of runtime.moduledata. */
bool go_module_pointer(struct elf_file *file, const struct go_table *table, size_t word,
		       uint64_t *value);

struct go_function {
	struct go_record record;
	uint64_t record_at; /* offset in the table */
	uint64_t address;
	uint64_t room; /* up to the next function */
};

/* Steps through the functions by address.  Start with *index 0. */
bool go_next_function(const struct go_table *table, uint64_t *index, struct go_function *function);

/* The size of runtime._func, which ends in its flags, a spare byte and its count of data. */
static inline unsigned go_record_size(const struct go_table *table)
{
	return table->header.magic == GO_MAGIC_1_18 ? 40 : 44;
}

struct go_values go_values_at(const struct go_table *table, uint32_t offset);
bool go_next_value(const struct go_table *table, struct go_values *values, uint64_t function_size);
