/* Turns a harvest into a snapshot's rows. */
#include "results/coverage.h"

#include "base/cleanup.h"
#include "base/numbers.h"

#include <string.h>
#include <sys/param.h>

/* A call that is shorter than this share of its probes' cost drowns in that cost's error. */
static constexpr double RESOLUTION = 0.75;
enum {
	FEW_REGIONS = 8
};

static int name_aggregate(struct collector *collector, const struct aggregate *totals,
		      struct task_info *aggregate)
{
	const char *path;

	*aggregate = (struct task_info){
		.pid = (pid_t)totals->pid,
		.tid = (pid_t)totals->tid,
		.started_ns = totals->started_ns,
		.comm = strndup(totals->comm, sizeof(totals->comm)),
	};
	if (!aggregate->comm)
		return -ENOMEM;
	if (!names_cgroups(collector->request))
		return 0;
	path = cgroup_names_find(&collector->cgroups, totals->cgroup_id);
	aggregate->cgroup = path ? strdup(path) : nullptr;
	return aggregate->cgroup ? 0 : -ENOMEM;
}

static int add_process(struct collector *collector, struct subject *subject)
{
	static const struct gap UNFOLLOWED = {.is_unbounded = true, .is_of_all_files = true};
	const struct aggregate *totals = subject->totals;
	bool lacks_threads =
		totals->has_skipped_threads && collector->governor->has_skipped_threads;
	unsigned off_cpu = kernel_layout(collector->kernel)->of_source[SOURCE_OFF_CPU];
	uint64_t cpu_ns = off_cpu == SLOT_NONE || collector->governor->dropped[HOOKS_SWITCH]
				  ? 0
				  : excess(totals->total[SLOT_WALL], totals->total[off_cpu]);
	struct process_row *row = ARRAY_PUSH(&collector->snapshot.processes);
	uint64_t outside[SLOT_LIMIT];

	if (!row)
		return -ENOMEM;
	subject->row = collector->snapshot.processes.count - 1;
	subject->gap = lacks_threads ? &UNFOLLOWED
				     : placement_gap(collector->placement, (pid_t)totals->pid);
	subject->work_ns = excess(cpu_ns, totals->total[SLOT_PROBE]);
	subject->elapsed_ns = row->elapsed_ns =
		excess(totals->live_threads ? collector->until_ns : totals->ended_ns,
		       MAX(totals->watched_from_ns, collector->from_ns));
	row->subtracted_ns = totals->total[SLOT_PROBE];
	collector->snapshot.overhead.base_ns += cpu_ns;
	collector->snapshot.overhead.probes_ns += totals->total[SLOT_PROBE];
	/* A whole run's `outside` is what the regions leave over. An interval has calls in flight.
	 */
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		outside[slot] =
			collector->request->interval_ns
				? (uint64_t)MAX(
					  (int64_t)(totals->total[slot] - totals->inside[slot]), 0)
				: totals->total[slot];
	row->total = collector_counts(collector, nullptr, totals->total);
	row->outside = collector_counts(collector, nullptr, outside);
	if (!row->total || !row->outside)
		return -ENOMEM;
	for (size_t i = 0; lacks_threads && i < collector->snapshot.events.count; i++)
		row->total[i].value = row->outside[i].value = COUNT_UNKNOWN;
	return name_aggregate(collector, totals, &row->task);
}

static int fill_calls(const struct binaries *binaries, struct tally *tally, bool was_hot,
		      struct region_row *row)
{
	int status = 0;

