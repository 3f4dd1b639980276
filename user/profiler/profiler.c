#include "profiler/profiler.h"

#include "base/clock.h"
#include "base/ulimits.h"

#include <sys/param.h>

/* With fewer, libbpf would take a test that it cannot open for a feature that the kernel lacks. */
static constexpr unsigned SAMPLER_FDS = 32;

/* Shares of the budget: for taking stacks, and for the hooks' part in every event. */
static constexpr double FOR_STACKS = 0.2;
static constexpr double FOR_HOOKS = PROFILE_BUDGET_SHARE - 0.2;

/* What an event costs even when it is skipped, at the high end of what `make bench` measures. */
static const double HIT_NS[] = {
	[SAMPLER_FAULTS] = 600, [SAMPLER_WAITS] = 100, [SAMPLER_COUNTER] = 4000};

static const struct sampler *sampler_of(const struct profiler *profiler)
{
	return profiler->request->profile;
}

static int see_files(void *files, const struct mappings *mappings)
{
	return profile_files_add(files, mappings);
}

/* A CPU that is offline, or of a type that lacks the event, is tried again later. */
static int watch_cpus(struct profiler *profiler, unsigned *added)
{
	const struct sampler *sampler = sampler_of(profiler);

	*added = 0;
	for (unsigned cpu = 0; cpu < kernel_cpu_count(profiler->governor->kernel); cpu++) {
		int status = 0;

		if (profiler->watches_cpu[cpu])
			continue;
		if (sampler->kind == SAMPLER_FAULTS)
			status = stack_sampler_watch_faults(profiler->stack_sampler, cpu);
		else if (sampler->kind == SAMPLER_COUNTER)
			status = stack_sampler_watch_samples(profiler->stack_sampler,
							sampler_open_cpu(sampler, (int)cpu));
		if (status && status != -ENODEV)
			return status;
		profiler->watches_cpu[cpu] = !status;
		*added += !status;
	}
	return 0;
}

static struct profile_settings settings_of(const struct request *request)
{
	const struct sampler *sampler = request->profile;

	return (struct profile_settings){
		.ignored_faults = (sampler->minor ? 0 : FAULT_MINOR) |
				  (sampler->major ? 0 : FAULT_MAJOR) |
				  (sampler->counter.mode & MODE_USER ? 0 : FAULT_IN_USER) |
				  (sampler->counter.mode & MODE_KERNEL ? 0 : FAULT_IN_KERNEL),
		.one_in = sampler->kind != SAMPLER_COUNTER && sampler->period ? sampler->period : 1,
		.has_regions = request->regions.count,
		.only_user_mode = sampler->counter.mode == MODE_USER,
	};
}

int profiler_open(struct profiler *profiler, const struct governor *governor, struct error *error)
{
	static const enum profile_source SOURCES[] = {[SAMPLER_FAULTS] = PROFILE_FAULTS,
						      [SAMPLER_WAITS] = PROFILE_WAITS,
						      [SAMPLER_COUNTER] = PROFILE_SAMPLES};
	const struct sampler *sampler = governor->request->profile;
	struct profile_settings settings;
	unsigned cpus;
	int status;

	*profiler = (struct profiler){.request = governor->request, .governor = governor};
	if (!sampler || governor->request->dry_run)
		return 0;
	settings = settings_of(governor->request);
	status = ulimits_check(SAMPLER_FDS, error)
			 ?: stack_sampler_open(governor->kernel, SOURCES[sampler->kind], &settings,
					  &profiler->stack_sampler, error);
	if (status)
		return status;
	profiler->files.kernel = governor->kernel;
	profiler->files.stack_sampler = profiler->stack_sampler;
	governor->placement->see_files = see_files;
	governor->placement->see_files_context = &profiler->files;
	profiler->watches_cpu = calloc(kernel_cpu_count(governor->kernel), sizeof(bool));
	status = profiler->watches_cpu ? watch_cpus(profiler, &cpus) : -ENOMEM;
	if (status || !cpus)
		return error_system(error, status ?: -ENODEV, "cannot sample %s", sampler->name);
	return profile_files_open(&profiler->files);
}

void profiler_close(struct profiler *profiler)
{
	stack_sampler_close(profiler->stack_sampler);
	profile_files_close(&profiler->files);
	free(profiler->watches_cpu);
}

