#include "engine/workload.h"

#include <math.h>

enum {
	FEW_PROCESSES = 4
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

struct work workload_between(const struct catalog *catalog, const struct work_totals *before,
			     const struct work_totals *after, double calls, double setup_ns,
			     uint64_t elapsed_ns)
{
	unsigned off_cpu = off_cpu_slot(catalog->kernel);
	uint64_t slots[SLOT_LIMIT], instructions;
	double probes_ns;

	if (off_cpu == SLOT_NONE)
		return (struct work){.amounts = {NAN, NAN, NAN, NAN}};
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		slots[slot] = after->slots[slot] - before->slots[slot];
	instructions = event_set_instructions(catalog->request->events, slots);
	probes_ns = (double)slots[SLOT_PROBE];
	return (struct work){
		.amounts[GAUGE_CPU_TIME] =
			(double)slots[SLOT_WALL] - (double)slots[off_cpu] - probes_ns - setup_ns,
		.amounts[GAUGE_INSTRUCTIONS] =
			instructions == COUNT_UNKNOWN ? NAN : (double)instructions,
		.amounts[GAUGE_INPUT] = (double)(after->input_bytes - before->input_bytes),
		.amounts[GAUGE_CLOCK] = (double)elapsed_ns,
		.probes_ns = probes_ns,
		.setup_ns = setup_ns,
		.emulated_ns =
			fmin(calls * (catalog->costs.hooked_entry[0] + catalog->costs.returned),
			     probes_ns),
		.crowding_ns = (double)(after->crowding_ns - before->crowding_ns),
	};
}