	for (int outcome = 0; outcome < OUTCOME_UNMATCHED_END; outcome++)
		row->calls += tally->calls[outcome];
	row->completed = tally->calls[OUTCOME_COMPLETED];
	row->abandoned = tally->calls[OUTCOME_ABANDONED];
	row->open = tally->calls[OUTCOME_OPEN] + tally->calls[OUTCOME_OPEN_INNER];
	/* These were running when the budget took their exits out. */
	row->open += was_hot ? tally->calls[OUTCOME_UNSEEN] : 0;
	row->untimed = tally->calls[OUTCOME_UNTIMED] + (was_hot ? 0 : tally->calls[OUTCOME_UNSEEN]);
	row->unmatched_ends = tally->calls[OUTCOME_UNMATCHED_END];
	row->subtracted_ns = MIN(tally->total[SLOT_PROBE], tally->total[SLOT_WALL]);
	row->latency = TAKE_OR(tally->latency, (struct histogram){});
	row->too_short = row->completed && (double)histogram_quantile(&row->latency, 0.5) <
						   RESOLUTION *
							   (double)(tally->total[SLOT_PROBE] -
								    tally->unfinished[SLOT_PROBE]) /
							   (double)row->completed;
	ARRAY_EACH(caller, &tally->callers)
		status = status
				 ?: region_row_add_caller(
					    row,
					    caller->region == NO_CALLER
						    ? nullptr
						    : binaries->regions.items[caller->region].name,
					    caller->calls);
	return status;
}

static void take_from_outside(const struct collector *collector, const struct region_row *row,
			      struct count *outside)
{
	for (size_t i = 0; i < collector->snapshot.events.count; i++) {
		if (row->self[i].value == COUNT_UNKNOWN)
			outside[i].value = COUNT_UNKNOWN;
		else if (outside[i].value != COUNT_UNKNOWN && !collector->request->interval_ns)
			outside[i].value = excess(outside[i].value, row->self[i].value);
		outside[i].share = MIN(outside[i].share, row->self[i].share);
	}
}

static int add_region(struct collector *collector, struct subject *subject, struct tally *tally)
{
	const struct binaries *binaries = collector->placement->binaries;
	const struct region *region = &binaries->regions.items[tally->region];
	const char *build_id = elf_file_facts(region->file->elf)->build_id;
	bool is_ambiguous = tally->is_sampled && tally->calls[OUTCOME_COMPLETED_INNER];
	struct region_row *row = ARRAY_PUSH(&collector->snapshot.regions);

	/* A window may have opened in mid-recursion, and taken inner calls for outermost ones. */
	if (is_ambiguous) {
		tally->calls[OUTCOME_COMPLETED_INNER] +=
			TAKE_OR(tally->calls[OUTCOME_COMPLETED], 0);
		histogram_free(&tally->latency);
	}
	if (!row ||
	    fill_calls(binaries, tally, coverage_sampling(collector, tally->region)->was_hot, row))
		return -ENOMEM;
	row->is_marker = collector->request->regions.items[region->spec].kind == REGION_MARKER;
	row->name = strdup(region->name);
	row->file = strdup(region->file->path);
	row->build_id = build_id ? strdup(build_id) : nullptr;
	row->total = collector_counts(collector, region, tally->total);
	row->self = collector_counts(collector, region, tally->self);
	row->unfinished =
		row->open ? collector_counts(collector, region, tally->unfinished) : nullptr;
	if (!row->name || !row->file || !row->total || !row->self ||
	    (row->open && !row->unfinished))
		return -ENOMEM;
	for (size_t i = 0; is_ambiguous && i < collector->snapshot.events.count; i++)
		row->total[i].value = COUNT_UNKNOWN;
	row->coverage = coverage_find(collector, subject, tally, row->calls);
	coverage_judge_self(collector, tally, region, row);
	take_from_outside(collector, row,
			  collector->snapshot.processes.items[subject->row].outside);
	/* Goroutines' times are not the threads'. */
	subject->hides_calls |= region->is_go;
	return name_aggregate(collector, subject->totals, &row->task)
		       ?: collector_name_key(collector, tally->key, &row->key);
}

/*
 * A process that was probed late may have made all of its calls before that. An empty row with
 * its coverage says so, for each region if they are few, else for those that anyone has called.
 */
static int add_missed_regions(struct collector *collector, const struct harvest *harvest,
			      struct subject *subjects, const bool *is_called)
{
	const struct binaries *binaries = collector->placement->binaries;
	CLEANUP(lookup_free) struct lookup has_row = {};
	int status = 0;

