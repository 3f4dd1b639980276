#include "symbols/region_names.h"

#include "base/cleanup.h"
#include "symbols/debug_file.h"
#include "symbols/go_table.h"
#include "symbols/markers.h"
#include "symbols/name_pattern.h"
#include "symbols/region_match.h"
#include "symbols/source_lines.h"
#include "symbols/symbol_walk.h"
#include "symbols/usdt.h"

#include <string.h>

static int add_name(struct region_names *names, const char *text)
{
	char *copy = strdup(text);

	if (copy && ARRAY_ADD(&names->all, copy) == 0)
		return 0;
	free(copy);
	return -ENOMEM;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Sorts the names from `first` on, and keeps one of each. */
static void sort_from(struct region_names *names, size_t first)
{
	char **all = names->all.items;
	size_t kept = first;

	if (first == names->all.count)
		return;
	qsort(all + first, names->all.count - first, sizeof(*all), compare_names);
	for (size_t i = first; i < names->all.count; i++)
		if (kept > first && strcmp(all[kept - 1], all[i]) == 0)
			free(all[i]);
		else
			all[kept++] = all[i];
	names->all.count = kept;
}

static int list_functions(struct elf_file *file, const char *text, struct region_names *names)
{
	CLEANUP(name_pattern_free) struct name_pattern pattern;
	int status = name_pattern_compile(text, &pattern);
	size_t first = names->all.count;
	struct symbol symbol;

	debug_file_find(file);
	for (struct symbol_walk walk = {.file = file}; !status && symbol_walk_next(&walk, &symbol);)
		if (name_pattern_matches(&pattern, symbol.name, symbol.is_go))
			status = add_name(names, symbol_name(symbol.name, symbol.is_go, FORM_FULL,
							     pattern.scratch));
	sort_from(names, first);
	return status;
}

static int list_probes(struct elf_file *file, const char *pattern, struct region_names *names)
{
	const char *unprefixed = strncmp(pattern, "usdt:", 5) == 0 ? pattern + 5 : pattern;
	struct usdt_sites sites = {};
	size_t first = names->all.count;
	int status = usdt_read(file, &sites);

	ARRAY_EACH(site, &sites.all) {
		char name[2 * LONGEST_USDT_TEXT + 8];

		snprintf(name, sizeof(name), "usdt:%s:%s", site->provider, site->name);
		if (strcmp(site->provider, "regionstat") == 0)
			continue;
		if (!status && (usdt_name_matches(unprefixed, site->name) ||
				usdt_name_matches(unprefixed, name + 5)))
			status = add_name(names, name);
	}
	ARRAY_FREE(&sites.all);
	sort_from(names, first);
	return status;
}

static int list_markers(struct elf_file *file, const char *pattern, struct region_names *names)
{
	const char *unprefixed = strncmp(pattern, "marker:", 7) == 0 ? pattern + 7 : pattern;
	CLEANUP(marker_sites_free) struct marker_sites sites = {};
	size_t first = names->all.count;
	int status = markers_read(file, &sites);

	ARRAY_EACH(site, &sites.all) {
		char name[LONGEST_USDT_TEXT + 8];

		snprintf(name, sizeof(name), "marker:%s", site->name);
		if (!status && marker_name_matches(unprefixed, site->name))
			status = add_name(names, name);
	}
	sort_from(names, first);
	return status;
}

int region_names_list(struct elf_file *file, const char *pattern, struct region_names *names)
{
	return list_functions(file, pattern, names) ?: list_probes(file, pattern, names)
		       ?: list_markers(file, pattern, names);
}

void region_names_free(struct region_names *names)
{
	ARRAY_EACH(name, &names->all)
		free(*name);
	ARRAY_FREE(&names->all);
}

/* Whether `wanted` is `name` without some of its namespaces or its package. */
static bool is_tail_of(const char *name, const char *wanted)
{
	size_t length = strlen(name), tail = strlen(wanted);

	return length > tail && strcmp(name + length - tail, wanted) == 0 &&
	       strchr(":./", name[length - tail - 1]);
}

static void suggest_functions(struct elf_file *file, struct near_names *near)
{
	const char *wanted = near->wanted;
	enum name_form form = strchr(wanted, '(') ? FORM_NO_RETURN : FORM_PLAIN;
	struct symbol symbol;
	struct name name;

	for (struct symbol_walk walk = {.file = file}; symbol_walk_next(&walk, &symbol);) {
		const char *text = symbol_name(symbol.name, symbol.is_go, form, &name);

		/* Compared with itself, it ranks first. */
		near->wanted = is_tail_of(text, wanted) ? text : wanted;
		near_offer(near, text);
	}
	near->wanted = wanted;
}

int region_match_suggest(struct elf_file *file, const struct region_spec *spec,
			 struct near_names *near)
{
	struct usdt_sites sites = {};
	int status = 0;

	if (spec->kind == REGION_FUNCTION || spec->kind == REGION_PAIR)
		suggest_functions(file, near);
	else if (spec->kind == REGION_LINES)
		source_lines_suggest(file, near);
	else if (spec->kind == REGION_MARKER)
		status = markers_suggest(file, near);
	else if (spec->kind == REGION_USDT)
		status = usdt_read(file, &sites);
	ARRAY_EACH(site, &sites.all)
		near_offer(near, near->wanted == spec->scope ? site->provider : site->name);
	ARRAY_FREE(&sites.all);
	return status;
}

static const char *word_obstacle(struct elf_file *file, const char *what, const char *why)
{
	free(TAKE(file->obstacle));
	if (asprintf(&file->obstacle, "has %s that cannot be read: %s", what, why) < 0)
		file->obstacle = nullptr;
	return file->obstacle;
}

const char *region_match_obstacle(struct elf_file *file, enum region_kind kind)
{
	if (kind != REGION_FUNCTION && kind != REGION_PAIR && kind != REGION_LINES)
		return nullptr;
	debug_file_find(file);
	/* Only a search for lines is worth opening the DWARF for; any other has done so if needed.
	 */
	if (kind == REGION_LINES && !elf_file_has_dwarf(file))
		return "has no line information; build it with -g, or install its debug file";
	if (file->debug.unread)
		return word_obstacle(file, "DWARF", file->debug.unread);
	go_table_read(file);
	if (kind == REGION_LINES || !file->facts.is_stripped || file->debug.file ||
	    file->go.functions.count || debug_file_embedded(file))
		return nullptr;
	if (file->embedded.unread)
		return word_obstacle(file, "symbols", file->embedded.unread);
	return "is stripped, so only exported functions have names; install its debug file, or give "
	       "an address";
}
