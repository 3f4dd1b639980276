#include "binaries/site_list.h"

int site_list_add(struct site_list *to, const struct site_list *sites)
{
	ARRAY_EACH(site, &sites->all)
		if (ARRAY_ADD(&to->all, *site))
			return -ENOMEM;
	return 0;
}

static int compare_indexes(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void site_list_normalize(struct site_list *sites)
{
	size_t kept = 0;

	ARRAY_SORT(&sites->all, compare_indexes);
	ARRAY_EACH(site, &sites->all)
		if (!kept || sites->all.items[kept - 1] != *site)
			sites->all.items[kept++] = *site;
	sites->all.count = kept;
}

const uint32_t *site_list_find(const struct site_list *sites, uint32_t site)
{
	return sites->all.count ? bsearch(&site, sites->all.items, sites->all.count, sizeof(site),
					  compare_indexes)
				: nullptr;
}

void site_list_free(struct site_list *sites)
{
	ARRAY_FREE(&sites->all);
}
