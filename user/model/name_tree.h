/* Sums of a profile's samples, in a tree whose nodes are told apart by their names alone. */
#pragma once

#include "model/figures.h"

struct name_node {
	char *name;
	size_t parent, depth;
	size_t first_child, next; /* 0 for none; set by name_tree_sort */
	/* Of the samples at or below it, but for `self`. */
	uint64_t value, self, time_ns, observed;
	double noise; /* of `value` */
	bool estimated, at_least;
};

/* A zeroed one is empty. Node 0 is the root. After a failure, adding does nothing. */
struct name_tree {
	ARRAY(struct name_node) nodes;
	struct lookup index;
	bool failed; /* for want of memory */
};

enum name_order {
	NAMES_ASCENDING,
	VALUES_DESCENDING
};

/* Finds or adds the child of a node. */
size_t name_tree_child(struct name_tree *tree, size_t parent, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Adds a sample to a node and to all above it. */
void name_tree_count(struct name_tree *tree, size_t node, const struct profile_sample *sample);

/* Links each node's children in order. Returns 0 or -ENOMEM, also for an earlier failure. */
int name_tree_sort(struct name_tree *tree, enum name_order order);

/*
 * Builds the call tree by function name, sorted by name. From the root, a path has: the process
 * name; "[region NAME]" if there are several regions; "[cut: WHY]" if the stack is truncated; the
 * functions; if none is the kernel's, the kernel mode or system call; and with `kinds`, the
 * sample's kind.
 */
int name_tree_of_stacks(struct name_tree *tree, const struct profile *profile, bool kinds);

/* `amount` is its value, or its time, which is about as uncertain. */
static inline struct figure name_node_figure(const struct name_node *node, uint64_t amount)
{
	return (struct figure){(double)amount, .estimated = node->estimated,
			       .at_least = node->at_least,
			       .noise = amount == node->value ? node->noise
							      : node->noise * (double)amount /
									(double)(node->value ?: 1)};
}

void name_tree_free(struct name_tree *tree);
