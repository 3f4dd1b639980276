/* Ranges of code, each with the rule that finds its caller's frame. */
#pragma once

#include "base/array.h"
#include "bpf/unwind_rule.h"
#include "symbols/elf_file.h"

struct unwind_row {
	struct code_range range;
	struct unwind_rule rule;
	/* No table describes the code. `rule` applies if none is derived from the instructions. */
	bool is_undescribed;
	/* One rule covers the whole function, as when assembly has no CFI for its pushes. */
	bool may_omit_frame;
};

struct unwind_table {
	ARRAY(struct unwind_row) rows;
	uint64_t entry; /* where a process starts in this file, or 0 */
};

/* Appends a row, or extends the last one. */
int unwind_table_add(struct unwind_table *table, struct unwind_row row);

/* Sorts the rows, and drops any that overlaps an earlier one. */
void unwind_table_sort(struct unwind_table *table);

/* The same for the rows of two sorted tables. It may empty `added`. Returns 0 or -ENOMEM. */
int unwind_table_merge(struct unwind_table *table, struct unwind_table *added);

/* The row that holds `address` in a sorted table, or NULL. */
const struct unwind_row *unwind_table_find(const struct unwind_table *table, uint64_t address);
void unwind_table_free(struct unwind_table *table);
