/* Regions arranged under the callers that call them most. */
#pragma once

#include "model/snapshot.h"

struct call_node {
	const struct region_row *row;
	unsigned depth;
};

/*
 * Fills `count` nodes: each row once, after its main caller if that is among `rows`. Siblings
 * keep their order. Of regions that mainly call each other, the first goes on top.
 */
int call_tree_arrange(const struct region_row *rows, size_t count, struct call_node *nodes);
