#include "symbols/die_parents.h"

#include <dwarf.h>
#include <stdint.h>

static constexpr size_t NO_PARENT = SIZE_MAX;

/* Returns false to stop. `*position` is the last DIE seen, since a sibling link may point back. */
static bool add_tree(struct die_parents *parents, Dwarf_Die *die, size_t parent, unsigned depth,
		     const void **position)
{
	size_t own = parents->all.count;
	Dwarf_Die child;
	int result = depth == DIE_DEPTH_LIMIT ? 1 : dwarf_child(die, &child);

	if (result && depth && dwarf_tag(die) != DW_TAG_subprogram)
		return true;
	if (lookup_set(&parents->by_child, &die->addr, sizeof(die->addr), parent) ||
	    (!result && ARRAY_ADD(&parents->all, *die)))
		return false;
	for (; !result; result = dwarf_siblingof(&child, &child)) {
		if (child.addr <= *position)
			return false;
		*position = child.addr;
		if (!add_tree(parents, &child, own, depth + 1, position))
			return false;
	}
	return true;
}

const Dwarf_Die *die_parents_find(struct die_parents *parents, Dwarf_Die die)
{
	const void *position = nullptr;
	Dwarf_Die root;
	size_t index;

	if (dwarf_diecu(&die, &root, nullptr, nullptr) &&
	    !lookup_find(&parents->by_child, &root.addr, sizeof(root.addr), &index))
		add_tree(parents, &root, NO_PARENT, 0, &position);
	return lookup_find(&parents->by_child, &die.addr, sizeof(die.addr), &index) &&
			       index != NO_PARENT
		       ? &parents->all.items[index]
		       : nullptr;
}

void die_parents_free(struct die_parents *parents)
{
	ARRAY_FREE(&parents->all);
	lookup_free(&parents->by_child);
}
