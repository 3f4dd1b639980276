#include "symbols/inline_index.h"

#include "symbols/dwarf_units.h"
#include "symbols/symbol_walk.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct builder {
	struct inline_index *index;
	struct lookup by_die, by_key; /* -> index in origins */
};

static const char *usable(const char *name)
{
	return name && strnlen(name, LONGEST_SYMBOL) < LONGEST_SYMBOL ? name : nullptr;
}

static int intern(struct builder *builder, Dwarf_Die *die, size_t *index)
{
	struct origin origin = {
		.name = usable(dwarf_code_string(die, DW_AT_name)) ?: "",
		.symbol = usable(dwarf_code_string(die, DW_AT_linkage_name)
					 ?: dwarf_code_string(die, DW_AT_MIPS_linkage_name)),
		.die = *die,
	};
	char key[LONGEST_SYMBOL + 32];
	/* Where no symbol tells overloads apart, their lines do. */
	int length = snprintf(key, sizeof(key), "%s:%" PRIu64, origin.symbol ?: origin.name,
			      origin.symbol ? 0 : dwarf_code_number(die, DW_AT_decl_line));

	if (lookup_find(&builder->by_key, key, length, index))
		return 0;
	*index = builder->index->origins.count;
	return ARRAY_ADD(&builder->index->origins, origin)
		       ?: lookup_set(&builder->by_key, key, length, *index);
}

static int origin_of(struct builder *builder, const struct dwarf_scope *scope, size_t *index)
{
	Dwarf_Die die = scope->die, abstract;
	Dwarf_Attribute attribute;

	if (dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &abstract))
		die = abstract;
	if (lookup_find(&builder->by_die, &die.addr, sizeof(die.addr), index))
		return 0;
	return intern(builder, &die, index)
		       ?: lookup_set(&builder->by_die, &die.addr, sizeof(die.addr), *index);
}

static int add_scope(void *context, const struct dwarf_scope *scope)
{
	struct builder *builder = context;
	struct instance instance = {.function = scope->function, .die = scope->die};

	if (origin_of(builder, scope, &instance.origin))
		return -ENOMEM;
	if (!scope->outer)
		return ARRAY_ADD(&builder->index->bodies, instance)
			       ?: lookup_set(&builder->index->by_function, &instance.function,
					     sizeof(instance.function),
					     builder->index->bodies.count - 1);
	return origin_of(builder, scope->outer, &instance.outer)
		       ?: ARRAY_ADD(&builder->index->copies, instance);
}

int inline_index_get(struct elf_file *file, struct inline_index **index)
{
	const struct dwarf_roots *roots = dwarf_units(file);
	struct builder builder = {};
	int status = 0;

	*index = file->dwarf.inlines;
	if (*index || !roots->all.count)
		return 0;
	builder.index = calloc(1, sizeof(*builder.index));
	if (!builder.index)
		return -ENOMEM;
	ARRAY_EACH(root, &roots->all)
		status = status ?: dwarf_code_walk(file, root, add_scope, &builder);
	lookup_free(&builder.by_die);
	lookup_free(&builder.by_key);
	if (status)
		inline_index_free(builder.index);
	else
		*index = file->dwarf.inlines = builder.index;
	return status;
}

void inline_index_free(struct inline_index *index)
{
	if (!index)
		return;
	ARRAY_FREE(&index->origins);
	ARRAY_FREE(&index->bodies);
	ARRAY_FREE(&index->copies);
	lookup_free(&index->by_function);
	die_parents_free(&index->parents);
	free(index);
}
