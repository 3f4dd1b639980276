#include "simulate/regions.h"

#include "base/cleanup.h"
#include "simulate/boundaries.h"
#include "symbols/name_pattern.h"
#include "symbols/region_match.h"
#include "symbols/symbol_walk.h"
#include "target/linked.h"

struct search {
	struct simulated_regions *regions;
	int status;
};

bool simulated_regions_take(enum region_kind kind)
{
	return kind == REGION_FUNCTION || kind == REGION_PAIR || kind == REGION_ADDRESS;
}

static int add_symbol(word_list *patterns, const struct symbol *symbol)
{
	return words_add(patterns, "%s", symbol->name)
		       ?: !symbol->version
			  ? 0
			  : words_add(patterns, "%s@%s%s", symbol->name,
				      symbol->is_old_version ? "" : "@", symbol->version);
}

/* callgrind picks any one of a function's symbols. */
static int add_symbols(struct simulated_regions *regions, struct elf_file *file)
{
	struct symbol symbol;
	int status = 0;

	for (struct symbol_walk walk = {.file = file};
	     !status && symbol_walk_next(&walk, &symbol);) {
		const struct boundary *boundary =
			simulated_regions_at(regions, file->facts.path, symbol.range.address);

		if (boundary)
			status = add_symbol(&regions->with_callers, &symbol);
		if (boundary && boundary->begins | boundary->ends)
			status = status ?: add_symbol(&regions->with_dumps, &symbol);
	}
	return status;
}

static bool may_load_more(struct elf_file *file)
{
	static const char *const WAYS[] = {"dlopen",	  "execve",	  "execv",  "execvp",
					   "execvpe",	  "execl",	  "execlp", "execle",
					   "posix_spawn", "posix_spawnp", "system", "popen"};

	for (size_t i = 0; i < LENGTH(WAYS); i++)
		if (elf_file_imports(file, WAYS[i]))
			return true;
	return file->facts.is_static || file->facts.is_go;
}

static bool visit_linked(struct elf_file *file, void *context)
{
	struct search *search = context;
	struct simulated_regions *regions = search->regions;
	size_t known = regions->boundaries.count;

	regions->may_load_more |= may_load_more(file);
	search->status = boundaries_search(regions, file);
	if (!search->status && regions->boundaries.count > known)
		search->status = add_symbols(regions, file);
	return search->status;
}

/* For a function in a file that is not known yet. To match too much costs only time. */
static int add_guess(struct simulated_regions *regions, const char *name, bool dumps)
{
	CLEANUP(name_pattern_free) struct name_pattern pattern = {};
	int status = name ? name_pattern_compile(name, &pattern) : 0;

	if (!name || status)
		return status;
	status = words_add(&regions->with_callers, "*%s*", pattern.needle);
	if (!status && dumps)
		status = words_add(&regions->with_dumps, "%s", name);
	if (!status && dumps && *pattern.needle)
		status = words_add(&regions->with_dumps, "_Z*%s*", pattern.needle)
				 ?: words_add(&regions->with_dumps, "_R*%s*", pattern.needle);
	return status;
}

static int take_spec(struct simulated_regions *regions, const struct region_spec *spec,
		     struct spec_state *state, struct error *error)
{
	size_t index;

	if (!simulated_regions_take(spec->kind))
		return error_set(
			error, -EINVAL,
			"--simulate cannot measure '%s': callgrind sees only calls of native functions\n"
			"  name a function, or two as BEGIN..END",
			spec->text);
	regions->has_functions |= spec->kind != REGION_PAIR;
	if (spec->kind != REGION_PAIR)
		return 0;
	if (boundaries_add_region(regions, spec->what, nullptr, &index))
		return -ENOMEM;
	while (state->pair < regions->pairs.count && regions->pairs.items[state->pair] != index)
		state->pair++;
	if (state->pair == PAIR_LIMIT)
		return error_set(error, -E2BIG, "--simulate takes at most %d pairs", PAIR_LIMIT);
	return state->pair < regions->pairs.count ? 0 : ARRAY_ADD(&regions->pairs, index);
}

