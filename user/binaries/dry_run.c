/* The sites and refusals that --dry-run shows. */
#include "binaries/diagnostics.h"

#include "base/cleanup.h"

#include <string.h>

static const char *const ROLES[] = {
	[SITE_END] = "end",
	[SITE_ENTRY] = "entry",
	[SITE_BEGIN] = "begin",
	[SITE_TAIL] = "tail jump",
	[SITE_CALL] = "call site",
	[SITE_EXIT] = "exit",
	[SITE_RETURNED] = "return site",
	[SITE_URETPROBE] = "uretprobe",
	[SITE_HAND_OVER] = "hand-over",
	[SITE_CALIBRATION] = "calibration",
};

static int compare_reports(const void *left, const void *right)
{
	const struct site_report *a = left, *b = right;

	return COMPARE(!a->role, !b->role) ?: COMPARE(a->is_rival, b->is_rival) ?: strcmp(a->region, b->region) ?: strcmp(a->file, b->file) ?:
	       COMPARE(a->address, b->address) ?: optional_compare(a->role, b->role);
}

/* Why a region is probed as it is, and what its count will leave out or take in. */
static char *explain(const struct region *region, const char *why)
{
	char *text;

	if (region->is_hidden)
		return strdup(
			"it jumps to the same code as a region, so its calls are counted to tell the two apart");
	return asprintf(&text, "%s%s%s%s%s", why ?: "",
			region->missing ? "; calls will be missing: " : "", region->missing ?: "",
			region->extra ? "; " : "", region->extra ?: "") < 0
		       ? nullptr
		       : text;
}

/* Calibration can only time an entry and an exit together. */
static uint64_t cost_of(const struct probe_costs *costs, struct hits hits)
{
	return ((uint64_t)hits.emulated * (costs->entry[0] + costs->exit[0]) +
		(uint64_t)hits.stepped * (costs->entry[1] + costs->exit[1])) /
	       2;
}

static int show_sites(const struct binaries *binaries, const struct site_list *sites,
		      site_viewer *show, void *context)
{
	AUTO_FREE struct site_report *reports =
		calloc(sites->all.count + binaries->regions.all.count + 1, sizeof(*reports));
	AUTO_FREE char **reasons = calloc(binaries->regions.all.count + 1, sizeof(*reasons));
	int status = 0;
	size_t count = 0;

	if (!reports || !reasons)
		return -ENOMEM;
	ARRAY_EACH(index, &sites->all) {
		const struct known_site *known = &binaries->sites.items[*index];
		const struct call_cost *cost = &binaries->regions.all.items[known->region].cost;
		char **reason = &reasons[known->region];

		*reason =
			*reason ?: explain(&binaries->regions.all.items[known->region], known->why);
		status = *reason ? status : -ENOMEM;
		reports[count++] = (struct site_report){
			.region = binaries->regions.all.items[known->region].name,
			.file = known->file->path,
			.role = ROLES[known->site.action.role],
			.instruction = known->site.instruction,
			.why = *reason,
			.address = known->site.address,
			.cost_ns = known->cost_ns,
			.least_call_ns = cost_of(&binaries->costs, cost->least),
			.most_call_ns = cost_of(&binaries->costs, cost->most),
			.stepped = known->site.action.flags & SITE_STEPPED,
			.is_rival = region_of_site(binaries, known)->is_hidden,
		};
	}
	ARRAY_EACH(region, &binaries->regions.all)
		if (!region_is_probed(region) && !region->is_hidden)
			reports[count++] =
				(struct site_report){.region = region->name,
						     .file = region->file->path,
						     .why = region->refusal,
						     .is_on_stacks = region->is_on_stacks};
	qsort(reports, count, sizeof(*reports), compare_reports);
	status = status ?: show(context, reports, count);
	for (size_t i = 0; i < binaries->regions.all.count; i++)
		free(reasons[i]);
	return status;
}

int dry_run_show(const struct binaries *binaries, site_viewer *show, void *context)
{
	CLEANUP(site_list_free) struct site_list sites = {};

	ARRAY_EACH(file_set, &binaries->file_sets)
		ARRAY_EACH(plan, &(*file_set)->plans)
			if (site_list_add(&sites, &plan->sites) ||
			    site_list_add(&sites, &plan->foreign_sites))
				return -ENOMEM;
	site_list_normalize(&sites);
	return show_sites(binaries, &sites, show, context);
}
