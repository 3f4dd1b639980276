#include "model/name_tree.h"

#include "base/cleanup.h"
#include "model/sum.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

static bool has_root(struct name_tree *tree)
{
	if (!tree->failed && !tree->nodes.count)
		tree->failed = !ARRAY_PUSH(&tree->nodes);
	return !tree->failed;
}

size_t name_tree_child(struct name_tree *tree, size_t parent, const char *format, ...)
{
	AUTO_FREE char *name = nullptr;
	size_t index;
	va_list arguments;

	if (!has_root(tree))
		return 0;
	va_start(arguments, format);
	if (vasprintf(&name, format, arguments) < 0)
		name = nullptr;
	va_end(arguments);
	index = tree->nodes.count;
	tree->failed = !name || lookup_intern(&tree->index, &parent, sizeof(parent),
					      (const char *[]){name}, 1, &index);
	if (index < tree->nodes.count)
		return index;
	tree->failed = tree->failed || !ARRAY_PUSH(&tree->nodes);
	if (tree->failed)
		return 0;
	tree->nodes.items[index] = (struct name_node){
		.name = TAKE(name), .parent = parent, .depth = tree->nodes.items[parent].depth + 1};
	return index;
}

void name_tree_count(struct name_tree *tree, size_t node, const struct profile_sample *sample)
{
	if (!has_root(tree))
		return;
	sum_add(&tree->nodes.items[node].self, sample->value);
	for (;; node = tree->nodes.items[node].parent) {
		struct name_node *sum = &tree->nodes.items[node];

		sum_add(&sum->value, sample->value);
		sum_add(&sum->time_ns, sample->time_ns);
		sum_add(&sum->observed, sample->observed);
		sum->noise = hypot(sum->noise, sample->noise);
		sum->estimated |= sample->estimated;
		sum->at_least |= sample->at_least;
		if (!node)
			return;
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(struct name_node *const *)a)->name, (*(struct name_node *const *)b)->name);
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE((*(struct name_node *const *)b)->value,
		       (*(struct name_node *const *)a)->value)
		       ?: compare_names(a, b);
}

int name_tree_sort(struct name_tree *tree, enum name_order order)
{
	AUTO_FREE struct name_node **sorted =
		has_root(tree) ? calloc(tree->nodes.count, sizeof(struct name_node *)) : nullptr;
	size_t count;

	if (!sorted)
		return -ENOMEM;
	count = tree->nodes.count - 1;
	for (size_t i = 0; i < count; i++)
		sorted[i] = &tree->nodes.items[i + 1];
	qsort(sorted, count, sizeof(struct name_node *),
	      order == NAMES_ASCENDING ? compare_names : compare_values);
	while (count--) {
		struct name_node *parent = &tree->nodes.items[sorted[count]->parent];

		sorted[count]->next = parent->first_child;
		parent->first_child = sorted[count] - tree->nodes.items;
	}
	return 0;
}

static size_t add_functions(struct name_tree *tree, size_t node, const struct profile *profile,
			    uint32_t frame)
{
	const struct profile_location *location;

	if (!frame)
		return node;
	location = profile_location_of(profile, frame);
	node = add_functions(tree, node, profile, profile->frames.items[frame].caller);
	return name_tree_child(tree, node, "%s%s", location->function, profile_suffix_of(location));
}

int name_tree_of_stacks(struct name_tree *tree, const struct profile *profile, bool kinds)
{
	bool regions = !profile_sole_region(profile);

	ARRAY_EACH(sample, &profile->samples) {
		char *const *tags = sample->tags;
		size_t node = tags[TAG_COMM] ? name_tree_child(tree, 0, "%s", tags[TAG_COMM]) : 0;

		if (regions && tags[TAG_REGION])
			node = name_tree_child(tree, node, "[region %s]", tags[TAG_REGION]);
		if (tags[TAG_TRUNCATED])
			node = name_tree_child(tree, node, "[cut: %s]", tags[TAG_TRUNCATED]);
		node = add_functions(tree, node, profile, sample->frame);
		if (tags[TAG_MODE] && strcmp(tags[TAG_MODE], PROFILE_USER_MODE) != 0 &&
		    !(sample->frame &&
		      profile_is_in_kernel(profile_location_of(profile, sample->frame))))
			node = name_tree_child(tree, node, "[%s]", tags[TAG_MODE]);
		if (tags[TAG_KIND] && (kinds || !sample->observed))
			node = name_tree_child(tree, node, "[%s]", tags[TAG_KIND]);
		name_tree_count(tree, node, sample);
	}
	return name_tree_sort(tree, NAMES_ASCENDING);
}

void name_tree_free(struct name_tree *tree)
{
	ARRAY_EACH(node, &tree->nodes)
		free(node->name);
	ARRAY_FREE(&tree->nodes);
	lookup_free(&tree->index);
}
