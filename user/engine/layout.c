/* Plans a file's regions. */
#include "engine/catalog.h"

#include "base/cleanup.h"
#include "engine/light.h"

#include <string.h>

static struct file *file_of(const struct image *image, const struct code_file *code)
{
	ARRAY_EACH(file, &image->files)
		if ((*file)->code == code)
			return *file;
	return nullptr;
}

static bool follows_hooked_entry(const struct plan *plan, const struct site *site)
{
	while (site-- > plan->sites.items && site->address == site[1].address)
		if (site->action.flags & SITE_HOOKED && site->action.role == SITE_ENTRY)
			return true;
	return false;
}

static int add_site(struct catalog *catalog, struct known_site known, bool stands_alone,
		    struct layout *layout)
{
	uint32_t number;

	layout->crosses_files |= known.file != layout->file;
	return catalog_find_site(catalog, known, stands_alone, &number)
		       ?: ARRAY_ADD(&layout->sites.all, number);
}

static int keep_first(char **kept, const char *text)
{
	if (*kept || !text)
		return 0;
	*kept = strdup(text);
	return *kept ? 0 : -ENOMEM;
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
	if (catalog->sites.count - catalog->spare_sites.count + plan.sites.count >
	    user_site_limit(catalog->kernel))
		return keep_first(&region->refusal,
				  "the regions before it took all the probe sites");
	region->is_planned = true;
	region->has_children |= !plan.is_leaf;
	ARRAY_EACH(site, &plan.sites) {
		struct known_site known = {file_of(image, site->file), index, *site, plan.why, 0};

		status = status
				 ?: add_site(catalog, known, !follows_hooked_entry(&plan, site),
					     layout);
	}
	return status ?: keep_first(&region->missing, plan.missing) ?: keep_first(&region->extra, plan.extra);
}

int catalog_lay_out(struct catalog *catalog, const struct image *image, struct file *file,
		    unsigned hazards, struct layout *layout)
{
	AUTO_FREE struct code_file **codes = calloc(image->files.count, sizeof(*codes));
	struct plan_options options = {
		.hazards = hazards,
		.split_argument = catalog->request->split_argument,
		.split_string = catalog->request->split_string,
		.light_markers =
			catalog->request->markers == MARKERS_LIGHT && !catalog->markers_trap,
		.has_fast_nop = catalog->costs.has_fast_nop,
		.files = codes,
	};
	int status = codes ? 0 : -ENOMEM;

	ARRAY_FREE(&layout->sites.all);
	*layout = (struct layout){.file = file, .hazards = hazards};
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
