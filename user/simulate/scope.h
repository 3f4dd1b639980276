/* Which regions the code in one dump ran in. */
#pragma once

#include "simulate/dump.h"
#include "simulate/regions.h"

typedef ARRAY(size_t) region_list;

struct scope {
	const struct simulated_regions *regions;
	struct lookup symbols; /* into regions->boundaries */
	/* The region around all of it, as an open pair, or NO_REGION; and the functions around
	 * that. */
	size_t around;
	const region_list *enclosing;
};

/* Learns the symbols by which the dump knows the regions' functions. */
int scope_begin(struct scope *scope, struct simulated_regions *regions, const struct dump *dump);

/* NULL unless the context's own function is a boundary. */
const struct boundary *scope_boundary(const struct scope *scope, struct context context);
bool scope_encloses_pair(const struct scope *scope, size_t region);

/* Whether the context's function, or one of its callers, is the region. */
bool scope_is_inside(const struct scope *scope, struct context context, size_t region);

/* The innermost region of a context, which may have no symbol; or NO_REGION. */
size_t scope_region(const struct scope *scope, struct context context);
void scope_free(struct scope *scope);