static bool has_budget(const struct profiler *profiler)
{
	return profiler->stack_sampler && profiler->request->budget > 0;
}

/* What all of the budget allows for each ns. */
static double budget_rate(const struct profiler *profiler)
{
	return profiler->request->budget * MAX(profiler->governor->reading.cpus, 1);
}

static void set_price(struct profiler *profiler)
{
	stack_sampler_control(profiler->stack_sampler)->price =
		has_budget(profiler) ? (uint64_t)MAX(1 / (budget_rate(profiler) * FOR_STACKS), 1)
				     : 0;
}

int profiler_start(struct profiler *profiler)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (!profiler->stack_sampler)
		return 0;
	duty_start(&profiler->duty, now_ns);
	set_price(profiler);
	stack_sampler_control(profiler->stack_sampler)->weight = 1;
	stack_sampler_control(profiler->stack_sampler)->from_ns = now_ns;
	return stack_sampler_resume(profiler->stack_sampler);
}

static double hooks_ns(struct profiler *profiler)
{
	return (double)stack_sampler_hits(profiler->stack_sampler) * HIT_NS[sampler_of(profiler)->kind];
}

/* Waits are timed by the hook on switches, which the governor answers for. */
uint64_t profiler_wake_ns(const struct profiler *profiler)
{
	return has_budget(profiler) && sampler_of(profiler)->kind != SAMPLER_WAITS
		       ? profiler->duty.wake_ns
		       : UINT64_MAX;
}

int profiler_step(struct profiler *profiler)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool was_in = profiler->duty.is_attached;

	if (now_ns < profiler_wake_ns(profiler))
		return 0;
	duty_step(&profiler->duty, now_ns, hooks_ns(profiler), budget_rate(profiler) * FOR_HOOKS);
	if (!profiler->duty.is_attached) {
		stack_sampler_pause(profiler->stack_sampler);
		profiler->has_paused = true;
	}
	stack_sampler_control(profiler->stack_sampler)->weight = profiler->duty.weight;
	return profiler->duty.is_attached && !was_in ? stack_sampler_resume(profiler->stack_sampler) : 0;
}

int profiler_tick(struct profiler *profiler)
{
	unsigned cpus;
	int status;

	if (!profiler->stack_sampler)
		return 0;
	set_price(profiler);
	if (sampler_of(profiler)->kind == SAMPLER_WAITS &&
	    profiler->governor->dropped[HOOKS_SWITCH])
		stack_sampler_pause(profiler->stack_sampler);
	status = watch_cpus(profiler, &cpus);
	if (!status && cpus && profiler->duty.is_attached)
		status = stack_sampler_resume(profiler->stack_sampler);
	return status ?: profile_files_catch_up(&profiler->files, false);
}

static int add_losses(const struct profiler *profiler, struct snapshot *snapshot)
{
	const volatile struct profile_control *control = stack_sampler_control(profiler->stack_sampler);
	const struct loss losses[] = {
		{"events that did not fit in the table of stacks",
		 control->drops[PROFILE_DROP_TALLY]},
		{"waits that the kernel had no memory to follow",
		 control->drops[PROFILE_DROP_THREAD]},
		{"files whose unwind tables did not fit", profiler->files.tables_unfit},
		{"files that were overwritten, whose stacks have no names and may be wrong",
		 profiler->files.overwritten},
	};
	int status = 0;

	for (size_t i = 0; !status && i < LENGTH(losses); i++)
		status = snapshot_add_loss(snapshot, losses[i].reason, losses[i].count);
	return status;
}

int profiler_finish(struct profiler *profiler, struct snapshot *snapshot)
{
	const struct sampler *sampler = sampler_of(profiler);
	int status;

	if (!profiler->stack_sampler)
		return 0;
	snapshot->overhead.hooks_ns += (uint64_t)hooks_ns(profiler);
	status = stack_sampler_finish(profiler->stack_sampler)
			 ?: profile_files_catch_up(&profiler->files, true);
	profile_files_drop_changed(&profiler->files);
	status = status ?: profile_begin(&snapshot->profile, sampler->name, sampler->unit);
	status = status ?: profiler_add_samples(profiler, snapshot);
	return status ?: profiler_reconcile(profiler, snapshot) ?: add_losses(profiler, snapshot);
}
