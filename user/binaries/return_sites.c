/* Return sites that are planned as their callers turn up, and what BPF is told of all of them. */
#include "binaries/internal.h"

#include "base/cleanup.h"
#include "kernel/counts.h"
#include "kernel/uprobes.h"

int binaries_plan_return_site(struct binaries *binaries, uint32_t region, struct file *file,
			      uint64_t address, uint32_t *site)
{
	CLEANUP(plan_free) struct plan plan = {};
	int status = plan_return_site(file->code, address,
				      binaries->regions.all.items[region].is_go, &plan);

	if (status || !plan.sites.count || !spare_sites(binaries))
		return status;
	return binaries_find_site(
		binaries, (struct known_site){file, region, .site = plan.sites.items[0]}, site);
}

int binaries_add_return_site(struct binaries *binaries, uint32_t site)
{
	const struct known_site *known = &binaries->sites.items[site];
	int status = ARRAY_ADD(&binaries->regions.all.items[known->region].return_sites.all, site)
			     ?: ARRAY_ADD(&known->file->system_wide.sites.all, site);

	ARRAY_EACH(file_set, &binaries->file_sets)
		ARRAY_EACH(file_plan, &(*file_set)->plans)
			if (!status && file_plan->file == known->file)
				status = ARRAY_ADD(&file_plan->sites.all, site);
	return status;
}

int binaries_answer_return(const struct binaries *binaries, struct return_key key, uint32_t site)
{
	struct return_answer answer = {.site_number = site, .is_probed = site != NO_SITE};

	if (answer.is_probed) {
		answer.site = binaries->sites.items[site].site.returned;
		answer.is_idle = binaries->sites.items[site].is_idle;
	}
	return uprobes_answer_return(binaries->kernel, key, answer);
}

bool binaries_site_is_unused(struct binaries *binaries, uint32_t site)
{
	struct known_site *known = &binaries->sites.items[site];
	struct awaited_returns awaited;

	return !counts_of_returns(binaries->kernel, return_key_of(binaries, known).address,
				  &awaited) &&
	       TAKE_OR(known->awaited, awaited.begun) == awaited.begun &&
	       awaited.begun == awaited.ended;
}

void binaries_set_site_idle(struct binaries *binaries, uint32_t site, bool is_idle)
{
	binaries->sites.items[site].is_idle = is_idle;
}