	for (size_t i = 0; !status && i < harvest->tallies.count; i++) {
		const struct tally *tally = &harvest->tallies.items[i];

		if (subjects[tally->aggregate].gap && tally_has_calls(tally))
			status = lookup_set(&has_row, (size_t[]){tally->aggregate, tally->region},
					    2 * sizeof(size_t), i);
	}
	for (size_t aggregate = 0, index; aggregate < harvest->aggregates.count; aggregate++)
		for (size_t i = 0; !status && subjects[aggregate].gap && i < binaries->regions.count;
		     i++)
			if ((is_called[i] || binaries->regions.count <= FEW_REGIONS ||
			     binaries->regions.items[i].is_copied) &&
			    binaries->regions.items[i].is_planned &&
			    coverage_gap_hides(subjects[aggregate].gap, &binaries->regions.items[i]) &&
			    !lookup_find(&has_row, (size_t[]){aggregate, i}, 2 * sizeof(size_t),
					 &index))
				status = add_region(collector, &subjects[aggregate],
						    &(struct tally){.region = i});
	return status;
}

/* One that is known to run the file. Else any will do, since those that did may all have ended. */
static struct subject *likely_caller(const struct collector *collector, struct subject *subjects,
				     size_t count, const struct file *file)
{
	for (size_t i = 0; i < count; i++) {
		const struct process *process =
			placement_find(collector->placement, (pid_t)subjects[i].totals->pid);

		if (process && process->file_set && !subjects[i].gap &&
		    file_set_has_file(process->file_set, file))
			return &subjects[i];
	}
	return subjects;
}

/* Each sampled region needs a row that says so, even if no window saw it. It gets an empty one. */
static int add_unseen_regions(struct collector *collector, const struct harvest *harvest,
			      struct subject *subjects, const bool *is_marked)
{
	const struct binaries *binaries = collector->placement->binaries;
	int status = 0;

	for (size_t i = 0; !status && harvest->aggregates.count && i < binaries->regions.count; i++) {
		const struct region *region = &binaries->regions.items[i];

		if (!is_marked[i] && region->is_planned && coverage_sampling(collector, i)->was_hot)
			status = add_region(collector,
					    likely_caller(collector, subjects,
							  harvest->aggregates.count, region->file),
					    &(struct tally){.region = i, .is_sampled = true});
	}
	return status;
}

int collector_add_rows(struct collector *collector, struct harvest *harvest)
{
	AUTO_FREE struct subject *subjects = calloc(harvest->aggregates.count + 1, sizeof(*subjects));
	AUTO_FREE bool *is_called =
		calloc(collector->placement->binaries->regions.count + 1, sizeof(*is_called));
	AUTO_FREE bool *is_marked =
		calloc(collector->placement->binaries->regions.count + 1, sizeof(*is_marked));
	int status = subjects && is_called && is_marked ? 0 : -ENOMEM;
	bool is_sampled = false;

	for (size_t i = 0; !status && i < harvest->aggregates.count; i++) {
		subjects[i].totals = &harvest->aggregates.items[i].totals;
		status = add_process(collector, &subjects[i]);
	}
	ARRAY_EACH(tally, &harvest->tallies)
		if (!status && tally_has_calls(tally)) {
			is_called[tally->region] = true;
			status = add_region(collector, &subjects[tally->aggregate], tally);
			is_marked[tally->region] |=
				tally->is_sampled ||
				harvest->aggregates.items[tally->aggregate].totals.live_threads;
		}
	status = status ?: add_missed_regions(collector, harvest, subjects, is_called);
	/* Once for each snapshot, and not for each batch of processes that have ended. */
	if (!status && collector->until_ns)
		status = add_unseen_regions(collector, harvest, subjects, is_marked);
	ARRAY_EACH(region, &collector->governor->regions)
		is_sampled |= region->sampling.has_waited || region->sampling.was_hot;
	for (size_t i = 0; !status && i < harvest->aggregates.count; i++) {
		const struct subject *subject = &subjects[i];

		if (is_sampled || subject->hides_calls ||
		    (subject->gap && (subject->gap->files.count || subject->gap->has_copies)))
			for (size_t event = 0; event < collector->snapshot.events.count; event++)
				collector->snapshot.processes.items[subject->row]
					.outside[event]
					.value = COUNT_UNKNOWN;
	}
	return status;
}
