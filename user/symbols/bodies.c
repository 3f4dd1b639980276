#include "symbols/bodies.h"

#include "base/cleanup.h"
#include "symbols/functions.h"
#include "symbols/source_names.h"
#include "symbols/symbol_walk.h"
#include "symbols/wrappers.h"

#include <stdio.h>
#include <string.h>

struct search {
	struct elf_file *file;
	const struct name_pattern *pattern;
	const struct ifunc_resolver *ifuncs;
	struct bodies *bodies;
	struct lookup by_address, by_stem; /* -> index in bodies */
};

static bool ask_process(const struct search *search, const char *name, uint64_t resolver,
			uint64_t *address)
{
	const struct ifunc_resolver *ifuncs = search->ifuncs;

	return name && ifuncs && ifuncs->resolve &&
	       ifuncs->resolve(ifuncs->context, search->file, name, resolver, address);
}

/* The process's memory is not trusted: only the start of a known function is taken. */
static bool resolve(const struct search *search, const struct symbol *symbol, uint64_t *address)
{
	uint64_t resolver = symbol->range.address, found;
	struct function_bounds bounds;

	if (!(ask_process(search, symbol->name, resolver, &found) ||
	      ask_process(search, functions_ifunc_name(search->file, resolver), resolver,
			  &found)) ||
	    found == resolver || !elf_file_function_at(search->file, found, &bounds) ||
	    bounds.range.address != found)
		return false;
	*address = found;
	return true;
}

static enum clone_kind kind_of(const struct symbol *symbol, size_t *stem_length)
{
	*stem_length = 0;
	return symbol->is_go ? CLONE_NONE : symbol_clone_kind(symbol->name, stem_length);
}

static int add_body(struct search *search, const struct symbol *symbol, const char *row,
		    bool is_found_by_stem)
{
	size_t stem_length;
	struct body body = {
		.symbol = *symbol,
		.address = symbol->range.address,
		.kind = kind_of(symbol, &stem_length),
		.is_found_by_stem = is_found_by_stem,
	};

	if (body.kind == CLONE_COLD)
		return 0;
	body.is_unresolved = symbol->is_ifunc && !resolve(search, symbol, &body.address);
	body.row = strdup(row);
	if (!body.row || ARRAY_ADD(&search->bodies->all, body)) {
		free(body.row);
		return -ENOMEM;
	}
	return 0;
}

static int add_matching(struct search *search)
{
	const struct name_pattern *pattern = search->pattern;
	struct symbol symbol;
	int status = 0;

	for (struct symbol_walk walk = {.file = search->file};
	     !status && symbol_walk_next(&walk, &symbol);) {
		char *row = pattern->scratch->text;
		size_t length;

		if ((pattern->version &&
		     (!symbol.version || strcmp(symbol.version, pattern->version) != 0)) ||
		    !name_pattern_matches(pattern, symbol.name, symbol.is_go))
			continue;
		length =
			strlen(symbol_name(symbol.name, symbol.is_go, FORM_FULL, pattern->scratch));
		if (pattern->version)
			snprintf(row + length, LONGEST_NAME - length, "@%s", pattern->version);
		status = add_body(search, &symbol, row, false);
	}
	return status;
}

/* A symbol such as Fortran's __solver_MOD_relax has no demangler, but DWARF knows its name. */
static int add_by_source_name(struct search *search)
{
	CLEANUP(lookup_free) struct lookup found = {};
	struct inline_index *index;
	struct symbol symbol;
	struct name name;
	int status = inline_index_get(search->file, &index);

	ARRAY_EACH(body, &search->bodies->all)
		status = status
				 ?: lookup_set(&found, &body->symbol.range.address,
					       sizeof(uint64_t), 0);
	for (struct symbol_walk walk = {.file = search->file};
	     !status && index && symbol_walk_next(&walk, &symbol);) {
		const uint64_t *address = &symbol.range.address;
		size_t body;

		if (!symbol.is_go && !symbol.is_ifunc && !symbol_is_mangled(symbol.name) &&
		    !lookup_find(&found, address, sizeof(*address), &body) &&
		    lookup_find(&index->by_function, address, sizeof(*address), &body) &&
		    source_name_matches(search->pattern, index,
					&index->origins.items[index->bodies.items[body].origin],
					&name))
			status = add_body(search, &symbol, name.text, false);
	}
	return status;
}

