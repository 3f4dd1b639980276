/* One step of the budget: reads the costs, and moves the probes and the gates. */
#include "governor/internal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/thread.h"
#include "kernel/counts.h"
#include "kernel/uprobes.h"

#include <sys/param.h>

uint64_t steps_thread_ns(const struct governor *governor)
{
	return governor->has_thread ? thread_cpu_ns(governor->thread) : 0;
}

/* The loop says at each turn how much of the other threads' CPU time the budget pays for. */
static uint64_t tool_ns(const struct governor *governor)
{
	return steps_thread_ns(governor) + governor->loop.other_ns + governor->stalls_ns;
}

void steps_take_reading(struct governor *governor)
{
	struct budget_reading *reading = &governor->reading;

	work_read_counts(governor);
	for (size_t i = 0; i < governor->regions.count; i++) {
		const struct governed_region *governed = &governor->regions.items[i];
		struct budget_region *region = &governor->budget.regions.items[i];
		const struct region_counts *counts = &governor->counts.items[i];

		region->is_hidden = attacher_is_hidden(governor->options.attacher, i);
		region->totals = (struct region_totals){
			counts->spent_ns + (uint64_t)governed->setup_ns,
			(uint64_t)governed->potential_setup_ns, counts->begun + counts->counted};
		region->in_flight = calls_in_flight(governor, i);
	}
	reading->spared_ns = counts_of_spared(governor->options.kernel);
	reading->now_ns = clock_ns(CLOCK_MONOTONIC);
	reading->tool_ns = MAX(tool_ns(governor), reading->tool_ns);
	reading->follow_ns =
		governor->loop.following_ns + governor->loop.polling_ns + governor->task_ns;
	reading->hooks_ns = hooks_read_usage(governor);
	reading->is_backed_up =
		governor->is_reporting || uprobes_are_backed_up(governor->options.kernel);
}

/*
 * While the kernel writes or removes a breakpoint, it holds the process's mmap lock, and each of
 * its threads may have to wait. The tool's CPU time stands for one of them; this charges the
 * others.
 */
static int apply_and_charge_stalls(struct governor *governor)
{
	double threads = governor->reading.cpus / (double)MAX(governor->loop.process_count, 1);
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int status = attacher_apply(governor->options.attacher);

	/* Twice, since other threads remove the probes, in about the time that attaching takes. */
	governor->stalls_ns += (uint64_t)(2 * MAX(threads - 1, 0) *
					  (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns));
	return status;
}

/* Attaches the sites that the budget wants attached, or else detaches the others. */
static int move_probes(struct governor *governor, bool attaches)
{
	struct attacher *attacher = governor->options.attacher;
	bool moved = false;

	for (size_t i = 0; i < governor->regions.count; i++) {
		enum site_set wanted = budget_sites_of(&governor->budget.regions.items[i]),
			      allowed = attacher_allows(attacher, i);

		if (attaches ? wanted <= allowed : wanted >= allowed)
			continue;
		if (!attaches && !moved)
			work_read_counts(governor);
		moved = true;
		attacher_allow(attacher, i, wanted);
		if (!attaches)
			governor->regions.items[i].voided += calls_in_flight(governor, i);
	}
	return moved ? apply_and_charge_stalls(governor) : 0;
}

/* Opens the gates of the regions that the budget wants observed, or else closes the others. */
static void set_gates(struct governor *governor, bool opens)
{
	for (size_t i = 0; i < governor->regions.count; i++) {
		enum probing probing = governor->budget.regions.items[i].probing;

		if (probing == governor->regions.items[i].probing ||
		    (probing == PROBING_EXACT || probing_is_window(probing)) != opens)
			continue;
		attacher_set_gate(governor->options.attacher, i, probing);
		governor->regions.items[i].probing = probing;
	}
}