/* Searches the linked files from the start. Says whether a region is still unmatched. */
static bool search_linked(struct search *search)
{
	struct simulated_regions *regions = search->regions;
	bool is_lacking = false;

	lookup_free(&regions->addresses);
	regions->boundaries.count = 0;
	linked_files_any(regions->request->command[0], visit_linked, search);
	for (size_t i = 0; i < regions->request->regions.count; i++) {
		struct spec_state *state = &regions->specs[i];

		state->is_thorough |= !state->has_begin || !state->has_end;
		is_lacking |= state->is_thorough;
	}
	return !search->status && is_lacking;
}

int simulated_regions_begin(struct simulated_regions *regions, const struct request *request,
			    struct error *error)
{
	struct search search = {.regions = regions};
	size_t count = request->regions.count;

	*regions = (struct simulated_regions){.request = request,
					      .specs = calloc(count + 1, sizeof(*regions->specs))};
	if (!regions->specs)
		return -ENOMEM;
	for (size_t i = 0; !search.status && i < count; i++)
		search.status =
			take_spec(regions, &request->regions.items[i], &regions->specs[i], error);
	if (search.status || !count)
		return search.status;
	if (search_linked(&search))
		search_linked(&search);
	regions->may_load_more |= !regions->file_count; /* a script */
	for (size_t i = 0; !search.status && regions->may_load_more && i < count; i++) {
		const struct region_spec *spec = &request->regions.items[i];
		bool is_pair = spec->kind == REGION_PAIR;

		if (!regions->specs[i].has_begin || !regions->specs[i].has_end)
			search.status = add_guess(regions, spec->begin, is_pair)
						?: add_guess(regions, spec->end, is_pair);
	}
	return search.status
		       ?: regions->may_load_more ? 0
						 : simulated_regions_check(regions, error);
}

struct suggestion {
	const struct region_spec *spec;
	struct near_names near;
};

static bool suggest(struct elf_file *file, void *context)
{
	struct suggestion *suggestion = context;

	return region_match_suggest(file, suggestion->spec, &suggestion->near);
}

int simulated_regions_check(const struct simulated_regions *regions, struct error *error)
{
	const struct request *request = regions->request;

	for (size_t i = 0; i < request->regions.count; i++) {
		const struct region_spec *spec = &request->regions.items[i];
		const struct spec_state *state = &regions->specs[i];
		struct suggestion suggestion = {
			spec,
			{.wanted = (state->has_begin ? spec->end : spec->begin) ?: spec->what}};
		char advice[700];

		if (state->has_begin && state->has_end)
			continue;
		linked_files_any(request->command[0], suggest, &suggestion);
		return error_set(error, -ENOENT, "no function matches '%s' in %s%s%s",
				 suggestion.near.wanted, spec->file ?: request->command[0],
				 spec->file ? "" : " or in what it loads",
				 near_advice(&suggestion.near, advice, sizeof(advice)));
	}
	ARRAY_EACH(remark, &regions->remarks)
		if (remark->refused && !regions->boundaries.count)
			return error_set(error, -ENOTSUP, "cannot simulate %s: %s", remark->name,
					 remark->reason);
	return 0;
}

void simulated_regions_free(struct simulated_regions *regions)
{
	ARRAY_EACH(region, &regions->all) {
		free(region->name);
		free(region->file);
		free(region->build_id);
	}
	ARRAY_EACH(remark, &regions->remarks) {
		free(remark->name);
		free(remark->file);
		free(remark->reason);
	}
	ARRAY_FREE(&regions->all);
	ARRAY_FREE(&regions->pairs);
	ARRAY_FREE(&regions->remarks);
	words_free(&regions->with_callers);
	words_free(&regions->with_dumps);
	ARRAY_FREE(&regions->boundaries);
	lookup_free(&regions->files);
	lookup_free(&regions->names);
	lookup_free(&regions->addresses);
	free(regions->specs);
}
