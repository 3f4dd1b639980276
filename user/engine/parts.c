/* Opens the parts of a run, joins them, and closes them. */
#include "engine/run.h"

#include "base/cleanup.h"
#include "costs/prices.h"
#include "kernel/control.h"
#include "kernel/tsc.h"

static enum uretprobe_policy uretprobe_policy(const struct run *run)
{
	const struct request *request = run->request;

	if (!request_may_hook_returns(request) || run->features.uretprobe_trips_seccomp)
		return URETPROBES_NEVER;
	return request->returns == RETURNS_HOOK ? URETPROBES_ASKED : URETPROBES_ON_LEAVES;
}

static bool has_profiler(const struct request *request)
{
	return (request->profile ||
		(request->regions.count && request->markers != MARKERS_LIGHT)) &&
	       !request->dry_run;
}

static int open_kernel(struct run *run)
{
	const struct request *request = run->request;
	struct settings settings = {
		.layout = *event_set_layout(request->events),
		.selector_kinds = run->selection.kinds,
		.slowest = request->slowest,
		.has_regions = request->regions.count || request->profile,
		.budgeted = request->budget > 0,
		.by_thread = request->by == BY_THREAD,
		.split = request->split_argument >= 0,
		.split_string = request->split_string,
		.split_sql = request->split_sql,
		.has_markers = request_has_markers(request),
		.can_stop_threads = request->command,
		.is_compact = request->is_service,
		.light_markers = request->markers == MARKERS_LIGHT,
	};
	int status = kernel_open(&settings, &run->features, &run->kernel, run->error);

	if (status)
		return status;
	run->events = event_set_copy(request->events);
	run->attacher = attacher_new(run->kernel);
	if (!run->events || !run->attacher)
		return -ENOMEM;
	if (settings.light_markers) {
		event_set_use_light_markers(run->events);
		status = tsc_watch(run->kernel);
	}
	if (has_profiler(request))
		run->copied_counters = sampler_fit_copies(run->events);
	run->cpus = (struct cpus){run->kernel, run->events, !run->features.counter_times, nullptr};
	return status ?: cpus_open(&run->cpus, run->error);
}

static int see_files(void *run, const struct mappings *mappings, const struct file_set *file_set)
{
	return profiler_see_files(((struct run *)run)->profiler, mappings, file_set);
}

static int open_placement(struct run *run)
{
	const struct request *request = run->request;
	struct placement_options options = {
		.request = request,
		.kernel = run->kernel,
		.binaries = &run->binaries,
		.attacher = run->attacher,
		.selects_everything = selection_is_everything(&run->selection),
		.expects_newcomers = run->selection.kinds & ~(1U << SELECT_PID),
		.viewer = {has_profiler(request) ? see_files : nullptr, run},
	};
	struct probe_costs costs = {};
	int status = placement_open(&options, &run->placement);

	if (!status && request->regions.count)
		status = calibrate(run->kernel, uretprobe_policy(run) != URETPROBES_NEVER, &costs,
				   run->error);
	binaries_start(&run->binaries, run->kernel, &costs);
	return status;
}

static int open_governor(struct run *run)
{
	const struct request *request = run->request;
	struct governor_options options = {
		.kernel = run->kernel,
		.attacher = run->attacher,
		.events = run->events,
		.budget = request->budget,
		.task = {run->profiler ? profiler_set_sampling : nullptr,
			 run->profiler ? profiler_keep_budget : nullptr, run->profiler},
		.has_intervals = request->interval_ns,
		.spare_hooks = request_spare_hooks(request),
		/* Light markers have a program of their own before each hook. */
		.hook_dispatch_ns = prices_dispatch_ns(run->kernel) *
				    (request->markers == MARKERS_LIGHT ? 2 : 1),
	};

	control_pause(run->kernel, true);
	return governor_open(&options, &run->governor);
}

int parts_open(struct run *run)
{
	const struct request *request = run->request;
	int status = selection_make(request, &run->selection, run->error);

	status = status
			 ?: features_check_privilege(request->regions.count || request->profile,
						     run->error);
	status = status ?: features_find(&run->features, run->error);
	status =
		status ?: binaries_open(&run->binaries, request, uretprobe_policy(run), run->error);
	status = status ?: delivery_start(&run->delivery, run->sink, request->by);
	status = status ?: open_kernel(run) ?: open_placement(run);
	if (!status && has_profiler(request))
		status = profiler_open(request, run->kernel, &run->binaries, run->copied_counters,
				       &run->profiler, run->error);
	status = status ?: open_governor(run);
	ARRAY_EACH(selector, &run->selection.selectors)
		status = status ?: kernel_select(run->kernel, selector);
	run->collector = (struct collector){.request = request,
					    .events = run->events,
					    .binaries = &run->binaries,
					    .kernel = run->kernel,
					    .placement = run->placement,
					    .governor = run->governor,
					    .profiler = run->profiler,
					    .before_stacks = choosing_before_stacks,
					    .context = run};
	return status;
}

void parts_stop(struct run *run, bool waits)
{
	run->is_measuring = false;
	governor_close(TAKE(run->governor));
	placement_close(TAKE(run->placement));
	attacher_free(TAKE(run->attacher));
	profiler_close(TAKE(run->profiler));
	cpus_close(&run->cpus);
	kernel_close(TAKE(run->kernel), waits);
}

void parts_close(struct run *run)
{
	collector_close(&run->collector);
	binaries_close(&run->binaries);
	event_set_free(run->events);
	selection_free(&run->selection);
	launch_close(&run->command.launch);
	ARRAY_FREE(&run->command.stop_requests);
	restarts_free(&run->command.restarts);
}
