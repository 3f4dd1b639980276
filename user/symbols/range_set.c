#include "symbols/range_set.h"

#include <sys/param.h>

int range_set_add(struct range_set *set, uint64_t start, uint64_t end)
{
	return start < end ? ARRAY_ADD(&set->all, {start, end - start}) : 0;
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct code_range *)a)->address,
		       ((const struct code_range *)b)->address);
}

void range_set_finish(struct range_set *set)
{
	size_t kept = 0;

	ARRAY_SORT(&set->all, compare_ranges);
	ARRAY_EACH(range, &set->all) {
		struct code_range *last = kept ? &set->all.items[kept - 1] : nullptr;

		if (last && range->address <= range_end(*last))
			last->size = MAX(range_end(*last), range_end(*range)) - last->address;
		else
			set->all.items[kept++] = *range;
	}
	set->all.count = kept;
}

/* The index of the first range that ends after `address`. */
static size_t first_after(const struct range_set *set, uint64_t address)
{
	size_t low = 0, high = set->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (range_end(set->all.items[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool starts_before(const struct range_set *set, size_t index, uint64_t address)
{
	return index < set->all.count && set->all.items[index].address < address;
}

int range_set_clip(const struct range_set *set, struct code_range range, struct range_set *result)
{
	for (size_t i = first_after(set, range.address); starts_before(set, i, range_end(range));
	     i++)
		if (range_set_add(result, MAX(range.address, set->all.items[i].address),
				  MIN(range_end(range), range_end(set->all.items[i]))))
			return -ENOMEM;
	return 0;
}

int range_set_complement(const struct range_set *set, struct code_range range,
			 struct range_set *result)
{
	uint64_t at = range.address;

	for (size_t i = first_after(set, at); starts_before(set, i, range_end(range)); i++) {
		if (range_set_add(result, at, set->all.items[i].address))
			return -ENOMEM;
		at = range_end(set->all.items[i]);
	}
	return range_set_add(result, at, range_end(range));
}

bool range_set_touches(const struct range_set *set, struct code_range range)
{
	return starts_before(set, first_after(set, range.address), range_end(range));
}

void range_set_free(struct range_set *set)
{
	ARRAY_FREE(&set->all);
}
