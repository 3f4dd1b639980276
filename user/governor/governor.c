#include "governor/governor.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "costs/light.h"
#include "kernel/counts.h"
#include "kernel/uprobes.h"

#include <sys/param.h>

static constexpr uint64_t CPUS_SPAN_NS = 250 * NS_PER_MS;
/* A share of what the hooks that must stay cost. */
static constexpr double WORTH_DROPPING = 0.25;
/* New threads are followed again when that would take less than this share of the budget. */
static constexpr double FOR_THREADS = 0.4;

static bool is_on(const struct governor *governor)
{
	return governor->request->budget > 0;
}

static int add_new_regions(struct governor *governor)
{
	const struct binaries *binaries = governor->placement->binaries;

	for (size_t i = governor->regions.count; i < binaries->regions.count; i++) {
		bool is_attached = binaries->regions.items[i].is_attached;

		if (ARRAY_ADD(&governor->regions,
			      (struct governed_region){.probing = is_attached ? PROBING_EXACT
									: PROBING_WAITING}) ||
		    !ARRAY_PUSH(&governor->counts) || budget_add_region(&governor->budget))
			return -ENOMEM;
		if (!is_attached)
			kernel_gates(governor->kernel)[i].closed = true;
	}
	return governor_settle(governor);
}

static void read_counts(struct governor *governor)
{
	counts_of_regions(governor->kernel, governor->counts.items, governor->counts.count);
}

static uint64_t in_flight(const struct governor *governor, size_t index)
{
	const struct region_counts *counts = &governor->counts.items[index];

	return excess(counts->begun, counts->ended + governor->regions.items[index].cut);
}

static const struct budget_reading *take_reading(struct governor *governor)
{
	double hooks_ns[HOOK_GROUP_COUNT];

	charges_of_hooks(&governor->charges, hooks_ns);
	read_counts(governor);
	for (size_t i = 0; i < governor->regions.count; i++) {
		struct setup_charge *setup = &governor->charges.regions.items[i];
		struct budget_region *region = &governor->budget.regions.items[i];

		region->spent_ns =
			(uint64_t)(COLD_FACTOR * (double)governor->counts.items[i].spent_ns +
				   setup->paid_ns);
		setup->was_hit = governor->counts.items[i].spent_ns;
		region->setup_ns = (uint64_t)setup->potential_ns;
		region->in_flight = in_flight(governor, i);
	}
	governor->reading.now_ns = clock_ns(CLOCK_MONOTONIC);
	governor->reading.tool_ns =
		MAX(excess(clock_ns(CLOCK_PROCESS_CPUTIME_ID) + governor->stalls_ns,
			   governor->excused_ns + governor->reading.follow_ns),
		    governor->reading.tool_ns);
	governor->reading.hooks_ns = 0;
	for (int group = 0; group < HOOK_GROUP_COUNT; group++)
		governor->reading.hooks_ns += (uint64_t)hooks_ns[group];
	governor->reading.is_backed_up = uprobes_are_backed_up(governor->kernel);
	return &governor->reading;
}

/* Takes each region's calls since the last time. Returns their sum. */
static double take_calls(struct governor *governor)
{
	double all = 0;

	read_counts(governor);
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

/* The work since the last time, and with it each region's calls. */
static int measure_work(struct governor *governor, struct work *work)
{
	const struct binaries *binaries = governor->placement->binaries;
	int status = workload_flush(governor->placement);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), span_ns = now_ns - governor->cpus_from_ns;
	struct work_totals now = kernel_control(governor->kernel)->work;

	*work = workload_between(binaries, &governor->totals, &now, take_calls(governor),
				 governor->charges.setup_ns - governor->measured_setup_ns,
				 now_ns - governor->measured_ns);
	governor->measured_ns = now_ns;
	governor->measured_setup_ns = governor->charges.setup_ns;
	governor->cpus_used_ns += (double)(int64_t)(now.all_cpu_ns - governor->totals.all_cpu_ns);
	governor->totals = now;
	if (span_ns >= CPUS_SPAN_NS) {
		governor->reading.cpus = MAX(governor->cpus_used_ns / (double)span_ns, 1);
		governor->cpus_from_ns = now_ns;
		governor->cpus_used_ns = 0;
	}
	return status;
}

