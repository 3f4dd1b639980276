/* Turns the deltas into a snapshot's rows. */
#include "results/estimates.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "results/goroutines.h"
#include "results/hidden_calls.h"
#include "results/slowest.h"
#include "results/unobserved.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* Below this, a time that the probes' cost wipes out is near enough to 0. */
static constexpr uint64_t NEGLIGIBLE_NS = 10 * NS_PER_MS;

/* The stacks end a moment before the run does. */
static constexpr double UNSAMPLED_MOST = 0.01;

struct building {
	const struct result_inputs *inputs;
	struct deltas *deltas;
	struct snapshot *snapshot;
	struct process_facts *processes; /* one for each aggregate */
	struct attributions attributions;
	double *inside; /* for each aggregate and event: what is still to be taken from `outside` */
};

static void make_unknown(const struct building *building, struct count *counts)
{
	for (size_t i = 0; i < building->snapshot->events.count; i++)
		counts[i].value = COUNT_UNKNOWN;
}

static int name_task(const struct result_inputs *inputs, const struct aggregate *totals,
		     struct task_info *task)
{
	const char *path;

	*task = (struct task_info){
		.pid = (pid_t)totals->pid,
		.tid = (pid_t)totals->tid,
		.started_ns = totals->started_ns,
		.comm = strndup(totals->comm, sizeof(totals->comm)),
	};
	if (!task->comm)
		return -ENOMEM;
	if (!request_names_cgroups(inputs->request))
		return 0;
	path = inputs->cgroup_path(inputs->context, totals->cgroup_id);
	task->cgroup = path ? strdup(path) : nullptr;
	return task->cgroup ? 0 : -ENOMEM;
}

/* 0 if it is not known. */
static uint64_t cpu_time_of(const struct result_inputs *inputs, const struct aggregate *totals)
{
	unsigned off_cpu = off_cpu_slot(inputs);

	return off_cpu == SLOT_NONE || has_dropped_hooks(inputs, HOOKS_SWITCH)
		       ? 0
		       : excess(totals->total[SLOT_WALL], totals->total[off_cpu]);
}

static int add_process(const struct building *building, const struct aggregate *totals,
		       struct process_facts *process)
{
	static const struct unprobed_time UNFOLLOWED = {.is_unbounded = true,
							.is_of_all_files = true};
	const struct result_inputs *inputs = building->inputs;
	struct snapshot *snapshot = building->snapshot;
	bool lacks_threads = totals->has_skipped_threads && has_dropped_hooks(inputs, HOOKS_THREAD);
	struct process_row *row = ARRAY_PUSH(&snapshot->processes);
	uint64_t cpu_ns = cpu_time_of(inputs, totals), outside[SLOT_LIMIT];
	struct counting counting = counting_for(inputs, nullptr);

	if (!row)
		return -ENOMEM;
	row->elapsed_ns = excess(totals->live_threads ? inputs->budget->until_ns : totals->ended_ns,
				 MAX(totals->watched_from_ns, inputs->from_ns));
	row->subtracted_ns = totals->total[SLOT_PROBE];
	/* The probes' cost is an estimate. If it exceeds all of the CPU time, it is no guide. */
	if (cpu_ns > NEGLIGIBLE_NS && row->subtracted_ns >= cpu_ns) {
		row->subtracted_ns = cpu_ns;
		counting.missing.sources |= 1U << SOURCE_PROBE;
	}
	*process = (struct process_facts){
		.totals = totals,
		.row = snapshot->processes.count - 1,
		.unprobed = lacks_threads ? &UNFOLLOWED
					  : unprobed_find(inputs->unprobed, (pid_t)totals->pid),
		.work_ns = excess(cpu_ns, row->subtracted_ns),
	};
	ARRAY_EACH(pid, &inputs->budget->exact_pids)
		process->is_exempt |= *pid == totals->pid;
	snapshot->overhead.base_ns += cpu_ns;
	snapshot->overhead.probes_ns += row->subtracted_ns;
	/* A whole run's `outside` is what the regions leave over. An interval has calls in flight.
	 */
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		outside[slot] =
			inputs->request->interval_ns
				? (uint64_t)MAX(
					  (int64_t)(totals->total[slot] - totals->inside[slot]), 0)
				: totals->total[slot];
	row->total = event_counts(counting, totals->total);
	row->outside = event_counts(counting, outside);
	if (!row->total || !row->outside)
		return -ENOMEM;
	if (lacks_threads) {
		make_unknown(building, row->total);
		make_unknown(building, row->outside);
	}
	return name_task(inputs, totals, &row->task);
}

/* A window holds only some regions, so the stacks know better who encloses a sampled call. */
static int add_callers(const struct attribution *attribution, const struct tally *tally,
		       struct region_row *row)
{
	double all_ns = 0, ns = 0;
	uint64_t given = 0;
	int status = 0;

