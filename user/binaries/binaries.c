/* Finds the regions in each file, and plans them for each set of files that a process maps. */
#include "binaries/internal.h"

#include "base/cleanup.h"
#include "binaries/stack_regions.h"
#include "target/ifunc.h"
#include "target/process_traits.h"
#include "target/shadow_stacks.h"

#include <string.h>
#include <sys/param.h>

int binaries_open(struct binaries *binaries, const struct request *request,
		  enum uretprobe_policy uretprobes, struct error *error)
{
	size_t count = request->regions.count;
	int status = 0;

	*binaries = (struct binaries){.request = request, .uretprobes = uretprobes};
	binaries->specs =
		calloc(MAX(count, request->regions.capacity) + 1, sizeof(*binaries->specs));
	if (!binaries->specs)
		return -ENOMEM;
	for (size_t i = 0; !status && i < count; i++)
		status = binaries_check_path(&binaries->request->regions.items[i],
					     &binaries->specs[i], error);
	return status;
}

void binaries_start(struct binaries *binaries, struct kernel *kernel,
		    const struct probe_costs *costs)
{
	binaries->kernel = kernel;
	binaries->costs = *costs;
}

void binaries_close(struct binaries *binaries)
{
	for (size_t i = 0; binaries->specs && i < binaries->request->regions.count; i++)
		free(binaries->specs[i].real_path);
	free(binaries->specs);
	ARRAY_EACH(file_set, &binaries->file_sets)
		binaries_free_file_set(file_set);
	ARRAY_EACH(file, &binaries->files)
		binaries_free_file(*file);
	ARRAY_EACH(region, &binaries->regions.all)
		binaries_free_region(region);
	ARRAY_FREE(&binaries->spare_regions);
	ARRAY_FREE(&binaries->spare_sites);
	ARRAY_FREE(&binaries->file_sets);
	ARRAY_FREE(&binaries->files);
	ARRAY_FREE(&binaries->regions.all);
	ARRAY_FREE(&binaries->sites);
	lookup_free(&binaries->file_index);
	lookup_free(&binaries->region_index);
	lookup_free(&binaries->site_index);
}

static int search(struct binaries *binaries, struct file *file, size_t index,
		  const struct ifunc_resolver *ifuncs, bool thoroughly)
{
	const struct region_spec *spec = &binaries->request->regions.items[index];
	struct spec_state *state = &binaries->specs[index];
	size_t known_ranges = file->region_ranges.count;
	int status;

	if (!binaries_spec_applies(binaries, index, file))
		return 0;
	state->has_file = true;
	status = (thoroughly ? region_match_find_thorough
			     : region_match_find)(file->elf, spec, ifuncs, &file->matches);
	while (!status && file->regions.count < file->matches.all.count) {
		const struct region_match *match = &file->matches.all.items[file->regions.count];
		uint32_t region;

		state->needs_debug_file |= thoroughly;
		state->has_begin |=
			match->shape != SHAPE_PAIR || match->begins.count || match->refusal;
		state->has_end |= match->shape != SHAPE_PAIR || match->ends.count || match->refusal;
		status = binaries_find_region(binaries, file, index, match, &region)
				 ?: ARRAY_ADD(&file->regions, region) ?: stack_regions_add(binaries, file, match, region);
		if (!status && region < USER_REGION_LIMIT &&
		    binaries->regions.all.items[region].spec == index)
			binaries->regions.all.items[region].is_unentered = spec->is_chosen;
	}
	if (file->region_ranges.count > known_ranges)
		stack_regions_sort(file);
	return status;
}

/* If a debug file has given the match, the next version of that library needs its own read. */
static bool has_match(const struct binaries *binaries, const struct file_set *file_set, size_t spec)
{
	const struct spec_state *state = &binaries->specs[spec];

	if (!state->needs_debug_file)
		return state->has_begin || state->has_end;
	ARRAY_EACH(file, &file_set->files)
		ARRAY_EACH(region, &(*file)->regions)
			if (*region < USER_REGION_LIMIT &&
			    binaries->regions.all.items[*region].spec == spec)
				return true;
	return false;
}

/* Debug files are slow to read, so they wait until a region has matched nowhere else. */
static int search_file_set(struct binaries *binaries, const struct file_set *file_set,
			   const struct ifunc_resolver *ifuncs)
{
	size_t specs = binaries->request->regions.count;
	int status = 0;

	ARRAY_EACH(file, &file_set->files) {
		for (size_t i = 0; !status && (*file)->elf && !(*file)->is_searched && i < specs;
		     i++)
			status = search(binaries, *file, i, ifuncs, false);
		(*file)->is_searched = true;
	}
	ARRAY_EACH(file, &file_set->files) {
		for (size_t i = 0;
		     !status && (*file)->elf && !(*file)->is_searched_thoroughly && i < specs; i++)
			if (!has_match(binaries, file_set, i))
				status = search(binaries, *file, i, ifuncs, true);
		(*file)->is_searched_thoroughly = true;
	}
	return status;
}

static struct file_plan *plan_of(struct file_set *file_set, const struct file *file)
{
	ARRAY_EACH(file_plan, &file_set->plans)
		if (file_plan->file == file)
			return file_plan;
	return ARRAY_PUSH(&file_set->plans);
}

