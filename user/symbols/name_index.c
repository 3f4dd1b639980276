#include "symbols/name_index.h"

#include <string.h>

enum {
	SCANS_BEFORE_INDEX = 200
};

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct indexed_name *)left)->name,
		      ((const struct indexed_name *)right)->name);
}

static int compare_ranked(const void *left, const void *right)
{
	const struct indexed_name *a = left, *b = right;

	return compare_names(a, b) ?: COMPARE(b->rank, a->rank);
}

bool name_index_is_due(struct name_index *index)
{
	return ++index->scans == SCANS_BEFORE_INDEX;
}

void name_index_finish(struct name_index *index, int status)
{
	size_t kept = 0;

	if (status)
		ARRAY_FREE(&index->all);
	ARRAY_SORT(&index->all, compare_ranked);
	ARRAY_EACH(entry, &index->all)
		if (!kept || compare_names(&index->all.items[kept - 1], entry))
			index->all.items[kept++] = *entry;
	index->all.count = kept;
	index->is_built = !status;
}

const struct indexed_name *name_index_find(const struct name_index *index, const char *name)
{
	return index->all.count
		       ? bsearch(&(struct indexed_name){.name = name}, index->all.items,
				 index->all.count, sizeof(*index->all.items), compare_names)
		       : nullptr;
}

void name_index_free(struct name_index *index)
{
	ARRAY_FREE(&index->all);
	*index = (struct name_index){};
}
