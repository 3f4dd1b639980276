#include "profiler/internal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/thread.h"
#include "binaries/runtime_regions.h"
#include "kernel/control.h"
#include "profiler/parked.h"
#include "profiler/runtime_matches.h"
#include "results/coverage.h"

/* Stacks go on for this long after a process has run without its probes. */
static constexpr uint64_t UNPROBED_PATIENCE_NS = 30 * NS_PER_S;
static constexpr uint64_t MANY_TALLIES = CALLERS_LIMIT / 8;

static bool is_loaded(const struct profiler *profiler)
{
	return profiler && profiler->sources.stack_sampler;
}

static int load(struct profiler *profiler, struct error *error)
{
	int status = stack_sources_open(&profiler->sources, profiler->request, profiler->kernel,
					profiler->copied_counters, error);

	if (status)
		return status;
	profiler->files = (struct profile_files){profiler->kernel, profiler->sources.stack_sampler,
						 profiler->binaries,
						 .keeps_files = profiler->request->profile};
	profiler->recording = (struct recording){profiler->request, profiler->sources.stack_sampler,
						 .files = &profiler->files};
	profiler->growth = (struct growth){.stack_sampler = profiler->sources.stack_sampler};
	profiler->poller = (struct goroutine_poller){
		profiler->sources.stack_sampler, profiler->request->budget,
		.lock = PTHREAD_MUTEX_INITIALIZER, .change = PTHREAD_COND_INITIALIZER};
	return profile_files_open(&profiler->files);
}

int profiler_open(const struct request *request, struct kernel *kernel, struct binaries *binaries,
		  unsigned copied_counters, struct profiler **opened, struct error *error)
{
	*opened = malloc(sizeof(**opened));
	if (!*opened)
		return -ENOMEM;
	**opened = (struct profiler){request, kernel, binaries, .copied_counters = copied_counters,
				     .is_surveying = request->surveys};
	return request->profile || request->budget > 0 || request->slowest || request->surveys
		       ? load(*opened, error)
		       : 0;
}

void profiler_close(struct profiler *profiler)
{
	if (!profiler)
		return;
	goroutine_poller_close(&profiler->poller);
	stack_sources_close(&profiler->sources);
	profile_files_close(&profiler->files);
	growth_free(&profiler->growth);
	recording_free(&profiler->recording);
	profiler_forget_survey(profiler);
	free(profiler);
}

static bool has_work_that_probes_miss(const struct binaries *binaries)
{
	ARRAY_EACH(region, &binaries->regions.all)
		if ((region->is_on_stacks && coverage_lacks_sites(region)) ||
		    coverage_samples_goroutines(binaries->request, region))
			return true;
	return binaries_has_runtime_specs(binaries);
}

static int review_need(struct profiler *profiler)
{
	return stack_sources_set_need(&profiler->sources, NEED_UNPROBED,
				      clock_ns(CLOCK_MONOTONIC) < profiler->unprobed_until_ns ||
					      has_work_that_probes_miss(profiler->binaries));
}

static bool has_regions(const struct file_set *file_set)
{
	for (size_t i = 0; file_set && i < file_set->files.count; i++)
		if (file_set->files.items[i]->regions.count)
			return true;
	return false;
}

/* The command is running already, so a failure leaves it measured as far as probes can. */
static void load_late(struct profiler *profiler)
{
	struct error *error = &profiler->late_failure;
	int status = load(profiler, error) ?: profiler->has_started ? profiler_start(profiler) : 0;

	if (!status) {
		/* No flush is to come for a thread that is waiting now. */
		control_of(profiler)->from_ns = 0;
		return;
	}
	stack_sources_close(&profiler->sources);
	if (!error->text[0])
		error_system(error, status, "cannot sample stacks");
}

/* No thread has a goroutine's parked time, so a row for each thread has none. */
static bool wants_parked_time(const struct profiler *profiler, const struct file_set *file_set)
{
	const struct request *request = profiler->request;

	if (request->by == BY_THREAD)
		return false;
	if (profiler->is_surveying ||
	    (!request->regions.count && profiler->sources.profiled & WAIT_STACKS))
		return true;
	for (size_t i = 0; file_set && i < file_set->files.count; i++)
		ARRAY_EACH(range, &file_set->files.items[i]->region_ranges)
			if (coverage_samples_goroutines(
				    request, &profiler->binaries->regions.all.items[range->region]))
				return true;
	return false;
}

static int watch_goroutines(struct profiler *profiler, const struct mappings *mappings,
			    const struct file_set *file_set)
{
	return goroutine_poller_watch(&profiler->poller, mappings->task,
				      wants_parked_time(profiler, file_set)
					      ? parked_find_variables(&profiler->files, mappings)
					      : (struct code_range){});
}

