/* Plans a file's regions. */
#include "binaries/internal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/uprobes.h"

#define REGIONSTAT_DISABLE
#include "lib/regionstat.h"

#include <string.h>
#include <sys/param.h>

/* Return sites for one function. Without uprobe_multi, each takes a long time to remove. */
enum {
	CALLER_LIMIT = 256,
	CHEAP_CALLER_LIMIT = 64,
	SLOW_CALLER_LIMIT = 16,
	SLOW_CHEAP_CALLER_LIMIT = 2,
};

static struct file *file_of(const struct file_set *file_set, const struct code_file *code)
{
	ARRAY_EACH(file, &file_set->files)
		if ((*file)->code == code)
			return *file;
	return nullptr;
}

static int add_site(struct binaries *binaries, struct known_site known, struct file_plan *file_plan)
{
	uint32_t number;
	int status = binaries_find_site(binaries, known, &number);

	if (status || known.file != file_plan->file)
		return status ?: ARRAY_ADD(&file_plan->foreign_sites.all, number);
	if (known.site.action.role == SITE_RETURNED)
		status = binaries_answer_return(binaries, return_key_of(binaries, &known), number);
	return status ?: ARRAY_ADD(&file_plan->sites.all, number);
}

static int keep_first(char **kept, const char *text)
{
	if (*kept || !text)
		return 0;
	*kept = strdup(text);
	return *kept ? 0 : -ENOMEM;
}

/*
 * With no budget no region is ever detached, so a caller that one region has met is ready for the
 * others. Go's sites find calls by their goroutine, so they serve no other code.
 */
static uint32_t return_group_of(const struct binaries *binaries, uint32_t index)
{
	const struct region *region = &binaries->regions.all.items[index];
	struct file *file = region->file;

	if (binaries->request->budget > 0 || region->is_go)
		return index;
	file->return_group = file->return_group ?: index + 1;
	return file->return_group - 1;
}

static int plan_match(struct binaries *binaries, const struct file_set *file_set,
		      const struct region_match *match, uint32_t index,
		      const struct plan_options *options, struct file_plan *file_plan)
{
	struct region *region = &binaries->regions.all.items[index];
	CLEANUP(plan_free) struct plan plan = {};
	int status;

	status = plan_region(file_plan->file->code, match, options, &plan);
	if (status || plan.refusal)
		return status ?: keep_first(&region->refusal, plan.refusal);
	if (plan.sites.count > spare_sites(binaries))
		return keep_first(&region->refusal,
				  "the regions before it took all the probe sites");
	region->return_group = return_group_of(binaries, index);
	region->is_planned = true;
	region->has_children |= !plan.is_leaf;
	region->cost = plan.cost;
	file_plan->asks_for_return_sites |= plan.asks_for_return_sites;
	ARRAY_EACH(site, &plan.sites) {
		struct known_site known = {file_of(file_set, site->file), index, *site,
					   .why = plan.why};

		status = status ?: add_site(binaries, known, file_plan);
	}
	ARRAY_EACH(site, &region->return_sites.all)
		status = status ?: ARRAY_ADD(&file_plan->sites.all, *site);
	return status ?: keep_first(&region->missing, plan.missing) ?: keep_first(&region->extra, plan.extra);
}

static int plan_rivals(struct binaries *binaries, const struct file_set *file_set,
		       struct plan_options options, struct file_plan *file_plan)
{
	int status = 0;

	options.only_counts = true;
	options.split_argument = -1;
	ARRAY_EACH(rival, &file_plan->file->rivals) {
		struct region_match match = {
			.name = binaries->regions.all.items[rival->region].name,
			.shape = SHAPE_FUNCTION,
			.begins = {&(struct code_point){.address = rival->address}, .count = 1}};

		status = status
				 ?: plan_match(binaries, file_set, &match, rival->region, &options,
					       file_plan);
	}
	return status;
}

