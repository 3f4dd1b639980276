/* Turns the deltas into a snapshot's rows. */
#include "results/coverage.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/numbers.h"

#include <string.h>
#include <sys/param.h>

enum {
	FEW_REGIONS = 8
};

/* Below this, a time that the probes' cost wipes out is near enough to 0. */
static constexpr uint64_t NEGLIGIBLE_NS = 10 * NS_PER_MS;

struct region_marks {
	bool is_called;
	bool shows_sampling; /* one of its rows would say so, had it been sampled */
};

struct building {
	const struct result_inputs *inputs;
	struct deltas *deltas;
	struct snapshot *snapshot;
	struct process_facts *processes; /* one for each aggregate */
	struct region_marks *marks;	 /* one for each region */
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
	unsigned off_cpu = event_set_layout(inputs->events)->of_source[SOURCE_OFF_CPU];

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
		.elapsed_ns = row->elapsed_ns,
	};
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

static int fill_calls(struct tally *tally, bool was_hot, struct region_row *row)
{
	int status = 0;

	for (int outcome = 0; outcome < OUTCOME_UNMATCHED_END; outcome++)
		row->calls += tally->calls[outcome];
	row->completed = tally->calls[OUTCOME_COMPLETED];
	row->abandoned = tally->calls[OUTCOME_ABANDONED];
	row->open = tally->calls[OUTCOME_OPEN] + tally->calls[OUTCOME_OPEN_INNER];
	/* These were running when the budget detached their exits. */
	row->open += was_hot ? tally->calls[OUTCOME_UNSEEN] : 0;
	row->untimed = tally->calls[OUTCOME_UNTIMED] + (was_hot ? 0 : tally->calls[OUTCOME_UNSEEN]);
	row->unmatched_ends = tally->calls[OUTCOME_UNMATCHED_END];
	row->latency = TAKE_OR(tally->latency, (struct histogram){});
	ARRAY_EACH(caller, &tally->callers)
		status = status
				 ?: region_row_add_caller(
					    row, caller->region ? caller->region->name : nullptr,
					    caller->calls);
	return status;
}

static void take_from_outside(const struct building *building, const struct region_row *row,
			      struct count *outside)
{
	for (size_t i = 0; i < building->snapshot->events.count; i++) {
		struct count self = row->self[i];

		/* An interval's was measured, and takes only how sure it is from the regions. */
		if (building->inputs->request->interval_ns && self.value != COUNT_UNKNOWN)
			self.value = 0;
		figures_take_away(&outside[i], self);
	}
}

static int add_region(const struct building *building, struct process_facts *process,
		      struct tally *tally)
{
	const struct result_inputs *inputs = building->inputs;
	struct snapshot *snapshot = building->snapshot;
	const struct region *region = tally->region;
	bool is_ambiguous = tally->is_sampled && tally->calls[OUTCOME_COMPLETED_INNER];
	struct region_row *row = ARRAY_PUSH(&snapshot->regions);

	/* A window may have opened in mid-recursion, and taken inner calls for outermost ones. */
	if (is_ambiguous) {
		tally->calls[OUTCOME_COMPLETED_INNER] +=
			TAKE_OR(tally->calls[OUTCOME_COMPLETED], 0);
		histogram_free(&tally->latency);
	}
	if (!row || fill_calls(tally, coverage_report(inputs, region)->was_hot, row) ||
	    figures_fill(row, &tally->sums, counting_for(inputs, region)))
		return -ENOMEM;
	row->is_marker = region->is_marker;
	row->name = strdup(region->name);
	row->file = strdup(region->path);
	row->build_id = region->build_id ? strdup(region->build_id) : nullptr;
	if (!row->name || !row->file)
		return -ENOMEM;
	if (is_ambiguous)
		make_unknown(building, row->total);
	row->coverage = coverage_find(inputs, process, tally, row->calls);
	coverage_judge_self(inputs, tally, snapshot->events.count, row);
	take_from_outside(building, row, snapshot->processes.items[process->row].outside);
	/* Goroutines' times are not the threads'. */
	process->hides_calls |= region->is_go;
	return name_task(inputs, process->totals, &row->task)
		       ?: split_keys_name(inputs->keys, tally->key, &row->key);
}

/*
 * A process that was probed late may have made all of its calls before that. An empty row with
 * its coverage says so, for each region if they are few, else for those that anyone has called.
 */
