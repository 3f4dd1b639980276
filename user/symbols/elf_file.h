/* One executable or library. Its contents are not trusted, and may change while it is open. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum machine {
	MACHINE_X86_64,
	MACHINE_ARM64
};

struct elf_file;

/* Addresses here are ELF virtual addresses, not those of any process. */
struct code_range {
	uint64_t address, size;
};

static inline bool range_contains(struct code_range range, uint64_t address)
{
	return address - range.address < range.size;
}

static inline uint64_t range_end(struct code_range range)
{
	return range.address + range.size;
}

struct elf_facts {
	const char *path;     /* as the target knows it */
	const char *soname;   /* optional */
	const char *run_path; /* optional: DT_RUNPATH or DT_RPATH */
	const char *build_id; /* optional, in hex */
	enum machine machine;
	bool is_program; /* an executable, PIE or not; libc and ld.so are libraries */
	bool is_static;
	bool is_go;
	bool is_stripped;	   /* it has no .symtab of its own */
	const char *const *needed; /* DT_NEEDED */
	size_t needed_count;
};

/*
 * Takes over `fd`, even on failure. Reads only the headers; the rest is read when needed.
 * Separate debug files are looked up below `root_fd`, which is duplicated, and never outside it.
 * Fails on what is not a whole 64-bit ELF file for x86-64 or arm64, and says which.
 */
int elf_file_open(int fd, const char *path, int root_fd, struct elf_file **file,
		  struct error *error);
void elf_file_close(struct elf_file *file);

int elf_file_fd(const struct elf_file *file);
const struct elf_facts *elf_file_facts(const struct elf_file *file);

/* The file's bytes for a range of one loaded segment; NULL if they are not all there. */
const uint8_t *elf_file_bytes(struct elf_file *file, uint64_t address, uint64_t size);
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/*
 * The pointer at `address`, as the loader leaves it in a file that is loaded at its ELF addresses.
 * Linkers differ in whether the file's bytes hold it too. False if it is not in the file, or only
 * a process can tell: it points into another file, or comes from an IFUNC.
 */
bool elf_file_pointer(struct elf_file *file, uint64_t address, uint64_t *value);

/*
 * Whether the file or its debug file has DWARF, readable or not. If so, advice to use -g is wrong.
 */
bool elf_file_has_dwarf(struct elf_file *file);

/* Why some or all of its DWARF cannot be read, or NULL. */
const char *elf_file_unread_dwarf(struct elf_file *file);

/* After unwind_table_read: why .debug_frame cannot be read, or NULL. */
const char *elf_file_unread_frames(const struct elf_file *file);

/* Finds a section by name. */
bool elf_file_section(struct elf_file *file, const char *name, struct code_range *range);

/* Whether the file takes this symbol from another one, or defines it. Fast when repeated. */
bool elf_file_imports(struct elf_file *file, const char *symbol);
bool elf_file_defines(struct elf_file *file, const char *symbol);

/* Of a function or a variable that the file defines. It reads every symbol, each time. */
bool elf_file_symbol_address(struct elf_file *file, const char *symbol, uint64_t *address);

/* Whether other files can bind to this symbol: unlike a static function, it is in .dynsym. */
bool elf_file_exports(struct elf_file *file, const char *symbol);

/* The symbol that the loader puts in the pointer at `address` (a GOT slot), or NULL. */
const char *elf_file_symbol_of_slot(struct elf_file *file, uint64_t address);

/* A pointer that the loader fills in. */
struct elf_slot {
	uint64_t address;
	const char *symbol; /* NULL if it names none */
	uint64_t resolver;  /* of an IFUNC in this file, or 0 */
};

/* All that name a symbol or a resolver, by address. */
const struct elf_slot *elf_file_slots(struct elf_file *file, size_t *count);

/* What a process adds to ELF addresses, given where it maps the code at a file offset. */
bool elf_file_load_bias(const struct elf_file *file, uint64_t start, uint64_t offset,
			uint64_t *bias);

struct function_bounds {
	struct code_range range;
	const char *symbol; /* mangled; NULL if only .eh_frame knows the function */
};

/* The function or .cold part that holds `address`, by symbols, Go's table or .eh_frame. */
bool elf_file_function_at(struct elf_file *file, uint64_t address, struct function_bounds *bounds);

/* The function that the file defines under a mangled name. Not for an IFUNC. */
bool elf_file_function_named(struct elf_file *file, const char *symbol,
			     struct function_bounds *bounds);

/* The resolver of each IFUNC, under the IFUNC's name. */
const struct function_bounds *elf_file_ifuncs(struct elf_file *file, size_t *count);
