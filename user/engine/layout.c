/* Plans a file's regions. */
#include "engine/catalog.h"

#include "base/cleanup.h"
#include "engine/light.h"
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

void layout_free(struct layout *layout)
{
	ARRAY_FREE(&layout->sites.all);
	ARRAY_FREE(&layout->foreign_sites.all);
}

static struct file *file_of(const struct image *image, const struct code_file *code)
{
	ARRAY_EACH(file, &image->files)
		if ((*file)->code == code)
			return *file;
	return nullptr;
}

static size_t spare_sites(const struct catalog *catalog)
{
	return user_site_limit(catalog->kernel) -
	       (catalog->sites.count - catalog->spare_sites.count);
}

static int add_site(struct catalog *catalog, struct known_site known, struct layout *layout)
{
	uint32_t number;
	int status = catalog_find_site(catalog, known, &number);

	if (status || known.file != layout->file)
		return status ?: ARRAY_ADD(&layout->foreign_sites.all, number);
	if (known.site.action.role == SITE_RETURNED)
		status = catalog_answer_return(catalog, return_key_of(catalog, &known), number);
	return status ?: ARRAY_ADD(&layout->sites.all, number);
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
static uint32_t return_group_of(const struct catalog *catalog, uint32_t index)
{
	const struct region *region = &catalog->regions.items[index];
	struct file *file = region->file;

	if (catalog->request->budget > 0 || region->is_go)
		return index;
	file->return_group = file->return_group ?: index + 1;
	return file->return_group - 1;
}

static int lay_out_match(struct catalog *catalog, const struct image *image, size_t match_index,
			 const struct plan_options *options, struct layout *layout)
{
	const struct region_match *match = &layout->file->matches.all.items[match_index];
	uint32_t index = layout->file->regions.items[match_index];
	struct region *region = &catalog->regions.items[index];
	CLEANUP(plan_free) struct plan plan = {};
	int status;

	status = plan_region(layout->file->code, match, options, &plan);
	if (status || plan.refusal)
		return status ?: keep_first(&region->refusal, plan.refusal);
	if (plan.sites.count > spare_sites(catalog))
		return keep_first(&region->refusal,
				  "the regions before it took all the probe sites");
	region->return_group = return_group_of(catalog, index);
	region->is_planned = true;
	region->has_children |= !plan.is_leaf;
	region->cost = plan.cost;
	layout->asks_for_return_sites |= plan.asks_for_return_sites;
	ARRAY_EACH(site, &plan.sites) {
		struct known_site known = {file_of(image, site->file), index, *site,
					   .why = plan.why};

		status = status ?: add_site(catalog, known, layout);
	}
	ARRAY_EACH(site, &region->return_sites.all)
		status = status ?: ARRAY_ADD(&layout->sites.all, *site);
	return status ?: keep_first(&region->missing, plan.missing) ?: keep_first(&region->extra, plan.extra);
}

int catalog_lay_out(struct catalog *catalog, const struct image *image, struct file *file,
		    struct layout *layout)
{
	/* A shared layout serves processes that have not been examined. */
	bool is_proven = image->is_inert && layout != &file->shared;
	bool is_slow = uprobes_batch_limit(catalog->kernel) == 1;
	size_t fair_share = user_site_limit(catalog->kernel) / (file->regions.count + 1);
	AUTO_FREE struct code_file **codes = calloc(image->files.count, sizeof(*codes));
	struct plan_options options = {
		.uretprobes = catalog->uretprobes == URETPROBES_ON_LEAVES && !is_proven
				      ? URETPROBES_NEVER
				      : catalog->uretprobes,
		.caller_limit = MIN(fair_share, is_slow ? SLOW_CALLER_LIMIT : CALLER_LIMIT),
		.cheap_caller_limit =
			MIN(fair_share, is_slow ? SLOW_CHEAP_CALLER_LIMIT : CHEAP_CALLER_LIMIT),
		.split_argument = catalog->request->split_argument,
		.split_string = catalog->request->split_string,
		.light_markers =
			catalog->request->markers == MARKERS_LIGHT && !catalog->markers_trap,
		.has_fast_nop = catalog->costs.has_fast_nop,
		.files = codes,
	};
	int status = codes ? 0 : -ENOMEM;

	layout_free(layout);
	*layout = (struct layout){.file = file};
	ARRAY_EACH(mapped, &image->files)
		if (codes && (*mapped)->code)
			codes[options.file_count++] = (*mapped)->code;
	for (size_t i = 0; !status && i < file->regions.count; i++)
		if (file->regions.items[i] < USER_REGION_LIMIT)
			status = lay_out_match(catalog, image, i, &options, layout);
	return status
		       ?: catalog->request->markers == MARKERS_LIGHT
			  ? light_define_marks(catalog, layout)
			  : 0;
}

int catalog_plan_return_site(struct catalog *catalog, uint32_t region, struct file *file,
			     uint64_t address, uint32_t *site)
{
	CLEANUP(plan_free) struct plan plan = {};
	int status =
		plan_return_site(file->code, address, catalog->regions.items[region].is_go, &plan);

	if (status || !plan.sites.count || !spare_sites(catalog))
		return status;
	return catalog_find_site(
		catalog, (struct known_site){file, region, .site = plan.sites.items[0]}, site);
}

int catalog_add_return_site(struct catalog *catalog, uint32_t site)
{
	const struct known_site *known = &catalog->sites.items[site];
	int status = ARRAY_ADD(&catalog->regions.items[known->region].return_sites.all, site)
			     ?: ARRAY_ADD(&known->file->shared.sites.all, site);

	ARRAY_EACH(image, &catalog->images)
		ARRAY_EACH(layout, &(*image)->layouts)
			if (!status && layout->file == known->file)
				status = ARRAY_ADD(&layout->sites.all, site);
	return status;
}