	ARRAY_EACH(caller, &attribution->callers)
		all_ns += caller->ns;
	ARRAY_EACH(caller, &tally->callers)
		if (!status && !(caller->is_sampled && all_ns > 0))
			status = region_row_add_caller(
				row, caller->region ? caller->region->name : nullptr,
				caller->calls);
	ARRAY_EACH(caller, &attribution->callers) {
		uint64_t due;

		ns += caller->ns;
		due = all_ns > 0 ? (uint64_t)round((double)tally->sampled.calls * ns / all_ns) : 0;
		if (!status && (due > given || (!row->calls && caller->ns > all_ns / 2)))
			status = region_row_add_caller(
				row, caller->region ? caller->region->name : nullptr, due - given);
		given = due;
	}
	return status;
}

static int fill_calls(const struct tally *tally, bool was_hot, struct region_row *row)
{
	for (int outcome = 0; outcome < OUTCOME_UNMATCHED_END; outcome++)
		row->calls += tally->calls[outcome];
	row->completed = tally->calls[OUTCOME_COMPLETED];
	row->abandoned = tally->calls[OUTCOME_ABANDONED];
	/* These were running when the budget detached their exits. */
	row->outlasted = was_hot ? tally->calls[OUTCOME_UNSEEN] : 0;
	row->open = tally->calls[OUTCOME_OPEN] + tally->calls[OUTCOME_OPEN_INNER] + row->outlasted;
	row->untimed =
		tally->calls[OUTCOME_UNTIMED] + tally->calls[OUTCOME_UNSEEN] - row->outlasted;
	row->unmatched_ends = tally->calls[OUTCOME_UNMATCHED_END];
	if (tally->sampled.is_recursive) {
		row->completed = 0;
		return 0;
	}
	return histogram_merge(&row->latency, &tally->latency)
		       ?: histogram_merge(&row->latency, &tally->sampled.latency);
}

/* Calls that were counted and not timed are missing from the totals. */
static void allow_for_untimed(struct count *count, const struct tally *tally)
{
	double untimed = (double)tally->calls[OUTCOME_UNTIMED],
	       timed = (double)tally->calls[OUTCOME_COMPLETED];

	if (!untimed || count->value == COUNT_UNKNOWN)
		return;
	if (!timed)
		count->value = COUNT_UNKNOWN;
	else if (untimed > MISSED_MOST * (timed + untimed))
		count->at_least = true;
	else
		count->bias += (float)(2 * (double)count->value * untimed / timed);
}

static void settle_observed(const struct building *building, const struct tally *tally,
			    struct region_row *row)
{
	bool lost_outermost =
		row->abandoned || tally->calls[OUTCOME_UNSEEN] || tally->calls[OUTCOME_UNTIMED];
	size_t event_count = building->snapshot->events.count;

	if (tally->sampled.is_recursive || !tally->region->is_planned)
		make_unknown(building, row->total);
	if (!tally->region->is_planned)
		make_unknown(building, row->self);
	/* In an interval, inner calls may have ended and their outermost one not yet. */
	if (!lost_outermost && !building->inputs->request->interval_ns)
		figures_cap_self(row, event_count);
	for (size_t i = 0; i < event_count; i++) {
		/* Inner calls that completed keep what they used. */
		if (lost_outermost && row->self[i].value != COUNT_UNKNOWN)
			row->total[i].value = MAX(row->total[i].value, row->self[i].value);
		allow_for_untimed(&row->total[i], tally);
		allow_for_untimed(&row->self[i], tally);
	}
}

static void take_from_outside(const struct building *building, size_t aggregate,
			      const struct region_row *row)
{
	size_t event_count = building->snapshot->events.count;
	struct count *outside =
		building->snapshot->processes.items[building->processes[aggregate].row].outside;

	for (size_t i = 0; i < event_count; i++) {
		struct count self = row->estimated.self ? row->estimated.self[i] : row->self[i];
		/* An interval's was measured, and is already without what the probes saw. */
		uint64_t taken = building->inputs->request->interval_ns &&
						 row->self[i].value != COUNT_UNKNOWN
					 ? row->self[i].value
					 : 0;

		if (self.value == COUNT_UNKNOWN || (self.at_least && row->estimated.self))
			outside[i].value = COUNT_UNKNOWN;
		building->inside[aggregate * event_count + i] += (double)self.value - (double)taken;
		outside[i].share = MIN(outside[i].share, self.share);
		outside[i].noise = hypotf(outside[i].noise, self.noise);
		outside[i].bias += row->estimated.self ? self.bias : 0;
	}
}

