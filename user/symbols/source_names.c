#include "symbols/source_names.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* Returns whether a namespace or a class is among the scopes. */
static bool qualify(struct die_parents *parents, const struct origin *origin, struct name *name)
{
	Dwarf_Die die = origin->die, declaration, scopes[DIE_DEPTH_LIMIT];
	Dwarf_Attribute attribute;
	bool needs_scopes = false;
	size_t used = 0;
	int count = 0;

	if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_specification, &attribute),
			      &declaration))
		die = declaration;
	for (const Dwarf_Die *parent;
	     count < DIE_DEPTH_LIMIT && (parent = die_parents_find(parents, die));)
		die = scopes[count++] = *parent;
	/* The last scope is the unit. */
	for (int i = count - 2; i >= 0 && used < LONGEST_NAME / 4; i--) {
		const char *part = dwarf_code_string(&scopes[i], DW_AT_name);
		int tag = dwarf_tag(&scopes[i]);

		if (!part && tag != DW_TAG_namespace)
			continue;
		needs_scopes |= tag != DW_TAG_module && tag != DW_TAG_subprogram;
		used += snprintf(name->text + used, LONGEST_NAME - used,
				 "%.4096s::", part ?: "(anonymous namespace)");
	}
	snprintf(name->text + used, LONGEST_NAME - used, "%s", origin->name);
	return needs_scopes;
}

/* As Fortran does, whose names DWARF has in lower case. */
static bool ignores_case(const struct origin *origin)
{
	Dwarf_Die die = origin->die, root;

	return dwarf_diecu(&die, &root, nullptr, nullptr) &&
	       dwarf_code_number(&root, DW_AT_identifier_case) != DW_ID_case_sensitive;
}

static bool is_match(const struct name_pattern *pattern, const struct origin *origin,
		     const char *text)
{
	if (!ignores_case(origin))
		return name_pattern_matches_text(pattern, text);
	return pattern->glob ? fnmatch(pattern->glob, text, FNM_CASEFOLD) == 0
			     : strcasecmp(pattern->text, text) == 0;
}

/* A cheap filter, since finding a function's enclosing scopes takes a walk through its unit. */
static bool could_match(const struct name_pattern *pattern, const struct origin *origin)
{
	size_t length = strcspn(origin->name, "<");
	const char *last = pattern->glob ? strrchr(pattern->glob, ':') : nullptr;
	char stem[LONGEST_NAME];

	if (!length)
		return false;
	if (pattern->glob)
		return fnmatch(last ? last + 1 : pattern->glob, origin->name, FNM_CASEFOLD) == 0;
	snprintf(stem, sizeof(stem), "%.*s", (int)length, origin->name);
	return strcasestr(pattern->text, stem);
}

bool source_name_matches(const struct name_pattern *pattern, struct inline_index *index,
			 const struct origin *origin, struct name *name)
{
	bool needs_scopes;

	if (!could_match(pattern, origin))
		return false;
	needs_scopes = qualify(&index->parents, origin, name);
	return is_match(pattern, origin, name->text) ||
	       (!needs_scopes && is_match(pattern, origin, origin->name));
}
