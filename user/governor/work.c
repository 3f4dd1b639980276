/* Measures the work that the targets do, by which the calls in windows are scaled. */
#include "governor/internal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/counts.h"
#include "kernel/tables.h"
#include "kernel/work_records.h"

#include <sys/param.h>

enum {
	LOST_ONE_IN = 20
};

int work_add_new_regions(struct governor *governor)
{
	const struct attacher *attacher = governor->options.attacher;

	for (size_t i = governor->regions.count; i < attacher_region_count(attacher); i++) {
		enum probing probing =
			attacher_allows(attacher, i) == SITES_ALL ? PROBING_EXACT : PROBING_WAITING;

		if (ARRAY_ADD(&governor->regions, (struct governed_region){.probing = probing}) ||
		    ARRAY_ADD(&governor->estimates.regions,
			      (struct region_estimate){.probing = probing}) ||
		    !ARRAY_PUSH(&governor->counts) || budget_add_region(&governor->budget))
			return -ENOMEM;
	}
	return 0;
}

void work_read_counts(struct governor *governor)
{
	counts_of_regions(governor->options.kernel, governor->counts.items, governor->counts.count);
}

/* The loop does not know of all processes while they come and go. */
static int flush_threads(struct governor *governor)
{
	const struct loop_turn *loop = &governor->loop;
	uint64_t ends = kernel_control(governor->options.kernel)->aggregates_ended;
	int status = 0;

	if (TAKE_OR(governor->measured_ends, ends) != ends)
		governor->last_end_ns = governor->reading.now_ns;
	if (!loop->process_count || loop->process_count > FEW_PROCESSES ||
	    governor->reading.now_ns < governor->last_end_ns + CPUS_SPAN_NS)
		return kernel_iterate(governor->options.kernel, ITERATE_FLUSH, 0);
	for (size_t i = 0; !status && i < loop->process_count; i++)
		status = kernel_iterate(governor->options.kernel, ITERATE_FLUSH, loop->pids[i]);
	return status;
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

static bool has_cpu_times(const struct governor *governor)
{
	return kernel_layout(governor->options.kernel)->of_source[SOURCE_OFF_CPU] != SLOT_NONE &&
	       !(governor->shedding.dropped >> HOOKS_SWITCH & 1);
}

/* A window that lost records becomes a gap. If many did, the others would not be typical. */
static void note_drops(struct governor *governor, struct stretch *stretch)
{
	stretch->is_unmeasured |=
		!stretch->window || ++governor->lost_windows > governor->windows / LOST_ONE_IN;
	stretch->window = 0;
}

/* Ends one stretch and begins the next. */
static int measure(struct governor *governor, struct stretch *stretch)
{
	struct kernel *kernel = governor->options.kernel;
	const volatile struct control *control = kernel_control(kernel);
	bool counts = budget_count_regions(&governor->budget, PROBING_COUNT);
	uint32_t window = control->window;
	struct work_records records = {};
	struct work_totals totals;
	uint64_t now_ns, drops;
	int status;

	control_set_window(kernel, counts ? ++governor->windows ?: ++governor->windows : 0);
	status = flush_threads(governor) ?: work_records_take(kernel, &records);
	now_ns = clock_ns(CLOCK_MONOTONIC);
	totals = control->work;
	drops = control->drops[DROP_WORK];
	*stretch = (struct stretch){
		records.items,
		records.count,
		window,
		.from_ns = TAKE_OR(governor->measured_ns, now_ns),
		.until_ns = now_ns,
		.setup_ns = governor->setup_ns -
			    TAKE_OR(governor->measured_setup_ns, governor->setup_ns),
		.was_prompted = governor->budget.was_prompted,
		.was_cut = governor->budget.was_cut,
		.has_light_markers = kernel_settings(kernel)->light_markers,
		.is_unmeasured = !has_cpu_times(governor),
	};
	if (TAKE_OR(governor->measured_drops, drops) != drops)
		note_drops(governor, stretch);
	count_cpus(governor, &totals, now_ns);
	governor->totals = totals;
	return status;
}

static void begin_stretch(struct governor *governor)
{
	for (size_t i = 0; i < governor->regions.count; i++)
		governor->estimates.regions.items[i].probing =
			governor->budget.regions.items[i].probing;
}

int work_begin(struct governor *governor)
{
	begin_stretch(governor);
	return measure(governor, &(struct stretch){});
}

int work_measure_stretch(struct governor *governor, struct stretch *stretch)
{
	return measure(governor, stretch) ?: sparing_take_records(governor, stretch);
}

int work_add_stretch(struct governor *governor, const struct stretch *stretch)
{
	int status = kernel_control(governor->options.kernel)->paused
			     ? 0
			     : estimates_add(&governor->estimates, stretch);

	begin_stretch(governor);
	return status;
}

int work_end_stretch(struct governor *governor)
{
	struct stretch stretch;

	return work_measure_stretch(governor, &stretch) ?: work_add_stretch(governor, &stretch);
}

static int keep_process(void *estimates, const void *key, const void * /* aggregate */)
{
	estimates_keep(estimates, *(const uint64_t *)key);
	return VISIT_KEEP;
}

int work_forget_ended(struct governor *governor)
{
	int status = 0;

	if (governor->estimates.processes.all.count > FEW_PROCESSES) {
		status = table_scan(governor->options.kernel, TABLE_AGGREGATES, keep_process,
				    &governor->estimates);
		estimates_sweep(&governor->estimates);
	}
	return status;
}
