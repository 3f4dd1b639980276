#include "symbols/region_names.h"

#include "symbols/region_syntax.h"

#include <string.h>

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Sorts the names from `first` on, and keeps one of each. */
void region_names_sort(struct region_names *names, size_t first)
{
	char **all = names->all.items;
	size_t kept = first;

	if (first == names->all.count)
		return;
	qsort(all + first, names->all.count - first, sizeof(*all), compare_names);
	for (size_t i = first; i < names->all.count; i++)
		if (kept > first && strcmp(all[kept - 1], all[i]) == 0)
			free(all[i]);
		else
			all[kept++] = all[i];
	names->all.count = kept;
}

int region_names_list(struct elf_file *file, const char *pattern, struct region_names *names)
{
	int status = 0;

	for (int i = 0; !status && i < REGION_KIND_COUNT; i++) {
		const struct region_kind_info *kind = &REGION_KINDS[i];
		const char *unprefixed =
			syntax_after_prefix(pattern, kind->prefix ?: "") ?: pattern;
		size_t first = names->all.count;

		status = kind->list ? kind->list(file, unprefixed, names) : 0;
		region_names_sort(names, first);
	}
	return status;
}

void region_names_free(struct region_names *names)
{
	ARRAY_EACH(name, &names->all)
		free(*name);
	ARRAY_FREE(&names->all);
}