static int add_missed_regions(const struct building *building)
{
	const struct region_table *regions = building->inputs->regions;
	CLEANUP(lookup_free) struct lookup has_row = {};
	int status = 0;

	ARRAY_EACH(tally, &building->deltas->tallies)
		if (!status && building->processes[tally->aggregate].unprobed &&
		    tally_has_calls(tally))
			status = lookup_set(&has_row,
					    (size_t[]){tally->aggregate, tally->region->id},
					    2 * sizeof(size_t), 0);
	for (size_t i = 0; i < building->deltas->aggregates.count; i++) {
		struct process_facts *process = &building->processes[i];

		if (!process->unprobed)
			continue;
		ARRAY_EACH(region, &regions->all)
			if (!status && region->is_planned &&
			    (building->marks[region_index_of(region->id)].is_called ||
			     regions->all.count <= FEW_REGIONS || region->is_copied) &&
			    coverage_ran_unprobed(process, region) &&
			    !lookup_find(&has_row, (size_t[]){i, region->id}, 2 * sizeof(size_t),
					 &(size_t){}))
				status = add_region(building, process,
						    &(struct tally){.region = region});
	}
	return status;
}

/* One that is known to run the file. Else any will do, since those that did may all have ended. */
static struct process_facts *likely_caller(const struct building *building, const struct file *file)
{
	const struct result_inputs *inputs = building->inputs;

	for (size_t i = 0; i < building->deltas->aggregates.count; i++) {
		struct process_facts *process = &building->processes[i];

		if (!process->unprobed &&
		    inputs->maps_file(inputs->context, (pid_t)process->totals->pid, file))
			return process;
	}
	return building->processes;
}

/* Each sampled region needs a row that says so, even if no window saw it. It gets an empty one. */
static int add_unseen_regions(const struct building *building)
{
	int status = 0;

	ARRAY_EACH(region, &building->inputs->regions->all)
		if (!status && building->deltas->aggregates.count && region->is_planned &&
		    !building->marks[region_index_of(region->id)].shows_sampling &&
		    coverage_report(building->inputs, region)->was_hot)
			status = add_region(building, likely_caller(building, region->file),
					    &(struct tally){.region = region, .is_sampled = true});
	return status;
}

/* What is outside all regions is not known where some calls were not observed. */
static void hide_outside(const struct building *building)
{
	bool is_sampled = false;

	ARRAY_EACH(report, &building->inputs->budget->regions)
		is_sampled |= report->has_waited || report->was_hot;
	for (size_t i = 0; i < building->deltas->aggregates.count; i++) {
		const struct process_facts *process = &building->processes[i];
		const struct unprobed_time *unprobed = process->unprobed;

		if (is_sampled || process->hides_calls ||
		    (unprobed && (unprobed->files.count || unprobed->has_copies)))
			make_unknown(building,
				     building->snapshot->processes.items[process->row].outside);
	}
}

int results_add_rows(const struct result_inputs *inputs, struct deltas *deltas,
		     struct snapshot *snapshot)
{
	AUTO_FREE struct process_facts *processes =
		calloc(deltas->aggregates.count + 1, sizeof(*processes));
	AUTO_FREE struct region_marks *marks =
		calloc(inputs->regions->all.count + 1, sizeof(*marks));
	const struct building building = {inputs, deltas, snapshot, processes, marks};
	int status = processes && marks ? 0 : -ENOMEM;

	for (size_t i = 0; !status && i < deltas->aggregates.count; i++)
		status = add_process(&building, &deltas->aggregates.items[i].totals, &processes[i]);
	ARRAY_EACH(tally, &deltas->tallies) {
		struct region_marks *mark;

		if (status || !tally_has_calls(tally))
			continue;
		mark = &marks[region_index_of(tally->region->id)];
		mark->is_called = true;
		mark->shows_sampling |=
			tally->is_sampled ||
			deltas->aggregates.items[tally->aggregate].totals.live_threads;
		status = add_region(&building, &processes[tally->aggregate], tally);
	}
	status = status ?: add_missed_regions(&building);
	/* Once for each snapshot, and not for each batch of processes that have ended. */
	if (!status && deltas->scope != DELTAS_OF_ENDED)
		status = add_unseen_regions(&building);
	if (!status)
		hide_outside(&building);
	return status
		       ?: snapshot_add_loss(snapshot,
					    "calls that outlived the library that they were in",
					    deltas->evicted_calls);
}