/* Of the names for one address, the first is the one that a programmer is likeliest to know. */
static int compare_aliases(const void *left, const void *right)
{
	const struct body *a = left, *b = right;

	return COMPARE(a->address, b->address)			       ?:
	       COMPARE(b->symbol.is_ifunc, a->symbol.is_ifunc)	       ?:
	       COMPARE(b->is_found_by_stem, a->is_found_by_stem)		       ?:
	       COMPARE(a->kind, b->kind)			       ?:
	       COMPARE(b->symbol.is_global, a->symbol.is_global)       ?:
	       COMPARE(a->symbol.is_old_version, b->symbol.is_old_version) ?:
	       COMPARE(strspn(a->row, "_"), strspn(b->row, "_"))       ?:
	       COMPARE(strlen(a->row), strlen(b->row))		       ?:
	       strcmp(a->row, b->row);
}

static void drop_aliases(struct bodies *bodies)
{
	size_t kept = 0;

	ARRAY_SORT(&bodies->all, compare_aliases);
	ARRAY_EACH(body, &bodies->all)
		if (kept && bodies->all.items[kept - 1].address == body->address)
			free(body->row);
		else
			bodies->all.items[kept++] = *body;
	bodies->all.count = kept;
}

/*
 * Aliases are normal in C. Two mangled names share an address because the linker folded identical
 * functions, and two IFUNCs because they chose the same implementation.
 */
static bool is_other_function(const struct search *search, const struct body *body,
			      const struct symbol *alias)
{
	if (strcmp(alias->name, body->symbol.name) == 0)
		return false;
	if (body->symbol.is_ifunc)
		return alias->is_ifunc && alias->range.address != body->symbol.range.address;
	return symbol_is_mangled(alias->name) && symbol_is_mangled(body->symbol.name) &&
	       strcmp(symbol_name(alias->name, false, FORM_FULL, search->pattern->scratch),
		      body->row) != 0;
}

/* Collects every alias of the bodies found, since a clone's name is based on only one of them. */
static int learn_aliases(struct search *search)
{
	struct body *bodies = search->bodies->all.items;
	bool has_ifunc = false;
	struct symbol symbol;

	for (size_t i = 0; i < search->bodies->all.count; i++) {
		has_ifunc |= bodies[i].symbol.is_ifunc;
		if (!bodies[i].is_unresolved &&
		    lookup_set(&search->by_address, &bodies[i].address, sizeof(uint64_t), i))
			return -ENOMEM;
	}
	for (struct symbol_walk walk = {.file = search->file}; symbol_walk_next(&walk, &symbol);) {
		uint64_t address = symbol.range.address;
		size_t index, stem_length;

		if ((symbol.is_ifunc && (!has_ifunc || !resolve(search, &symbol, &address))) ||
		    !lookup_find(&search->by_address, &address, sizeof(address), &index))
			continue;
		if (is_other_function(search, &bodies[index], &symbol)) {
			if (!bodies[index].shared_with || symbol.name[0] != '_')
				bodies[index].shared_with = symbol.name;
		} else if (bodies[index].kind <= CLONE_RENAMED && !symbol.is_go &&
			   kind_of(&symbol, &stem_length) <= CLONE_RENAMED &&
			   lookup_set(&search->by_stem, symbol.name, stem_length, index)) {
			return -ENOMEM;
		}
	}
	return 0;
}

static int add_clones(struct search *search)
{
	struct symbol symbol;
	int status = 0;

	for (struct symbol_walk walk = {.file = search->file};
	     !status && symbol_walk_next(&walk, &symbol);) {
		size_t index, stem_length;

		if (kind_of(&symbol, &stem_length) > CLONE_RENAMED &&
		    lookup_find(&search->by_stem, symbol.name, stem_length, &index))
			status = add_body(search, &symbol, search->bodies->all.items[index].row,
					  true);
	}
	return status;
}

int bodies_find(struct elf_file *file, const struct name_pattern *pattern,
		const struct ifunc_resolver *ifuncs, struct bodies *bodies)
{
	struct search search = {
		.file = file, .pattern = pattern, .ifuncs = ifuncs, .bodies = bodies};
	int status = add_matching(&search) ?: pattern->version ? 0 : add_by_source_name(&search);

	if (status || !bodies->all.count)
		return status;
	drop_aliases(bodies);
	status = learn_aliases(&search) ?: add_clones(&search);
	lookup_free(&search.by_address);
	lookup_free(&search.by_stem);
	drop_aliases(bodies);
	return status ?: wrappers_separate(file, bodies);
}

void bodies_free(struct bodies *bodies)
{
	ARRAY_EACH(body, &bodies->all)
		free(body->row);
	ARRAY_FREE(&bodies->all);
}

bool bodies_exist_in_own_symbols(struct elf_file *file, const struct name_pattern *pattern)
{
	struct symbol symbol;

	for (struct symbol_walk walk = {.file = file, .own_only = true};
	     symbol_walk_next(&walk, &symbol);)
		if (name_pattern_matches(pattern, symbol.name, symbol.is_go))
			return true;
	return false;
}
