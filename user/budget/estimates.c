#include "budget/estimates.h"

#include "base/cleanup.h"
#include "bpf/shared.h"

#include <math.h>

/* Of what the probes were charged, where a calibration probe measured that and where none did. */
static constexpr double MEASURED_DOUBT = 0.07;
static constexpr double ASSUMED_DOUBT = 0.15;
static constexpr double MARKER_DOUBT = 1;
static constexpr double SHORTEST_CALL_NS = 10;
/* A window that is cut short has seen the start of a burst, and none of its end. */
static constexpr double CUT_DOUBT = 0.5;
static constexpr double SETUP_DOUBT_MOST = 2;

/* What one thread did in a window. */
struct thread_window {
	double cpu_ns, probe_ns, measured_ns, calls;
};

/* How many calls a thread would have made in this CPU time, for each one that it did make. */
static struct amount weight_of(const struct stretch *stretch, struct thread_window window,
			       double more_doubt)
{
	double assumed_ns = fmax(window.probe_ns - window.measured_ns, 0);
	double doubt_ns = MEASURED_DOUBT * window.measured_ns +
			  (stretch->has_light_markers ? MARKER_DOUBT : ASSUMED_DOUBT) * assumed_ns;
	double left_ns = fmax(window.cpu_ns - window.probe_ns, 1);
	double least_ns = fmax(left_ns > 2 * doubt_ns ? left_ns - doubt_ns
						      : left_ns * left_ns / (4 * doubt_ns),
			       SHORTEST_CALL_NS * fmax(window.calls, 1));
	/* What is left is never negative, so where it is within the doubt, more is likely. */
	double likely = fmax(2 * window.cpu_ns / (left_ns + hypot(left_ns, doubt_ns)), 1);

	return (struct amount){likely,
			       fmax(window.cpu_ns / least_ns - likely, 0) + more_doubt * likely};
}

static bool is_in_window(const struct stretch *stretch, const struct work_record *record)
{
	return stretch->window && record->window == stretch->window;
}

static int compare_records(const void *left, const void *right)
{
	const struct work_record *a = left, *b = right;

	return COMPARE(a->aggregate, b->aggregate) ?: COMPARE(a->tid, b->tid);
}

static bool is_unobserved(const struct region_estimate *region)
{
	return region->probing == PROBING_OUT || region->probing == PROBING_WAITING;
}

/* A stretch's records of one thread or process, with the workloads that they belong to. */
struct batch {
	const struct work_record *first, *end;
	struct workload *process, *program;
};

static int add_thread_calls(struct estimates *estimates, const struct stretch *stretch,
			    struct batch thread, double more_doubt)
{
	struct thread_window window = {};
	struct amount weight;
	int status = 0;

	for (const struct work_record *record = thread.first; record < thread.end; record++)
		if (is_in_window(stretch, record)) {
			window.cpu_ns += (double)record->cpu_ns;
			window.probe_ns += (double)record->probe_ns;
			window.measured_ns += (double)record->measured_ns;
			window.calls += (double)record->calls;
		}
	if (!window.cpu_ns)
		return 0;
	weight = weight_of(stretch, window, more_doubt);
	for (const struct work_record *record = thread.first; record < thread.end; record++) {
		size_t index = region_index_of(record->region);

		if (!record->calls || !is_in_window(stretch, record) ||
		    index >= estimates->regions.count ||
		    estimates->regions.items[index].probing != PROBING_COUNT)
			continue;
		estimates->regions.items[index].was_counted = true;
		status = status ?: track_add_calls(&thread.process->tracks.items[index], record->region, record->key, record->calls, weight) ?:
			track_add_calls(&thread.program->tracks.items[index], record->region, record->key, record->calls, weight);
	}
	return status;
}

static int add_calls(struct estimates *estimates, const struct stretch *stretch,
		     struct batch process, double more_doubt)
{
	struct batch thread = process;
	int status = 0;

	for (; !status && thread.first < process.end; thread.first = thread.end) {
		thread.end = thread.first;
		while (thread.end < process.end && thread.end->tid == thread.first->tid)
			thread.end++;
		status = add_thread_calls(estimates, stretch, thread, more_doubt);
	}
	return status;
}

static void add_usage(const struct estimates *estimates, const struct stretch *stretch,
		      struct workload *workload, struct usage usage)
{
	workload->work_ns += estimates->has_gaps ? usage.work_ns : 0;
	for (size_t i = 0; i < workload->tracks.count; i++) {
		const struct region_estimate *region = &estimates->regions.items[i];
		struct track *track = &workload->tracks.items[i];

		if (is_unobserved(region))
			track_add_gap(track, usage.work_ns);
		if (region->probing == PROBING_EXACT)
			track_interrupt(track);
		if (region->probing != PROBING_COUNT)
			continue;
		track_add_gap(track, usage.late_ns);
		if (usage.window_ns && stretch->was_prompted)
			track_end_phase(track);
		if (usage.window_ns)
			track_add_window(track, usage.window_ns, stretch->from_ns,
					 stretch->until_ns);
	}
}

