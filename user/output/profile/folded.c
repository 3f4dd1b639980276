#include "output/profile/formats.h"

#include "base/cleanup.h"
#include "model/name_tree.h"
#include "output/text.h"

#include <inttypes.h>
#include <string.h>

static void write_path(FILE *stream, const struct name_tree *tree, const struct name_node *node)
{
	if (node->parent) {
		write_path(stream, tree, &tree->nodes.items[node->parent]);
		putc(';', stream);
	}
	fputs(node->name, stream);
}

static void write_stacks(FILE *stream, const struct name_tree *tree, const struct name_node *node)
{
	if (node->self && node->name) {
		write_path(stream, tree, node);
		fprintf(stream, " %" PRIu64 "\n", node->self);
	}
	for (size_t child = node->first_child; child; child = tree->nodes.items[child].next)
		write_stacks(stream, tree, &tree->nodes.items[child]);
}

int folded_write(FILE *stream, const struct snapshot *snapshot)
{
	CLEANUP(name_tree_free) struct name_tree tree = {};
	int status = name_tree_of_stacks(&tree, &snapshot->profile, false);

	if (status)
		return status;
	for (size_t i = 1; i < tree.nodes.count; i++) {
		struct name_node *node = &tree.nodes.items[i];
		AUTO_FREE char *raw = node->name;

		node->name = text_printable(raw);
		if (!node->name)
			return -ENOMEM;
		/* The format has no escape for its separator, which Rust has in [u8; 4]. */
		for (char *separator = node->name; (separator = strchr(separator, ';'));)
			*separator = ',';
	}
	write_stacks(stream, &tree, tree.nodes.items);
	/* The format has no comments, so these are stacks of no weight. */
	if (snapshot->simulated)
		fputs("[simulated] 0\n", stream);
	if (snapshot->killed_by) {
		AUTO_FREE char *name = text_printable(snapshot->killed_by);

		fprintf(stream, "[killed by %s] 0\n", name ?: "a signal");
	}
	return 0;
}