int profiler_see_files(struct profiler *profiler, const struct mappings *mappings,
		       const struct file_set *file_set)
{
	if (!profiler->request->profile && !profiler->is_surveying && !has_regions(file_set) &&
	    !binaries_has_runtime_specs(profiler->binaries))
		return 0;
	if (!is_loaded(profiler) && !profiler->late_failure.text[0] &&
	    has_work_that_probes_miss(profiler->binaries))
		load_late(profiler);
	if (!is_loaded(profiler))
		return 0;
	return profile_files_add(&profiler->files, mappings) ?: review_need(profiler) ?: watch_goroutines(profiler, mappings, file_set);
}

int profiler_start(struct profiler *profiler)
{
	if (profiler)
		profiler->has_started = true;
	if (!is_loaded(profiler))
		return 0;
	goroutine_poller_start(&profiler->poller);
	return stack_sources_set_need(&profiler->sources, NEED_SURVEY, profiler->is_surveying)
		       ?: stack_sources_start(&profiler->sources);
}

int profiler_set_sampling(void *context, bool is_sampling)
{
	struct profiler *profiler = context;

	return stack_sources_set_need(&profiler->sources, NEED_SAMPLING, is_sampling);
}

int profiler_keep_budget(void *context, double rate, uint64_t *wake_ns, uint64_t *spent_ns)
{
	struct profiler *profiler = context;

	return stack_sources_keep_budget(&profiler->sources,
					 goroutine_poller_take_share(&profiler->poller, rate),
					 wake_ns, spent_ns);
}

int profiler_note_unprobed(struct profiler *profiler, const struct unprobed *unprobed)
{
	if (!is_loaded(profiler) ||
	    TAKE_OR(profiler->unprobed_count, unprobed->times.count) >= unprobed->times.count)
		return 0;
	profiler->unprobed_until_ns = clock_ns(CLOCK_MONOTONIC) + UNPROBED_PATIENCE_NS;
	return stack_sources_set_need(&profiler->sources, NEED_UNPROBED, true);
}

int profiler_tick(struct profiler *profiler, unsigned dropped_hooks, bool has_new_cpus)
{
	if (!is_loaded(profiler))
		return 0;
	return stack_sources_tick(&profiler->sources, dropped_hooks, has_new_cpus) ?: growth_make_room(&profiler->growth) ?: review_need(profiler) ?: profile_files_catch_up(&profiler->files, false) ?: runtime_frames_refresh(profiler->files.runtimes);
}

bool profiler_is_filling(const struct profiler *profiler)
{
	/* A runtime's frames are named soon, while their code and their process are there. */
	return is_loaded(profiler) &&
	       control_of(profiler)->tallies_made - profiler->tallies_taken >
		       (runtime_frames_are_urgent(profiler->files.runtimes) ? 0 : MANY_TALLIES);
}

uint64_t profiler_polling_ns(const struct profiler *profiler)
{
	return profiler && profiler->poller.has_thread ? thread_cpu_ns(profiler->poller.thread) : 0;
}

int profiler_see_exit(struct profiler *profiler, pid_t pid, pid_t tid)
{
	return growth_measure_exit(&profiler->growth, pid, tid);
}

int profiler_end_interval(struct profiler *profiler, bool is_last, uint64_t before_flush_ns)
{
	int status = 0;

	if (!is_loaded(profiler))
		return 0;
	goroutine_poller_end_interval(&profiler->poller, is_last);
	if (is_last && request_tracks_growth(profiler->request))
		status = growth_measure_all(&profiler->growth);
	if (!status && is_last && control_of(profiler)->taken) {
		status = kernel_iterate(profiler->kernel, ITERATE_FLUSH, 0);
		control_sample_stacks(profiler->kernel, false);
	}
	status = status ?: stack_sampler_take_open_waits(profiler->sources.stack_sampler);
	control_of(profiler)->interval_ns =
		is_last ? control_of(profiler)->interval_ns : before_flush_ns;
	return status;
}

static void describe_sums(struct profiler *profiler, const struct result_inputs *inputs,
			  bool ends_interval, struct stack_sums *sums)
{
	const struct slot_layout *layout = kernel_layout(profiler->kernel);
	unsigned slices = stack_sources_slices(&profiler->sources, ends_interval);
	unsigned sources = profiler->sources.for_totals;
	unsigned counters = stack_sources_counters(&profiler->sources);
	uint64_t sliced =
		slots_of_source(layout, stack_sources_sliced(&profiler->sources), counters);

	/* Without that hook there are no waits, and no CPU time to scale to. */
	if (has_dropped_hooks(inputs, HOOKS_SWITCH))
		sources &= 1U << STACKS_FAULTS | 1U << STACKS_IO;
	sums->slots = 0;
	for (enum stack_source source = 0; source < STACK_SOURCE_COUNT; source++)
		sums->slots |=
			sources >> source & 1 ? slots_of_source(layout, source, counters) : 0;
	sums->wait_slots = slots_of_source(layout, STACKS_LONG_WAITS, counters);
	sums->counter_slots = slots_of_source(layout, STACKS_COUNTER, counters);
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		sums->slices[slot] = sliced >> slot & 1 ? slices : 0;
	profiler->recording.has_paused |=
		slices &&
		profiler->sources.profiled >> stack_sources_sliced(&profiler->sources) & 1;
}

