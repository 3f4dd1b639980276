#include "engine/workload.h"

#include "kernel/tables.h"

#include <math.h>

enum {
	FEW_PROCESSES = 4
};

struct scan {
	const struct catalog *catalog;
	const struct workload *before;
	struct workload after;
	struct work work;
	double cpu_ns;
};

static unsigned off_cpu_slot(struct kernel *kernel)
{
	return kernel_control(kernel)->watches_switches
		       ? kernel_layout(kernel)->of_source[SOURCE_OFF_CPU]
		       : SLOT_NONE;
}

int workload_flush(const struct placement *placement)
{
	struct kernel *kernel = placement->catalog->kernel;
	int status = 0;

	if (off_cpu_slot(kernel) == SLOT_NONE)
		return 0;
	if (!placement->processes.count || placement->processes.count > FEW_PROCESSES)
		return kernel_sweep(kernel, SWEEP_FLUSH, 0);
	ARRAY_EACH(process, &placement->processes)
		status = status ?: kernel_sweep(kernel, SWEEP_FLUSH, (*process)->pid);
	return status;
}

static double growth(uint64_t now, uint64_t before)
{
	return now == COUNT_UNKNOWN || before == COUNT_UNKNOWN ? NAN
							       : (double)(int64_t)(now - before);
}

static int add_owner(void *context, const void *key, const void *value)
{
	struct scan *scan = context;
	const struct owner_totals *owner = value;
	const struct owner_work now = {
		.cpu_ns =
			owner->total[SLOT_WALL] - owner->total[off_cpu_slot(scan->catalog->kernel)],
		.probes_ns = owner->total[SLOT_PROBE],
		.instructions = event_set_instructions(scan->catalog->request->events,
						       (const void *)owner->total),
		.input_bytes = owner->input_bytes,
		.crowding_ns = owner->crowding_ns,
	};
	struct owner_work before = {0};
	double *amounts = scan->work.amounts;
	size_t index;

	if (lookup_find(&scan->before->index, key, sizeof(uint64_t), &index))
		before = scan->before->owners.items[index];
	scan->cpu_ns += growth(now.cpu_ns, before.cpu_ns);
	/* A process that runs no region is not slowed by the windows, and says nothing of them. */
	if (now.probes_ns) {
		scan->work.probes_ns += growth(now.probes_ns, before.probes_ns);
		amounts[GAUGE_CPU_TIME] +=
			growth(now.cpu_ns, before.cpu_ns) - growth(now.probes_ns, before.probes_ns);
		amounts[GAUGE_INSTRUCTIONS] += growth(now.instructions, before.instructions);
		scan->work.crowding_ns += growth(now.crowding_ns, before.crowding_ns);
		amounts[GAUGE_INPUT] += growth(now.input_bytes, before.input_bytes);
	}
	return ARRAY_ADD(&scan->after.owners, now)
		       ?: lookup_set(&scan->after.index, key, sizeof(uint64_t),
				     scan->after.owners.count - 1);
}

int workload_take(struct workload *workload, const struct catalog *catalog, struct work *work,
		  double *cpu_ns)
{
	struct scan scan = {.catalog = catalog, .before = workload};
	int status = 0;

	if (off_cpu_slot(catalog->kernel) == SLOT_NONE)
		scan.work = (struct work){.amounts = {NAN, NAN, NAN}};
	else
		status = table_scan(catalog->kernel, TABLE_OWNERS, add_owner, &scan);
	workload_free(workload);
	*workload = scan.after;
	*work = scan.work;
	*cpu_ns = scan.cpu_ns;
	return status;
}

void workload_free(struct workload *workload)
{
	ARRAY_FREE(&workload->owners);
	lookup_free(&workload->index);
}
