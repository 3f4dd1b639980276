#pragma once

#include "base/array.h"

#include <stdint.h>

/* Probe sites, by the numbers that the BPF programs know them by. */
struct site_list {
	ARRAY(uint32_t) all;
};

int site_list_add(struct site_list *to, const struct site_list *sites);

/* Sorts the list, and leaves each site in it once. */
void site_list_normalize(struct site_list *sites);

/* In a list that is normalized. NULL if it is not there. */
const uint32_t *site_list_find(const struct site_list *sites, uint32_t site);
void site_list_free(struct site_list *sites);