int profiler_take(struct profiler *profiler, const struct result_inputs *inputs,
		  enum delta_scope scope, struct stack_sums *sums)
{
	int status;

	if (!is_loaded(profiler))
		return 0;
	status = (scope == DELTAS_LAST ? stack_sources_stop(&profiler->sources) : 0)
			 ?: runtime_frames_refresh(profiler->files.runtimes);
	describe_sums(profiler, inputs, scope != DELTAS_OF_ENDED, sums);
	if (status ||
	    (scope != DELTAS_LAST && control_of(profiler)->tallies_made == profiler->tallies_taken))
		return status;
	return (profiler->is_surveying && scope != DELTAS_LAST ? survey_gather(profiler) : 0)
		       ?: tallies_take(profiler, inputs, sums);
}

int profiler_diagnose(struct profiler *profiler, const struct region_spec *spec, bool has_ended,
		      struct error *message)
{
	if (!is_loaded(profiler))
		return has_ended ? error_set(message, -ENOENT,
					     "no stacks were taken, so nothing matches '%s'",
					     spec->what)
				 : 0;
	return runtime_frames_refresh(profiler->files.runtimes)
		       ?: runtime_matches_diagnose(profiler->files.runtimes, spec, has_ended,
						   message);
}

int profiler_name_wait(struct profiler *profiler, const struct stack_wait *wait,
		       struct long_wait *named)
{
	return recording_name_wait(&profiler->recording, wait, named);
}

static int add_losses(struct profiler *profiler, struct snapshot *snapshot)
{
	static const char *const REASONS[PROFILE_DROP_COUNT] = {
		[PROFILE_DROP_TALLY] = "events that did not fit in the table of stacks",
		[PROFILE_DROP_PAGE] =
			"faults whose pages did not fit in the table of resident pages",
		[PROFILE_DROP_LONG_WAIT] =
			"long waits that came too fast for each to get a stack within the budget",
		[PROFILE_DROP_PYTHON_FUNCTION] =
			"stacks with a Python function that did not fit in the table of functions",
	};
	uint64_t unfit = profiler->files.tables_unfit;
	int status =
		snapshot_add_loss(snapshot, "files whose unwind tables did not fit",
				  unfit - TAKE_OR(profiler->tables_unfit, unfit))
			?: snapshot_add_loss(
				   snapshot,
				   "files that were overwritten, whose stacks have no names and may be wrong",
				   profiler->files.overwritten);

	for (enum profile_drop drop = 0; !status && drop < PROFILE_DROP_COUNT; drop++) {
		uint64_t count = control_of(profiler)->drops[drop];

		status = snapshot_add_loss(snapshot, REASONS[drop],
					   count - TAKE_OR(profiler->drops[drop], count));
	}
	return status;
}

static int add_profile(struct profiler *profiler, unsigned dropped_hooks, struct snapshot *snapshot)
{
	const struct sampler *sampler = profiler->request->profile;
	struct recording *recording = &profiler->recording;
	struct slicing slicing = stack_sources_slicing(&profiler->sources);
	int status = profile_files_catch_up(&profiler->files, true);

	profile_files_drop_changed(&profiler->files);
	recording->has_lost_switches = dropped_hooks >> HOOKS_SWITCH & 1;
	recording->has_drops = control_of(profiler)->drops[PROFILE_DROP_TALLY];
	status = status ?: profile_begin(&snapshot->profile, sampler->name, sampler->unit) ?: sampler->is_growth ? growth_apply(&profiler->growth, &slicing, recording, snapshot) : 0;
	status = status ?: recording_add_samples(recording, snapshot) ?: recording_reconcile(recording, snapshot);
	if (!status && sampler_has_skid(sampler))
		status = snapshot_add_note(
			snapshot,
			"This host has no precise samples of %s, so lines may be late: "
			"a sample can land some instructions after its event.",
			sampler->name);
	return status ?: sampler->is_growth ? growth_note_collector(snapshot) : 0;
}

int profiler_report(struct profiler *profiler, unsigned dropped_hooks, struct snapshot *snapshot)
{
	uint64_t hooks_ns;

	if (!is_loaded(profiler))
		return profiler && profiler->late_failure.text[0]
			       ? snapshot_add_note(snapshot, "No totals come from stacks: %s",
						   profiler->late_failure.text)
			       : 0;
	hooks_ns = (uint64_t)stack_sources_hooks_ns(&profiler->sources);
	snapshot->overhead.hooks_ns += hooks_ns - TAKE_OR(profiler->hooks_ns, hooks_ns);
	profiler->unprobed_count = 0;
	return (profiler->request->profile ? add_profile(profiler, dropped_hooks, snapshot) : 0)
		       ?: add_losses(profiler, snapshot) ?: runtime_matches_add_notes(profiler->files.runtimes, snapshot);
}
