/* Plans a file's regions. */
#include "binaries/binaries.h"

#include "base/cleanup.h"
#include "costs/light.h"
#include "kernel/uprobes.h"

#include <string.h>
#include <sys/param.h>

/* Return sites for one function. Without uprobe_multi, each takes a long time to remove. */
enum {
	CALLER_LIMIT = 256,
	CHEAP_CALLER_LIMIT = 64,
	SLOW_CALLER_LIMIT = 16,
	SLOW_CHEAP_CALLER_LIMIT = 2,
};

void file_plan_free(struct file_plan *file_plan)
{
	ARRAY_FREE(&file_plan->sites.all);
	ARRAY_FREE(&file_plan->foreign_sites.all);
}

static struct file *file_of(const struct file_set *file_set, const struct code_file *code)
{
	ARRAY_EACH(file, &file_set->files)
		if ((*file)->code == code)
			return *file;
	return nullptr;
}

static size_t spare_sites(const struct binaries *binaries)
{
	return user_site_limit(binaries->kernel) -
	       (binaries->sites.count - binaries->spare_sites.count);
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
 * With no budget a site is never taken out, so a caller that one region has met is ready for the
 * others. Go's sites find calls by their goroutine, so they serve no other code.
 */
static uint32_t return_group_of(const struct binaries *binaries, uint32_t index)
{
	const struct region *region = &binaries->regions.items[index];
	struct file *file = region->file;

	if (binaries->request->budget > 0 || region->is_go)
		return index;
	file->return_group = file->return_group ?: index + 1;
	return file->return_group - 1;
}

static int lay_out_match(struct binaries *binaries, const struct file_set *file_set, size_t match_index,
			 const struct plan_options *options, struct file_plan *file_plan)
{
	const struct region_match *match = &file_plan->file->matches.all.items[match_index];
	uint32_t index = file_plan->file->regions.items[match_index];
	struct region *region = &binaries->regions.items[index];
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

int binaries_plan_file(struct binaries *binaries, const struct file_set *file_set, struct file *file,
		    struct file_plan *file_plan)
{
	/* A shared file_plan serves processes that have not been examined. */
	bool is_proven = file_set->is_inert && file_plan != &file->system_wide;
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
			status = lay_out_match(binaries, file_set, i, &options, file_plan);
	return status
		       ?: binaries->request->markers == MARKERS_LIGHT
			  ? light_define_marks(binaries, file_plan)
			  : 0;
}

int binaries_plan_return_site(struct binaries *binaries, uint32_t region, struct file *file,
			     uint64_t address, uint32_t *site)
{
	CLEANUP(plan_free) struct plan plan = {};
	int status =
		plan_return_site(file->code, address, binaries->regions.items[region].is_go, &plan);

	if (status || !plan.sites.count || !spare_sites(binaries))
		return status;
	return binaries_find_site(
		binaries, (struct known_site){file, region, .site = plan.sites.items[0]}, site);
}

int binaries_add_return_site(struct binaries *binaries, uint32_t site)
{
	const struct known_site *known = &binaries->sites.items[site];
	int status = ARRAY_ADD(&binaries->regions.items[known->region].return_sites.all, site)
			     ?: ARRAY_ADD(&known->file->system_wide.sites.all, site);

	ARRAY_EACH(file_set, &binaries->file_sets)
		ARRAY_EACH(file_plan, &(*file_set)->plans)
			if (!status && file_plan->file == known->file)
				status = ARRAY_ADD(&file_plan->sites.all, site);
	return status;
}