int governor_end_stretch(struct governor *governor)
{
	struct work work;
	int status;

	if (!is_on(governor))
		return 0;
	status = add_new_regions(governor) ?: measure_work(governor, &work);
	if (status)
		return status;
	ARRAY_EACH(region, &governor->regions) {
		region->stretch.work = work;
		sampling_add(&region->sampling, region->probing, &region->stretch);
		if (!region->sampling.was_hot)
			region->exact_until_ns = governor->measured_ns;
	}
	return 0;
}

/*
 * While the kernel writes or removes a breakpoint, it holds the process's mmap lock, and each of
 * its threads may have to wait. The tool's CPU time stands for one of them; this charges the
 * others.
 */
static int apply_and_charge_stalls(struct governor *governor)
{
	double threads =
		governor->reading.cpus / (double)MAX(governor->placement->processes.count, 1);
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int status = placement_apply(governor->placement);

	/* Twice, since other threads remove the probes, in about the time that attaching takes. */
	governor->stalls_ns += (uint64_t)(2 * MAX(threads - 1, 0) *
					  (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns));
	return status;
}

/* Puts in the sites of the regions that the budget wants in, or takes out the others. */
static int move_probes(struct governor *governor, bool in)
{
	bool moved = false;

	for (size_t i = 0; i < governor->regions.count; i++) {
		struct region *region = &governor->placement->binaries->regions.items[i];

		if (region->is_attached == in ||
		    probing_is_attached(governor->budget.regions.items[i].probing) != in)
			continue;
		region->is_attached = in;
		if (!in && !moved)
			read_counts(governor);
		moved = true;
		if (!in) {
			uint64_t cut = in_flight(governor, i);

			kernel_gates(governor->kernel)[i].epoch++;
			governor->regions.items[i].cut += cut;
			governor->regions.items[i].sampling.cut_calls += (double)cut;
		}
	}
	return moved ? apply_and_charge_stalls(governor) : 0;
}

/* Opens the gates of the regions that the budget wants seen, or closes the others. */
static void set_gates(struct governor *governor, bool open)
{
	for (size_t i = 0; i < governor->regions.count; i++) {
		enum probing probing = governor->budget.regions.items[i].probing;
		volatile struct gate *gate = &kernel_gates(governor->kernel)[i];

		if (probing_accepts(probing) != open ||
		    governor->placement->binaries->regions.items[i].is_rejected)
			continue;
		if (open)
			gate->is_sampled = probing == PROBING_WINDOW;
		gate->closed = !open;
	}
}

/* A window's work is measured at both ends with its gates open, so its calls match its work. */
static int move_gates(struct governor *governor)
{
	volatile struct control *control = kernel_control(governor->kernel);
	bool moved = false, is_dark = false;
	int status = 0;

	for (size_t i = 0; i < governor->regions.count; i++) {
		enum probing wanted = governor->budget.regions.items[i].probing,
			     was = governor->regions.items[i].probing;
		const struct region *region = &governor->placement->binaries->regions.items[i];

		moved |= wanted != was && (probing_accepts(wanted) || probing_accepts(was));
		is_dark |= !probing_accepts(wanted) && region->is_planned;
	}
	if (is_dark)
		control->sampling_generation |= 1;
	if (moved) {
		set_gates(governor, true);
		status = control->paused ? 0 : governor_end_stretch(governor);
		set_gates(governor, false);
	}
	if (!is_dark)
		control->sampling_generation += control->sampling_generation & 1;
	for (size_t i = 0; i < governor->regions.count; i++)
		governor->regions.items[i].probing = governor->budget.regions.items[i].probing;
	return status;
}

/* Of those that can go, and are worth it. Else HOOKS_LIFETIME, which nothing can do without. */
static enum hook_group costliest_hooks(struct governor *governor)
{
	enum hook_group costliest = HOOKS_LIFETIME;
	double costs_ns[HOOK_GROUP_COUNT];

	charges_of_hooks(&governor->charges, costs_ns);
	costs_ns[HOOKS_LIFETIME] *= WORTH_DROPPING;
	for (enum hook_group group = 0; group < HOOKS_LIFETIME; group++)
		if (!governor->dropped[group] && costs_ns[group] > costs_ns[costliest])
			costliest = group;
	return costliest;
}