/* `estimation` is NULL for an exact row. */
static int add_region(const struct building *building, const struct attribution *attribution,
		      const struct estimation *estimation, const struct tally *tally)
{
	const struct result_inputs *inputs = building->inputs;
	struct process_facts *process = &building->processes[tally->aggregate];
	const struct region *region = tally->region;
	struct region_row *row = ARRAY_PUSH(&building->snapshot->regions);

	if (!row || fill_calls(tally, coverage_report(inputs, region)->was_hot, row) ||
	    add_callers(attribution, tally, row) ||
	    figures_fill(row, &tally->sums, counting_for(inputs, region)))
		return -ENOMEM;
	row->is_marker = region->is_marker;
	if (region->is_of_runtime &&
	    optional_copy(&row->prefix,
			  REGION_KINDS[inputs->request->regions.items[region->spec].kind].prefix))
		return -ENOMEM;
	row->name = strdup(region->name);
	row->file = strdup(region->path);
	row->build_id = region->build_id ? strdup(region->build_id) : nullptr;
	if (!row->name || !row->file ||
	    (estimation &&
	     (estimation_fill(estimation, tally, row) ||
	      goroutines_fill(estimation, tally, row, building->snapshot->events.count))))
		return -ENOMEM;
	if (tally->takes_rest || attribution->tallies.count == 1) {
		row->long_waits = attribution->long_waits;
		row->longest_wait_ns = attribution->longest_wait_ns;
	}
	settle_observed(building, tally, row);
	take_from_outside(building, tally->aggregate, row);
	process->has_goroutines |= region->is_go;
	return name_task(inputs, process->totals, &row->task)
		       ?: split_keys_name(inputs->keys, tally->key, &row->key);
}

static int add_regions(const struct building *building)
{
	int status = 0;

	ARRAY_EACH(attribution, &building->attributions.all)
		estimation_charge_callers(&building->attributions, attribution);
	ARRAY_EACH(attribution, &building->attributions.all) {
		struct estimation estimation;
		bool is_estimated =
			attribution->tallies.count &&
			estimation_begin(&building->attributions, attribution, &estimation);

		status = status
				 ?: slowest_keep_waits(
					    building->inputs, attribution->region,
					    building->processes[attribution->aggregate].totals,
					    &attribution->longest);
		ARRAY_EACH(tally, &attribution->tallies)
			if (!status && (tally_has_row(*tally) ||
					(is_estimated && estimation_has_rest(&estimation, *tally))))
				status = add_region(building, attribution,
						    is_estimated ? &estimation : nullptr, *tally);
	}
	return status;
}

static int finish_outside(const struct building *building, size_t aggregate)
{
	const struct process_facts *process = &building->processes[aggregate];
	struct process_row *row = &building->snapshot->processes.items[process->row];
	const struct attributions *attributions = &building->attributions;
	size_t event_count = building->snapshot->events.count;
	bool ran_unprobed = process->unprobed &&
			    (process->unprobed->files.count || process->unprobed->has_copies);

	for (size_t i = 0; i < event_count; i++)
		if (row->outside[i].value != COUNT_UNKNOWN)
			row->outside[i].value = (uint64_t)fmax(
				(double)row->outside[i].value -
					building->inside[aggregate * event_count + i],
				0);
	if (ran_unprobed && coverage_without_stacks(building->inputs, process) > UNSAMPLED_MOST) {
		make_unknown(building, row->outside);
	} else if (ran_unprobed && scaling_is_pooled(&attributions->scalings, aggregate)) {
		/* One sample may stand for more than all of so short a process. */
		free(row->outside);
		row->outside = estimation_of_outside(attributions, aggregate);
	}
	if (!row->outside)
		return -ENOMEM;
	return process->has_goroutines
		       ? goroutines_hide_waits(building->inputs, row->outside, event_count)
		       : 0;
}

int results_add_rows(const struct result_inputs *inputs, struct deltas *deltas,
		     struct snapshot *snapshot)
{
	size_t count = deltas->aggregates.count;
	AUTO_FREE struct process_facts *processes = calloc(count + 1, sizeof(*processes));
	AUTO_FREE double *inside = calloc(count * snapshot->events.count + 1, sizeof(*inside));
	struct building building = {
		inputs, deltas, snapshot, processes, {inputs, deltas, .processes = processes},
		inside};
	int status = processes && inside ? 0 : -ENOMEM;

	for (size_t i = 0; !status && i < count; i++)
		status = add_process(&building, &deltas->aggregates.items[i].totals, &processes[i]);
	status = status ?: unobserved_add_tallies(inputs, processes, deltas) ?: attributions_find(&building.attributions) ?: hidden_calls_find(&building.attributions) ?: add_regions(&building);
	for (size_t i = 0; !status && i < count; i++)
		status = finish_outside(&building, i);
	attributions_free(&building.attributions);
	return status
		       ?: snapshot_add_loss(snapshot,
					    "calls that outlived the library that they were in",
					    deltas->evicted_calls);
}
