/* Measures the work that the targets do, by which the calls in windows are scaled. */
#include "governor/internal.h"

#include "base/clock.h"
#include "kernel/counts.h"

#include <math.h>
#include <sys/param.h>

int work_add_new_regions(struct governor *governor)
{
	const struct attacher *attacher = governor->options.attacher;

	for (size_t i = governor->regions.count; i < attacher_region_count(attacher); i++) {
		enum probing probing =
			attacher_allows(attacher, i) ? PROBING_EXACT : PROBING_WAITING;

		if (ARRAY_ADD(&governor->regions, (struct governed_region){.probing = probing}) ||
		    !ARRAY_PUSH(&governor->counts) || budget_add_region(&governor->budget))
			return -ENOMEM;
	}
	return 0;
}

void work_read_counts(struct governor *governor)
{
	counts_of_regions(governor->options.kernel, governor->counts.items, governor->counts.count);
}

/* Has each thread add what it has done so far to control.work. */
static int flush_threads(const struct governor *governor)
{
	const struct loop_turn *loop = &governor->loop;
	int status = 0;

	if (!loop->process_count || loop->process_count > FEW_PROCESSES)
		return kernel_iterate(governor->options.kernel, ITERATE_FLUSH, 0);
	for (size_t i = 0; !status && i < loop->process_count; i++)
		status = kernel_iterate(governor->options.kernel, ITERATE_FLUSH, loop->pids[i]);
	return status;
}

/* Takes each region's calls since the last time. Returns their sum. */
static double take_calls(struct governor *governor)
{
	double all = 0;

	work_read_counts(governor);
	for (size_t i = 0; i < governor->regions.count; i++) {
		const struct region_counts *now = &governor->counts.items[i];
		struct governed_region *region = &governor->regions.items[i];

		region->stretch.calls = (double)(now->begun - region->before.begun);
		region->stretch.wall_ns = (double)(now->wall_ns - region->before.wall_ns);
		region->stretch.faults = (double)(now->faults - region->before.faults);
		region->before = *now;
		all += region->stretch.calls;
	}
	return all;
}

static bool has_dropped(const struct governor *governor, enum hook_group group)
{
	return governor->shedding.dropped >> group & 1;
}

static struct work work_until(const struct governor *governor, const struct work_totals *now,
			      uint64_t now_ns, double calls)
{
	unsigned off_cpu = kernel_layout(governor->options.kernel)->of_source[SOURCE_OFF_CPU];
	double probes_ns, setup_ns = governor->setup_ns - governor->measured_setup_ns;
	const struct work_totals *before = &governor->totals;
	uint64_t slots[SLOT_LIMIT], instructions;

	if (off_cpu == SLOT_NONE || has_dropped(governor, HOOKS_SWITCH))
		return (struct work){.amounts = {NAN, NAN, NAN, NAN}};
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		slots[slot] = now->slots[slot] - before->slots[slot];
	instructions = has_dropped(governor, HOOKS_COUNTERS)
			       ? COUNT_UNKNOWN
			       : event_set_instructions(governor->options.events, slots);
	probes_ns = (double)slots[SLOT_PROBE];
	return (struct work){
		.amounts[PROXY_CPU_TIME] =
			(double)slots[SLOT_WALL] - (double)slots[off_cpu] - probes_ns - setup_ns,
		.amounts[PROXY_INSTRUCTIONS] =
			instructions == COUNT_UNKNOWN ? NAN : (double)instructions,
		.amounts[PROXY_INPUT] = (double)(now->input_bytes - before->input_bytes),
		.amounts[PROXY_CLOCK] = (double)(now_ns - governor->measured_ns),
		.probes_ns = probes_ns,
		.setup_ns = setup_ns,
		.emulated_ns = fmin(calls * governor->options.emulated_call_ns, probes_ns),
		.skew_ns = (double)(now->skew_ns - before->skew_ns),
	};
}

static void count_cpus(struct governor *governor, const struct work_totals *now, uint64_t now_ns)
{
	uint64_t span_ns = now_ns - governor->cpus_from_ns;

	governor->cpus_used_ns += (double)(int64_t)(now->all_cpu_ns - governor->totals.all_cpu_ns);
	if (span_ns < CPUS_SPAN_NS)
		return;
	governor->reading.cpus = MAX(governor->cpus_used_ns / (double)span_ns, 1);
	governor->cpus_from_ns = now_ns;
	governor->cpus_used_ns = 0;
}

/* The work since the last time, and with it each region's calls. */
static int measure(struct governor *governor, struct work *work)
{
	int status = flush_threads(governor);
	struct work_totals now = kernel_control(governor->options.kernel)->work;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	*work = work_until(governor, &now, now_ns, take_calls(governor));
	count_cpus(governor, &now, now_ns);
	governor->totals = now;
	governor->measured_ns = now_ns;
	governor->measured_setup_ns = governor->setup_ns;
	return status;
}

int work_begin(struct governor *governor)
{
	return measure(governor, &(struct work){});
}

int work_end_stretch(struct governor *governor)
{
	struct work work;
	int status = measure(governor, &work);

	if (status || kernel_control(governor->options.kernel)->paused)
		return status;
	ARRAY_EACH(region, &governor->regions) {
		region->stretch.work = work;
		sampling_add(&region->sampling, region->probing, &region->stretch);
		if (!region->sampling.was_hot)
			region->exact_until_ns = governor->measured_ns;
	}
	return 0;
}
