#include "kernel/counts.h"

#include "base/cleanup.h"
#include "kernel/internal.h"

#include <sys/param.h>

void counts_of_regions(const struct kernel *kernel, struct region_counts *totals, size_t count)
{
	const struct settings *settings = &kernel->settings;

	for (size_t region = 0; region < count; region++)
		totals[region] = (struct region_counts){};
	for (unsigned cpu = 0; cpu < settings->cpu_count; cpu++) {
		size_t end = cpu ? MIN(count, settings->per_cpu_regions) : count;

		for (size_t region = 0; region < end; region++) {
			const volatile struct region_counts *part =
				&kernel->region_counts[region_counts_index(
					settings->per_cpu_regions, settings->cpu_count, region,
					cpu)];

			totals[region].spent_ns += part->spent_ns;
			totals[region].ended += part->ended;
			totals[region].begun += part->begun;
			totals[region].counted += part->counted;
		}
	}
}

uint64_t counts_of_spared(const struct kernel *kernel)
{
	const struct settings *settings = &kernel->settings;
	const volatile struct region_counts *counts = kernel->region_counts;

	if (!settings->has_regions)
		return 0;
	return counts[region_counts_index(settings->per_cpu_regions, settings->cpu_count,
					  SPARED_ACCOUNT, 0)]
		.spent_ns;
}

struct cpu_totals counts_of_cpus(struct kernel *kernel)
{
	AUTO_FREE struct cpu_totals *cpus = calloc(kernel->settings.cpu_count, sizeof(*cpus));
	struct cpu_totals sum = {};

	if (!cpus ||
	    bpf_map_lookup_elem(bpf_map__fd(kernel->bpf->maps.cpu_totals), &(uint32_t){}, cpus))
		return sum;
	for (unsigned cpu = 0; cpu < kernel->settings.cpu_count; cpu++)
		for (int group = 0; group < HOOK_GROUP_COUNT; group++) {
			sum.hooks[group].hits += cpus[cpu].hooks[group].hits;
			sum.hooks[group].ns += cpus[cpu].hooks[group].ns;
		}
	return sum;
}

int counts_of_returns(struct kernel *kernel, uint64_t return_address, struct awaited_returns *sum)
{
	AUTO_FREE struct awaited_returns *cpus = calloc(kernel->settings.cpu_count, sizeof(*cpus));
	uint32_t index = awaited_returns_index(return_address);

	*sum = (struct awaited_returns){};
	if (!cpus ||
	    bpf_map_lookup_elem(bpf_map__fd(kernel->bpf->maps.awaited_returns), &index, cpus))
		return -ENOMEM;
	for (unsigned cpu = 0; cpu < kernel->settings.cpu_count; cpu++) {
		sum->begun += cpus[cpu].begun;
		sum->ended += cpus[cpu].ended;
	}
	return 0;
}
