#include "governor/workload.h"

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
	struct kernel *kernel = placement->binaries->kernel;
	int status = 0;

	if (off_cpu_slot(kernel) == SLOT_NONE)
		return 0;
	if (!placement->processes.count || placement->processes.count > FEW_PROCESSES)
		return kernel_iterate(kernel, ITERATE_FLUSH, 0);
	ARRAY_EACH(process, &placement->processes)
		status = status ?: kernel_iterate(kernel, ITERATE_FLUSH, (*process)->pid);
	return status;
}

struct work workload_between(const struct binaries *binaries, const struct work_totals *before,
			     const struct work_totals *after, double calls, double setup_ns,
			     uint64_t elapsed_ns)
{
	unsigned off_cpu = off_cpu_slot(binaries->kernel);
	uint64_t slots[SLOT_LIMIT], instructions;
	double probes_ns;

	if (off_cpu == SLOT_NONE)
		return (struct work){.amounts = {NAN, NAN, NAN, NAN}};
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		slots[slot] = after->slots[slot] - before->slots[slot];
	instructions = event_set_instructions(binaries->request->events, slots);
	probes_ns = (double)slots[SLOT_PROBE];
	return (struct work){
		.amounts[PROXY_CPU_TIME] =
			(double)slots[SLOT_WALL] - (double)slots[off_cpu] - probes_ns - setup_ns,
		.amounts[PROXY_INSTRUCTIONS] =
			instructions == COUNT_UNKNOWN ? NAN : (double)instructions,
		.amounts[PROXY_INPUT] = (double)(after->input_bytes - before->input_bytes),
		.amounts[PROXY_CLOCK] = (double)elapsed_ns,
		.probes_ns = probes_ns,
		.setup_ns = setup_ns,
		.emulated_ns =
			fmin(calls * (binaries->costs.hooked_entry[0] + binaries->costs.returned),
			     probes_ns),
		.skew_ns = (double)(after->skew_ns - before->skew_ns),
	};
}
