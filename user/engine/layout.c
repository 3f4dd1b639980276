/* Plans a file's regions, and numbers their sites for the BPF programs. */
#include "engine/catalog.h"

#include "base/cleanup.h"
#include "engine/light.h"
#include "kernel/uprobes.h"

#include <string.h>

struct new_sites {
	ARRAY(struct probe_site) all;
};

static struct file *file_of(const struct image *image, const struct code_file *code)
{
	ARRAY_EACH(file, &image->files)
		if ((*file)->code == code)
			return *file;
	return NULL;
}

static bool follows_hooked_entry(const struct plan *plan, const struct site *site)
{
	while (site-- > plan->sites.items && site->address == site[1].address)
		if (site->action.flags & SITE_HOOKED && site->action.role == SITE_ENTRY)
			return true;
	return false;
}

/* Equal sites get one number, whichever process they were planned for. */
static int add_site(struct catalog *catalog, struct known_site known, bool stands_alone,
		    struct new_sites *added, struct layout *layout)
{
	const struct site_action *action = &known.site.action;
	const uint64_t key[] = {
		(uintptr_t)known.file,
		known.site.offset,
		action->role == SITE_HAND_OVER ? 0 : known.region,
		action->role << 16 | action->condition << 8 | action->flags,
	};
	struct probe_site site = {.action = *action, .region = known.region};
	size_t index = catalog->sites.count;

	if (!lookup_find(&catalog->site_index, key, sizeof(key), &index)) {
		probe_costs_apply(&catalog->costs, stands_alone, &site);
		known.cost_ns = site.before_ns + site.after_ns;
		if (ARRAY_ADD(&catalog->sites, known) || ARRAY_ADD(&added->all, site) ||
		    lookup_set(&catalog->site_index, key, sizeof(key), index))
			return -ENOMEM;
	}
	layout->crosses_files |= known.file != layout->file;
	return ARRAY_ADD(&layout->sites.all, index);
}

static int keep_first(char **kept, const char *text)
{
	if (*kept || !text)
		return 0;
	*kept = strdup(text);
	return *kept ? 0 : -ENOMEM;
}

static int lay_out_match(struct catalog *catalog, const struct image *image, size_t match_index,
			 const struct plan_options *options, struct new_sites *added,
			 struct layout *layout)
{
	const struct region_match *match = &layout->file->matches.all.items[match_index];
	uint32_t index = layout->file->regions.items[match_index];
	struct region *region = &catalog->regions.items[index];
	CLEANUP(plan_free) struct plan plan = {0};
	int status;

	status = plan_region(layout->file->code, match, options, &plan);
	if (status || plan.refusal)
		return status ?: keep_first(&region->refusal, plan.refusal);
	if (catalog->sites.count + plan.sites.count > user_site_limit(catalog->kernel))
		return keep_first(&region->refusal,
				  "the regions before it took all the probe sites");
	region->is_planned = true;
	region->has_children |= !plan.is_leaf;
	ARRAY_EACH(site, &plan.sites) {
		struct known_site known = {file_of(image, site->file), index, *site, plan.why, 0};

		status = status
				 ?: add_site(catalog, known, !follows_hooked_entry(&plan, site),
					     added, layout);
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
		.light_markers = catalog->request->markers == MARKERS_LIGHT,
		.has_fast_nop = catalog->costs.has_fast_nop,
		.files = codes,
	};
	size_t first = catalog->sites.count;
	struct new_sites added = {0};
	int status = codes ? 0 : -ENOMEM;

	ARRAY_FREE(&layout->sites.all);
	*layout = (struct layout){.file = file, .hazards = hazards};
	ARRAY_EACH(mapped, &image->files)
		if (codes && (*mapped)->code)
			codes[options.file_count++] = (*mapped)->code;
	for (size_t i = 0; !status && i < file->regions.count; i++)
		if (file->regions.items[i] < USER_REGION_LIMIT)
			status = lay_out_match(catalog, image, i, &options, &added, layout);
	if (!status && added.all.count)
		status = uprobes_define(catalog->kernel, first, added.all.items, added.all.count);
	ARRAY_FREE(&added.all);
	return status ?: options.light_markers ? light_define_marks(catalog, layout) : 0;
}