static int drop_costliest_hooks(struct governor *governor)
{
	static const char REASON[] =
		"dropped, because counting it cost more than the overhead budget";
	static const enum source FAULT_SOURCES[] = {SOURCE_USER_TRAPS, SOURCE_KERNEL_TRAPS,
						    SOURCE_FAULT_TIME};
	struct event_set *events = governor->request->events;
	enum hook_group group = costliest_hooks(governor);
	int status = 0;

	if (group == HOOKS_LIFETIME)
		return 0;
	governor->dropped[group] = true;
	if (group == HOOKS_THREAD) {
		kernel_control(governor->kernel)->skips_threads = governor->has_skipped_threads =
			true;
		governor->threads_reviewed_ns = clock_ns(CLOCK_MONOTONIC);
		return 0;
	}
	kernel_drop_hooks(governor->kernel, group);
	if (governor->request->markers == MARKERS_LIGHT)
		status = light_drop_events(events, governor->dropped);
	for (size_t i = 0; group == HOOKS_FAULT && i < LENGTH(FAULT_SOURCES); i++)
		status = status ?: event_set_drop_source(events, FAULT_SOURCES[i], REASON);
	for (unsigned i = 0; group == HOOKS_SWITCH && i < event_set_layout(events)->counter_count;
	     i++)
		status = status ?: event_set_drop_counter(events, i, REASON);
	return status
		       ?: group == HOOKS_SWITCH
			  ? event_set_drop_source(events, SOURCE_OFF_CPU, REASON)
			  : 0;
}

static int step(struct governor *governor)
{
	struct budget *budget = &governor->budget;
	volatile struct control *control;
	bool had_window = budget->window_until_ns;
	int status = add_new_regions(governor);

	if (status)
		return status;
	budget_step(budget, take_reading(governor));
	status = move_probes(governor, true) ?: move_gates(governor) ?: move_probes(governor, false);
	if (!had_window && budget->window_until_ns)
		budget_window_opened(budget, take_reading(governor));
	/* An idle target needs no look at how many CPUs it uses. */
	if (!status && !budget->window_until_ns && budget_is_tight(budget) &&
	    governor->reading.now_ns - governor->measured_ns >= 2 * CPUS_SPAN_NS)
		status = governor_end_stretch(governor);
	if (!status && TAKE_OR(budget->hooks_too_expensive, false))
		status = drop_costliest_hooks(governor);
	control = kernel_control(governor->kernel);
	do
		control->alarm_ns =
			control->spent_ns + (uint64_t)((double)budget->alarm_ns / COLD_FACTOR) + 1;
	while (control->spent_ns >= control->alarm_ns);
	return status;
}

int governor_step(struct governor *governor)
{
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int status = is_on(governor) ? step(governor) : 0;

	governor->steps_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
	return status;
}

int governor_settle(struct governor *governor)
{
	double before_ns = governor->charges.setup_ns;
	int status = charges_settle(&governor->charges);

	/* This brings the alarm nearer, as hits do. */
	__atomic_fetch_add(&kernel_control(governor->kernel)->spent_ns,
			   (uint64_t)((governor->charges.setup_ns - before_ns) / COLD_FACTOR),
			   __ATOMIC_RELAXED);
	return status;
}

void governor_charge_following(struct governor *governor, uint64_t events)
{
	uint64_t until_ns =
		clock_ns(CLOCK_THREAD_CPUTIME_ID) - governor->steps_ns - governor->excused_ns;
	uint64_t cost_ns = events ? excess(until_ns, governor->followed_ns) : 0;

	governor->followed_ns = until_ns;
	if (!is_on(governor))
		return;
	governor->reading.follow_ns += cost_ns;
	batching_step(&governor->batching, clock_ns(CLOCK_MONOTONIC), (double)events,
		      COLD_FACTOR * (double)cost_ns,
		      governor->budget.share * governor->reading.cpus);
	kernel_control(governor->kernel)->batches_events = governor->batching.is_on;
}

void governor_review_threads(struct governor *governor)
{
	volatile struct control *control = kernel_control(governor->kernel);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), skipped = control->drops[DROP_SKIPPED_THREAD];
	double cost_ns = (double)(skipped - governor->skipped_threads) *
			 charges_of_thread(&governor->charges);
	double elapsed_ns = (double)(now_ns - governor->threads_reviewed_ns);

	if (elapsed_ns < (double)CPUS_SPAN_NS)
		return;
	control->skips_threads = governor->dropped[HOOKS_THREAD] =
		cost_ns >
		FOR_THREADS * governor->budget.share * governor->reading.cpus * elapsed_ns;
	governor->skipped_threads = skipped;
	governor->threads_reviewed_ns = now_ns;
}