static void add_record(struct usage *usage, const struct stretch *stretch,
		       const struct work_record *record)
{
	double work_ns = fmax((double)record->cpu_ns - (double)record->probe_ns, 0);

	usage->work_ns += work_ns;
	if (is_in_window(stretch, record))
		usage->window_ns += (double)record->cpu_ns;
	else
		usage->late_ns += work_ns;
}

static int add_process(struct estimates *estimates, const struct stretch *stretch,
		       struct batch batch, double more_doubt)
{
	size_t count = estimates->regions.count;
	struct usage usage = {};
	int status;

	batch.process = workloads_get(&estimates->processes, batch.first->aggregate);
	if (!batch.process)
		return -ENOMEM;
	for (const struct work_record *record = batch.first; record < batch.end; record++) {
		add_record(&usage, stretch, record);
		batch.process->program = record->program ?: batch.process->program;
	}
	batch.program = workloads_get(&estimates->programs, batch.process->program);
	status = batch.program ? workload_add_tracks(batch.program, batch.program, count) : -ENOMEM;
	if (!status && (usage.window_ns || batch.process->tracks.count))
		status = workload_add_tracks(batch.process, batch.program, count)
				 ?: add_calls(estimates, stretch, batch, more_doubt);
	if (status)
		return status;
	add_usage(estimates, stretch, batch.process, usage);
	batch.program->added.window_ns += usage.window_ns;
	batch.program->added.work_ns += usage.work_ns;
	batch.program->added.late_ns += usage.late_ns;
	return 0;
}

static void note_probing(struct region_estimate *region, const struct stretch *stretch)
{
	struct region_report *report = &region->report;

	report->has_waited |= region->probing == PROBING_WAITING;
	report->was_hot |= region->probing != PROBING_WAITING && region->probing != PROBING_EXACT;
	if (!report->was_hot)
		report->exact_until_ns = stretch->until_ns;
	if (probing_accepts(region->probing))
		return;
	region->was_unseen |= stretch->count;
	region->is_unmeasured |= stretch->is_unmeasured;
}

/* Setup that takes a third of a window's CPU time hides half as many calls as the window saw. */
static double doubt_of(const struct stretch *stretch)
{
	double cpu_ns = 1;

	for (size_t i = 0; i < stretch->count; i++)
		cpu_ns += (double)stretch->records[i].cpu_ns;
	return fmin(stretch->setup_ns / fmax(cpu_ns - stretch->setup_ns, 1), SETUP_DOUBT_MOST) +
	       (stretch->was_cut ? CUT_DOUBT : 0);
}

int estimates_add(struct estimates *estimates, const struct stretch *stretch)
{
	const struct work_record *end = stretch->records + stretch->count;
	struct batch batch = {.first = stretch->records};
	double more_doubt = doubt_of(stretch);
	int status = 0;

	estimates->has_gaps = false;
	ARRAY_EACH(region, &estimates->regions) {
		note_probing(region, stretch);
		estimates->has_gaps |= is_unobserved(region);
	}
	if (stretch->count)
		qsort(stretch->records, stretch->count, sizeof(*end), compare_records);
	for (; !status && batch.first != end; batch.first = batch.end) {
		batch.end = batch.first;
		while (batch.end < end && batch.end->aggregate == batch.first->aggregate)
			batch.end++;
		status = add_process(estimates, stretch, batch, more_doubt);
	}
	ARRAY_EACH(program, &estimates->programs.all)
		if (program->added.work_ns || program->added.window_ns)
			add_usage(estimates, stretch, program,
				  TAKE_OR(program->added, (struct usage){}));
	return status;
}

void estimates_keep(struct estimates *estimates, uint64_t aggregate)
{
	struct workload *process = workloads_find(&estimates->processes, aggregate);

	if (process)
		process->is_kept = true;
}

void estimates_sweep(struct estimates *estimates)
{
	workloads_sweep(&estimates->processes);
}

void estimates_restart(struct estimates *estimates)
{
	ARRAY_EACH(region, &estimates->regions)
		*region = (struct region_estimate){
			region->probing, .report.exact_until_ns = region->report.exact_until_ns,
			.was_counted = region->was_counted && region->report.was_hot};
	ARRAY_EACH(program, &estimates->programs.all)
		program->is_kept = program->work_ns;
	ARRAY_EACH(process, &estimates->processes.all) {
		struct workload *program = workloads_find(&estimates->programs, process->program);

		if (program)
			program->is_kept = true;
	}
	workloads_sweep(&estimates->programs);
	workloads_restart(&estimates->programs);
	workloads_restart(&estimates->processes);
}

void estimates_free(struct estimates *estimates)
{
	ARRAY_FREE(&estimates->regions);
	workloads_free(&estimates->processes);
	workloads_free(&estimates->programs);
}