/* Tells the BPF programs which site each light marker in the plan's file stands for. */
static int define_marks(const struct binaries *binaries, const struct file_plan *file_plan)
{
	const struct known_site *known = binaries->sites.items;
	uint32_t hand_over = 0;
	int status = 0;

	ARRAY_EACH(index, &file_plan->sites.all)
		if (known[*index].site.action.role == SITE_HAND_OVER)
			hand_over = *index;
	ARRAY_EACH(index, &file_plan->sites.all) {
		uint64_t distance = known[*index].site.semaphore_offset -
				    known[hand_over].site.semaphore_offset;
		uint64_t mark = (distance >> REGIONSTAT_PLACE_SHIFT) % (1 << REGIONSTAT_MARK_BITS);

		/* A marker that traps is the only one of its own log. */
		if (!status && binaries->markers_trap)
			status = uprobes_define_mark(binaries->kernel, MARK_KEY(*index, 0), *index);
		else if (!status && *index != hand_over)
			status = uprobes_define_mark(binaries->kernel, MARK_KEY(hand_over, mark),
						     *index);
	}
	return status;
}

int binaries_plan_file(struct binaries *binaries, const struct file_set *file_set,
		       struct file *file, struct file_plan *file_plan)
{
	/* A system-wide plan serves processes that have not been examined. */
	bool is_proven = file_set->allows_uretprobes && file_plan != &file->system_wide;
	bool is_slow = uprobes_batch_limit(binaries->kernel) == 1;
	size_t fair_share = user_site_limit(binaries->kernel) / (file->regions.count + 1);
	AUTO_FREE struct code_file **codes = calloc(file_set->files.count, sizeof(*codes));
	struct plan_options options = {
		.uretprobes = binaries->uretprobes == URETPROBES_ON_LEAVES && !is_proven
				      ? URETPROBES_NEVER
				      : binaries->uretprobes,
		.caller_limit = MIN(fair_share, is_slow ? SLOW_CALLER_LIMIT : CALLER_LIMIT),
		.cheap_caller_limit =
			MIN(fair_share, is_slow ? SLOW_CHEAP_CALLER_LIMIT : CHEAP_CALLER_LIMIT),
		.split_argument = binaries->request->split_argument,
		.split_string = binaries->request->split_string,
		.light_markers =
			binaries->request->markers == MARKERS_LIGHT && !binaries->markers_trap,
		.has_fast_nop = binaries->costs.has_fast_nop,
		.calibrates = binaries->request->budget > 0 && !is_slow,
		.files = codes,
	};
	int status = codes ? 0 : -ENOMEM;

	file_plan_free(file_plan);
	*file_plan = (struct file_plan){.file = file};
	ARRAY_EACH(mapped, &file_set->files)
		if (codes && (*mapped)->code)
			codes[options.file_count++] = (*mapped)->code;
	for (size_t i = 0; !status && i < file->regions.count; i++)
		if (file->regions.items[i] < USER_REGION_LIMIT)
			status = plan_match(binaries, file_set, &file->matches.all.items[i],
					    file->regions.items[i], &options, file_plan);
	status = status ?: plan_rivals(binaries, file_set, options, file_plan);
	return status
		       ?: binaries->request->markers == MARKERS_LIGHT
			  ? define_marks(binaries, file_plan)
			  : 0;
}

int binaries_make_system_wide(struct binaries *binaries, const struct file_set *file_set,
			      struct file *file, bool pins)
{
	int status = binaries_plan_file(binaries, file_set, file, &file->system_wide);

	file->system_wide_ns = UINT64_MAX;
	file->is_pinned |= pins;
	return status;
}

void binaries_note_attached(struct file *file)
{
	file->system_wide_ns = MIN(file->system_wide_ns, clock_ns(CLOCK_MONOTONIC));
}

void binaries_note_untraced_user(struct file *file)
{
	file->has_untraced_users = true;
	file->system_wide.file = nullptr;
}

static int plan_again(struct binaries *binaries, struct file_set *file_set)
{
	int status = 0;

	ARRAY_EACH(plan, &file_set->plans) {
		struct file *file = plan->file;

		status = status ?: binaries_plan_file(binaries, file_set, file, plan);
		if (!status && is_system_wide(file))
			status = binaries_plan_file(binaries, file_set, file, &file->system_wide);
	}
	return status;
}

int binaries_make_markers_trap(struct binaries *binaries)
{
	int status = 0;

	binaries->markers_trap = true;
	binaries->costs = light_trap_costs(binaries->costs.has_fast_nop);
	ARRAY_EACH(file_set, &binaries->file_sets)
		status = status ?: plan_again(binaries, *file_set);
	return status;
}