static int tell_task(struct governor *governor)
{
	const struct governed_task *task = &governor->options.task;
	bool is_sampling = false;

	for (size_t i = 0; i < governor->regions.count; i++)
		is_sampling |= governor->budget.regions.items[i].probing != PROBING_EXACT &&
			       !governor->budget.regions.items[i].is_hidden &&
			       attacher_has_probes(governor->options.attacher, i);
	if (is_sampling == TAKE_OR(governor->is_sampling, is_sampling) || !task->set_sampling)
		return 0;
	/* The task may flush the threads. */
	control_record_work(governor->options.kernel, true);
	return task->set_sampling(task->context, is_sampling);
}

/*
 * A window's work is measured at both ends with its gates open, so its calls match its work. If a
 * gate moves, `ended` gets the stretch that ends.
 */
static int move_gates(struct governor *governor, bool begins_sampling, struct stretch *ended)
{
	bool moved = false;
	int status = 0;

	for (size_t i = 0; i < governor->regions.count; i++)
		moved |= governor->budget.regions.items[i].probing !=
			 governor->regions.items[i].probing;
	if (moved) {
		control_record_work(governor->options.kernel, true);
		set_gates(governor, true);
		status = work_measure_stretch(governor, ended);
		if (!status && begins_sampling)
			status = sparing_choose(governor);
		set_gates(governor, false);
	}
	control_record_work(governor->options.kernel,
			    governor->is_sampling || governor->sparing.processes.count ||
				    budget_count_regions(&governor->budget, PROBING_WAITING));
	return status;
}

static int add_if_ended(struct governor *governor, const struct stretch *stretch)
{
	return stretch->until_ns ? work_add_stretch(governor, stretch) : 0;
}

/* An idle target needs no look at how many CPUs it uses, or at whether a storm is over. */
static bool is_measurement_due(const struct governor *governor, bool had_surge)
{
	/* The next stretch is to show which processes are behind a surge. */
	if (governor->budget.surge_ns && !had_surge && governor->loop.process_count > 1)
		return true;
	return !governor->budget.windows.is_open &&
	       (governor->is_sampling || budget_is_tight(&governor->budget) ||
		governor->shedding.dropped & governor->shedding.restorable) &&
	       governor->reading.now_ns >= governor->measured_ns + 2 * CPUS_SPAN_NS;
}

void steps_hurry(const struct governor *governor, bool hurries)
{
	if (pthread_equal(pthread_self(), governor->thread))
		thread_set_real_time(hurries);
}

int steps_take(struct governor *governor)
{
	struct budget *budget = &governor->budget;
	bool had_window = budget->windows.is_open, had_surge = budget->surge_ns;
	bool was_sampling = governor->is_sampling, was_pressed = budget->is_pressed;
	struct stretch ended = {};
	int status = work_add_new_regions(governor);

	if (status)
		return status;
	steps_take_reading(governor);
	budget_step(budget, &governor->reading);
	steps_hurry(governor,
		    had_window || was_pressed || budget->windows.is_open || budget->is_pressed);
	status = tell_task(governor) ?: move_probes(governor, true) ?: move_gates(governor, !was_sampling && governor->is_sampling, &ended) ?: move_probes(governor, false);
	if (!had_window && budget->windows.is_open) {
		steps_take_reading(governor);
		budget_window_opened(budget, &governor->reading);
	}
	steps_hurry(governor, budget->is_pressed);
	/* This can take long. By now hot probes are out, or their window's time is running. */
	status = status ?: add_if_ended(governor, &ended);
	if (!status && sparing_is_review_due(governor))
		status = work_end_stretch(governor) ?: sparing_evict_busy(governor);
	else if (!status && is_measurement_due(governor, had_surge))
		status = work_end_stretch(governor);
	status = status ?: hooks_review(governor);
	control_set_alarm(governor->options.kernel, budget->alarm_ns);
	return status;
}

int steps_suspend(struct governor *governor)
{
	int status = work_add_new_regions(governor), moved;
	struct stretch ended = {};

	budget_suspend(&governor->budget);
	moved = move_gates(governor, false, &ended) ?: sparing_end(governor);
	return move_probes(governor, false) ?: moved ?: status ?: add_if_ended(governor, &ended);
}