static int plan_files(struct binaries *binaries, struct file_set *file_set)
{
	int status = 0;

	ARRAY_EACH(file, &file_set->files) {
		struct file_plan *file_plan;

		if (status || !(*file)->regions.count)
			continue;
		file_plan = plan_of(file_set, *file);
		status = file_plan ? binaries_add_rivals(binaries, *file)
					     ?: binaries_plan_file(binaries, file_set, *file,
								   file_plan)
				   : -ENOMEM;
	}
	return status;
}

static int plan_file_set(struct binaries *binaries, struct file_set *file_set,
			 const struct mappings *mappings, struct elf_file *const *mapped)
{
	struct ifunc_resolver ifuncs;
	int status = ifunc_open(mappings, mapped, &ifuncs);

	if (status)
		return status;
	status = search_file_set(binaries, file_set, &ifuncs);
	ifunc_close(&ifuncs);
	binaries->avoids_calls |= shadow_stacks_are_possible(mappings->task);
	ARRAY_EACH(file, &file_set->files)
		if (binaries->avoids_calls && (*file)->code)
			code_file_avoid_calls((*file)->code);
	return status ?: plan_files(binaries, file_set);
}

void binaries_note_entered(struct binaries *binaries, size_t region)
{
	if (region < binaries->regions.all.count)
		binaries->regions.all.items[region].is_unentered = false;
}

int binaries_take_regions(struct binaries *binaries, size_t known, bool plans)
{
	int status = 0;

	ARRAY_EACH(file, &binaries->files) {
		if (status || !(*file)->elf)
			continue;
		status = binaries_find_naming_specs(binaries, *file, -1);
		for (size_t i = known;
		     !status && (*file)->is_searched && i < binaries->request->regions.count; i++)
			status = search(binaries, *file, i, nullptr, false);
	}
	ARRAY_EACH(file_set, &binaries->file_sets)
		status = status ?: plans ? plan_files(binaries, *file_set) : 0;
	ARRAY_EACH(file_set, &binaries->file_sets)
		ARRAY_EACH(plan, &(*file_set)->plans)
			if (!status && plans && is_system_wide(plan->file))
				status = binaries_plan_file(binaries, *file_set, plan->file,
							    &plan->file->system_wide);
	return status;
}

/* One with the same files, that allows uretprobes only if `file_set` may. */
static struct file_set *find_equal(const struct binaries *binaries, const struct file_set *file_set)
{
	ARRAY_EACH(each, &binaries->file_sets)
		if ((*each)->files.count == file_set->files.count &&
		    (file_set->allows_uretprobes || !(*each)->allows_uretprobes) &&
		    memcmp((*each)->files.items, file_set->files.items,
			   file_set->files.count * sizeof(struct file *)) == 0)
			return *each;
	return nullptr;
}

int binaries_find_file_set(struct binaries *binaries, const struct mappings *mappings, bool forced,
			   const struct file_set *before, struct file_set **found)
{
	CLEANUP(binaries_free_file_set) struct file_set *file_set = calloc(1, sizeof(*file_set));
	AUTO_FREE struct elf_file **elves = calloc(mappings->files.count + 1, sizeof(*elves));
	AUTO_FREE struct elf_file **mapped = calloc(mappings->files.count + 1, sizeof(*mapped));
	int status = file_set && elves && mapped ? 0 : -ENOMEM;
	size_t elf_count = 0;
	bool is_complete;

	*found = nullptr;
	for (size_t i = 0; !status && i < mappings->files.count; i++) {
		struct file *file;

		status = binaries_find_file(binaries, mappings, &mappings->files.items[i], &file);
		if (status || file_set_has_file(file_set, file))
			continue;
		status = ARRAY_ADD(&file_set->files, file);
		mapped[i] = file->elf;
		if (file->elf)
			elves[elf_count++] = file->elf;
	}
	if (status || !file_set->files.count)
		return status;
	is_complete = needed_libraries_are_mapped(elves, elf_count, mappings);
	if (!is_complete && !forced)
		return 0;
	file_set->allows_uretprobes = (!before || before->allows_uretprobes) &&
				      binaries->uretprobes == URETPROBES_ON_LEAVES && is_complete &&
				      elf_count == file_set->files.count &&
				      !mappings->has_generated_code;
	*found = find_equal(binaries, file_set);
	if (*found)
		return 0;
	file_set->allows_uretprobes =
		file_set->allows_uretprobes && process_is_safe_for_uretprobes(elves, elf_count);
	file_set->traits =
		process_traits_of_files(elves, elf_count) | (is_complete ? 0 : PROCESS_LOADS_CODE);
	status = plan_file_set(binaries, file_set, mappings, mapped)
			 ?: ARRAY_ADD(&binaries->file_sets, file_set);
	if (!status)
		*found = TAKE(file_set);
	return status;
}

int binaries_find_lone_file(struct binaries *binaries, const char *path, struct file_set **found)
{
	struct mapping mapping = {.path = (char *)path};
	const struct mappings mappings = {.files = {.items = &mapping, .count = 1}};
	int status = binaries_find_file_at(binaries, &mapping);

	*found = nullptr;
	status = status
			 ?: binaries_find_file_set(binaries, &mappings, true, &(struct file_set){},
						   found);
	return status == -ENOMEM ? status : 0;
}
