/* What some hits cost beyond the calibrated cost of their site. */
#include "placement/internal.h"

#include "base/cleanup.h"
#include "base/numbers.h"
#include "kernel/control.h"

/*
 * A thread's first hit allocates its stack of calls. A process's also allocates a row, and may make
 * the kernel map its page for single steps.
 */
void hit_costs_start(struct placement *placement)
{
	struct memory_prices memory = prices_of_memory(&placement->prices);
	double page_size = getpagesize();
	double thread_ns = memory.page_ns * ceil(CALL_STACK_SIZE_MOST / page_size);
	double row_ns = memory.page_ns * ceil(sizeof(struct row) / page_size);

	control_set_first_hit_costs(placement->options.kernel, (uint32_t)thread_ns,
				    (uint32_t)(thread_ns + row_ns + memory.mapping_ns));
}

/* Counts the processes that probe each file for themselves. `shares` is one that is not alone. */
static int count_links(const struct placement *placement, struct lookup *links, pid_t *shares)
{
	ARRAY_EACH(target, &placement->processes) {
		const struct process *process = &(*target)->process;

		if (!process->probed)
			continue;
		ARRAY_EACH(plan, &process->probed->plans) {
			size_t count = 0;

			if (is_system_wide(plan->file) || !plan->sites.all.count)
				continue;
			if (lookup_find(links, &plan->file->id, sizeof(plan->file->id), &count))
				*shares = process->pid;
			if (lookup_set(links, &plan->file->id, sizeof(plan->file->id), count + 1))
				return -ENOMEM;
		}
	}
	return 0;
}

/* A hit passes the link of every process that probes the file for itself. */
int hit_costs_update(struct placement *placement)
{
	const struct binaries *binaries = placement->options.binaries;
	CLEANUP(lookup_free) struct lookup links = {};
	pid_t shares = 0;
	int status = count_links(placement, &links, &shares);
	double link_ns = shares ? prices_link_ns(&placement->prices, shares) : 0;

	ARRAY_EACH(file, &binaries->files) {
		size_t count = 0;

		lookup_find(&links, &(*file)->id, sizeof((*file)->id), &count);
		ARRAY_EACH(region, &(*file)->regions)
			if (*region < USER_REGION_LIMIT)
				kernel_gates(binaries->kernel)[*region].links_ns =
					(uint64_t)(link_ns * (double)excess(count, 1));
	}
	return status;
}
