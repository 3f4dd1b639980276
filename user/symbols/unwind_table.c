#include "symbols/unwind_table.h"

#include "base/cleanup.h"

#include <string.h>

int unwind_table_add(struct unwind_table *table, struct unwind_row row)
{
	struct unwind_row *last =
		table->rows.count ? &table->rows.items[table->rows.count - 1] : nullptr;

	if (!last || range_end(last->range) != row.range.address ||
	    last->is_undescribed != row.is_undescribed || last->may_omit_frame ||
	    row.may_omit_frame || memcmp(&last->rule, &row.rule, sizeof(row.rule)) != 0)
		return ARRAY_ADD(&table->rows, row);
	last->range.size += row.range.size;
	return 0;
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const struct unwind_row *)a)->range.address,
		       ((const struct unwind_row *)b)->range.address);
}

static void drop_overlaps(struct unwind_table *table)
{
	struct unwind_row *rows = table->rows.items;
	size_t kept = 0;

	ARRAY_EACH(row, &table->rows)
		if (!kept || row->range.address >= range_end(rows[kept - 1].range))
			rows[kept++] = *row;
	table->rows.count = kept;
}

void unwind_table_sort(struct unwind_table *table)
{
	ARRAY_SORT(&table->rows, compare_rows);
	drop_overlaps(table);
}

int unwind_table_merge(struct unwind_table *table, struct unwind_table *added)
{
	size_t old = table->rows.count, left = added->rows.count;
	struct unwind_row *rows;

	if (!old) {
		unwind_table_free(table);
		table->rows = TAKE_OR(added->rows, (typeof(added->rows)){});
		return 0;
	}
	while (table->rows.count < old + left)
		if (!ARRAY_PUSH(&table->rows))
			return -ENOMEM;
	/* From the end, so that it needs no third table. */
	for (rows = table->rows.items; left;) {
		struct unwind_row *place = &rows[old + left - 1];

		*place = old && compare_rows(&rows[old - 1], &added->rows.items[left - 1]) > 0
				 ? rows[--old]
				 : added->rows.items[--left];
	}
	drop_overlaps(table);
	return 0;
}

static int compare_with_row(const void *key, const void *item)
{
	const struct unwind_row *row = item;
	uint64_t address = *(const uint64_t *)key;

	return address < row->range.address ? -1 : address >= range_end(row->range);
}

const struct unwind_row *unwind_table_find(const struct unwind_table *table, uint64_t address)
{
	return table->rows.count ? bsearch(&address, table->rows.items, table->rows.count,
					   sizeof(*table->rows.items), compare_with_row)
				 : nullptr;
}

void unwind_table_free(struct unwind_table *table)
{
	ARRAY_FREE(&table->rows);
}
