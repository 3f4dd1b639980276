/* A file's .eh_frame as rules that BPF can follow. */
#pragma once

#include "base/array.h"
#include "bpf/unwind_rule.h"
#include "symbols/elf_file.h"

struct unwind_row {
	uint64_t offset, size; /* of the code, in the file */
	struct unwind_rule rule;
};

struct unwind_table {
	ARRAY(struct unwind_row) rows; /* ascending; code between them has no rule */
};

/* A damaged table gives fewer rows. Returns 0 or -ENOMEM. */
int unwind_table_read(struct elf_file *file, struct unwind_table *table);

/* The same for the kernel's vDSO, which on arm64 describes none of its code. */
int unwind_table_read_vdso(struct elf_file *file, struct unwind_table *table);
void unwind_table_free(struct unwind_table *table);