int governor_start(struct governor *governor)
{
	struct work before;

	governor->charges.placement = governor->placement;
	charges_start(&governor->charges);
	governor->followed_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	take_reading(governor);
	governor->reported = (struct overhead){.hooks_ns = governor->reading.hooks_ns,
					       .tool_ns = governor->reading.tool_ns};
	if (!is_on(governor))
		return 0;
	governor->reading.cpus = 1;
	governor->cpus_from_ns = clock_ns(CLOCK_MONOTONIC);
	budget_start(&governor->budget,
		     governor->request->budget *
			     (governor->request->profile ? 1 - PROFILE_BUDGET_SHARE : 1),
		     uprobes_batch_limit(governor->kernel) == 1, governor->cpus_from_ns,
		     &governor->reading);
	return governor_step(governor) ?: measure_work(governor, &before);
}

static uint64_t step_ns(const struct governor *governor)
{
	return governor->regions.count < governor->placement->binaries->regions.count
		       ? 0
		       : governor->budget.wake_ns;
}

uint64_t governor_wake_ns(const struct governor *governor)
{
	if (!is_on(governor))
		return UINT64_MAX;
	return MIN(step_ns(governor),
		   governor->batching.is_on ? governor->batching.wake_ns : UINT64_MAX);
}

bool governor_is_due(const struct governor *governor)
{
	return is_on(governor) && (clock_ns(CLOCK_MONOTONIC) >= step_ns(governor) ||
				   kernel_control(governor->kernel)->spent_ns >=
					   kernel_control(governor->kernel)->alarm_ns);
}

bool governor_is_pressed(const struct governor *governor)
{
	return is_on(governor) && governor->budget.is_pressed;
}

int governor_suspend(struct governor *governor)
{
	int status;

	if (!is_on(governor))
		return 0;
	status = add_new_regions(governor);
	budget_suspend(&governor->budget);
	status = status ?: move_gates(governor) ?: move_probes(governor, false);
	scope_await_dropped(governor->kernel);
	return status;
}

int governor_describe(struct governor *governor, struct snapshot *snapshot)
{
	const struct budget_reading *reading = take_reading(governor);
	uint64_t setup_ns = (uint64_t)governor->charges.setup_ns;
	uint64_t cut = 0, tool_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	int status = 0;

	snapshot->overhead.budget = governor->request->budget;
	snapshot->overhead.probes_ns += setup_ns - governor->reported.probes_ns;
	snapshot->overhead.hooks_ns = reading->hooks_ns - governor->reported.hooks_ns;
	snapshot->overhead.tool_ns = tool_ns - governor->reported.tool_ns;
	governor->reported = (struct overhead){
		.probes_ns = setup_ns, .hooks_ns = reading->hooks_ns, .tool_ns = tool_ns};
	ARRAY_EACH(region, &governor->regions) {
		cut += (uint64_t)region->sampling.cut_calls;
		sampling_restart(&region->sampling);
	}
	for (int group = 0; !status && group < HOOKS_THREAD; group++)
		if (governor->dropped[group])
			status = snapshot_add_note(
				snapshot,
				"Counting %s alone cost more than the overhead budget, so the "
				"events that need it were dropped. A larger --overhead keeps them.",
				group == HOOKS_SWITCH ? "context switches" : "page-fault traps");
	if (!status && governor->has_skipped_threads)
		status = snapshot_add_note(
			snapshot,
			"Following every new thread cost more than the overhead budget, so the totals of processes that started many are unknown, and their calls are lower bounds. A larger --overhead keeps them.");
	governor->has_skipped_threads = governor->dropped[HOOKS_THREAD];
	return status ?: snapshot_add_loss(snapshot, "calls that outlasted a sampling window", cut);
}

void governor_close(struct governor *governor)
{
	charges_close(&governor->charges);
	budget_free(&governor->budget);
	ARRAY_FREE(&governor->regions);
	ARRAY_FREE(&governor->counts);
}
