#include "model/call_tree.h"

#include "base/cleanup.h"
#include "base/lookup.h"

#include <string.h>

struct tree_links {
	const struct region_row *row;
	struct tree_links *parent, *first_child, *next_sibling;
	bool emitted;
};

static const char *main_caller(const struct region_row *row)
{
	const struct region_caller *most = nullptr;

	ARRAY_EACH(caller, &row->callers)
		if (optional_compare(caller->name, row->name) &&
		    (!most || caller->calls > most->calls))
			most = caller;
	return most ? most->name : nullptr;
}

static struct call_node *emit(struct tree_links *links, unsigned depth, struct call_node *next)
{
	if (links->emitted)
		return next;
	links->emitted = true;
	*next++ = (struct call_node){links->row, depth};
	for (struct tree_links *child = links->first_child; child; child = child->next_sibling)
		next = emit(child, depth + 1, next);
	return next;
}

int call_tree_arrange(const struct region_row *rows, size_t count, struct call_node *nodes)
{
	AUTO_FREE struct tree_links *links = calloc(count + 1, sizeof(*links));
	CLEANUP(lookup_free) struct lookup names = {};

	if (!links)
		return -ENOMEM;
	for (size_t i = count; i--;)
		if (lookup_set(&names, rows[i].name, strlen(rows[i].name), i))
			return -ENOMEM;
	for (size_t i = count; i--;) {
		const char *caller = main_caller(&rows[i]);
		size_t parent;

		links[i].row = &rows[i];
		if (!caller || !lookup_find(&names, caller, strlen(caller), &parent))
			continue;
		links[i].parent = &links[parent];
		links[i].next_sibling = links[parent].first_child;
		links[parent].first_child = &links[i];
	}
	for (size_t i = 0; i < count; i++)
		if (!links[i].parent)
			nodes = emit(&links[i], 0, nodes);
	for (size_t i = 0; i < count; i++)
		nodes = emit(&links[i], 0, nodes);
	return 0;
}
