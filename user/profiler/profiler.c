#include "profiler/profiler.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/ulimits.h"
#include "budget/duty.h"
#include "profiler/recording.h"

#include <sys/param.h>

/* With fewer, libbpf would take a test that it cannot open for a feature that the kernel lacks. */
static constexpr unsigned SAMPLER_FDS = 32;

/* Shares of the budget: for taking stacks, and for the hooks' part in every event. */
static constexpr double FOR_STACKS = 0.2;
static constexpr double FOR_HOOKS = PROFILE_BUDGET_SHARE - 0.2;

struct profiler {
	const struct request *request;
	struct kernel *kernel;
	struct stack_sampler *stack_sampler;
	struct profile_files files;
	bool *watches_cpu;
	pthread_mutex_t lock; /* for the rest, and for the sampler's hooks */
	struct duty duty;
	bool is_recording, has_paused;
};

static const struct sampler *sampler_of(const struct profiler *profiler)
{
	return profiler->request->profile;
}

int profiler_see_files(struct profiler *profiler, const struct mappings *mappings)
{
	return profile_files_add(&profiler->files, mappings);
}

/* A CPU that is offline, or of a type that lacks the event, is tried again later. */
static int watch_cpus(struct profiler *profiler, unsigned *added)
{
	const struct sampler *sampler = sampler_of(profiler);

	*added = 0;
	for (unsigned cpu = 0; cpu < kernel_cpu_count(profiler->kernel); cpu++) {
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

int profiler_open(const struct request *request, struct kernel *kernel, struct profiler **opened,
		  struct error *error)
{
	static const enum profile_source PROGRAMS[] = {[SAMPLER_FAULTS] = PROFILE_FAULTS,
						       [SAMPLER_WAITS] = PROFILE_WAITS,
						       [SAMPLER_COUNTER] = PROFILE_SAMPLES};
	struct profile_settings settings = settings_of(request);
	struct profiler *profiler = malloc(sizeof(*profiler));
	unsigned cpus;
	int status;

	*opened = profiler;
	if (!profiler)
		return -ENOMEM;
	*profiler = (struct profiler){request, kernel, .lock = PTHREAD_MUTEX_INITIALIZER};
	status = ulimits_check(SAMPLER_FDS, error)
			 ?: stack_sampler_open(kernel, PROGRAMS[request->profile->kind], &settings,
					       &profiler->stack_sampler, error);
	if (status)
		return status;
	profiler->files.kernel = kernel;
	profiler->files.stack_sampler = profiler->stack_sampler;
	profiler->watches_cpu = calloc(kernel_cpu_count(kernel), sizeof(bool));
	status = profiler->watches_cpu ? watch_cpus(profiler, &cpus) : -ENOMEM;
	if (status || !cpus)
		return error_system(error, status ?: -ENODEV, "cannot sample %s",
				    request->profile->name);
	return profile_files_open(&profiler->files);
}

void profiler_close(struct profiler *profiler)
{
	if (!profiler)
		return;
	stack_sampler_close(profiler->stack_sampler);
	profile_files_close(&profiler->files);
	free(profiler->watches_cpu);
	free(profiler);
}

/* `rate` is the whole budget, for each ns; 0 if there is none. */
static void set_price(const struct profiler *profiler, double rate)
{
	stack_sampler_control(profiler->stack_sampler)->price =
		rate > 0 ? (uint64_t)MAX(1 / (rate * FOR_STACKS), 1) : 0;
}

static int start_recording(struct profiler *profiler)
{
	LOCKED(&profiler->lock);
	volatile struct profile_control *control = stack_sampler_control(profiler->stack_sampler);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	duty_start(&profiler->duty, now_ns, profiler->request->budget * FOR_HOOKS);
	set_price(profiler, profiler->request->budget);
	control->weight = 1;
	control->from_ns = now_ns;
	profiler->is_recording = true;
	return stack_sampler_resume(profiler->stack_sampler);
}

int profiler_start(struct profiler *profiler)
{
	return profiler ? start_recording(profiler) : 0;
}

static double hooks_ns(const struct profiler *profiler)
{
	return (double)stack_sampler_hits(profiler->stack_sampler) *
	       sampler_of(profiler)->sample_ns;
}

static int step_duty(struct profiler *profiler, uint64_t now_ns, double rate)
{
	bool was_attached = profiler->duty.is_attached;

	duty_step(&profiler->duty, now_ns, hooks_ns(profiler), rate * FOR_HOOKS);
	if (!profiler->duty.is_attached) {
		stack_sampler_pause(profiler->stack_sampler);
		profiler->has_paused = true;
	}
	stack_sampler_control(profiler->stack_sampler)->weight = profiler->duty.weight;
	return profiler->duty.is_attached && !was_attached
		       ? stack_sampler_resume(profiler->stack_sampler)
		       : 0;
}

int profiler_keep_budget(void *context, double rate, uint64_t *wake_ns, uint64_t *)
{
	struct profiler *profiler = context;
	LOCKED(&profiler->lock);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	int status;

	set_price(profiler, rate);
	/* Waits are timed by the switch hook, which the governor answers for. */
	if (!profiler->is_recording || sampler_of(profiler)->kind == SAMPLER_WAITS)
		return 0;
	status = now_ns >= profiler->duty.wake_ns ? step_duty(profiler, now_ns, rate) : 0;
	*wake_ns = profiler->duty.wake_ns;
	return status;
}

static int update_hooks(struct profiler *profiler, unsigned dropped_hooks)
{
	LOCKED(&profiler->lock);
	unsigned cpus;
	int status;

	if (sampler_of(profiler)->kind == SAMPLER_WAITS && dropped_hooks >> HOOKS_SWITCH & 1)
		stack_sampler_pause(profiler->stack_sampler);
	status = watch_cpus(profiler, &cpus);
	return status
		       ?: cpus && profiler->duty.is_attached
			  ? stack_sampler_resume(profiler->stack_sampler)
			  : 0;
}

int profiler_tick(struct profiler *profiler, unsigned dropped_hooks)
{
	if (!profiler)
		return 0;
	return update_hooks(profiler, dropped_hooks)
		       ?: profile_files_catch_up(&profiler->files, false);
}

static int stop_recording(struct profiler *profiler)
{
	LOCKED(&profiler->lock);

	profiler->is_recording = false;
	return stack_sampler_finish(profiler->stack_sampler);
}

static int add_losses(const struct profiler *profiler, struct snapshot *snapshot)
{
	const volatile struct profile_control *control =
		stack_sampler_control(profiler->stack_sampler);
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

int profiler_finish(struct profiler *profiler, const struct region_table *regions,
		    unsigned dropped_hooks, struct snapshot *snapshot)
{
	struct recording recording;
	int status;

	if (!profiler)
		return 0;
	status = stop_recording(profiler) ?: profile_files_catch_up(&profiler->files, true);
	snapshot->overhead.hooks_ns += (uint64_t)hooks_ns(profiler);
	profile_files_drop_changed(&profiler->files);
	recording = (struct recording){profiler->request,	regions,
				       profiler->stack_sampler, &profiler->files,
				       profiler->has_paused,	dropped_hooks >> HOOKS_SWITCH & 1};
	status = status
			 ?: profile_begin(&snapshot->profile, sampler_of(profiler)->name,
					  sampler_of(profiler)->unit);
	return status ?: recording_add_samples(&recording, snapshot) ?: recording_reconcile(&recording, snapshot) ?:
	       add_losses(profiler, snapshot);
}
