/* The governor's thread, and what the loop's thread asks of it. */
#include "governor/internal.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/thread.h"
#include "budget/breakpoints.h"
#include "kernel/uprobes.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>

enum {
	STACK_SIZE = 1 << 18
};

static double rate_of(const struct governor *governor)
{
	return governor->options.budget * governor->reading.cpus;
}

static bool has_new_regions(const struct governor *governor)
{
	return governor->regions.count < attacher_region_count(governor->options.attacher);
}

static bool is_step_due(const struct governor *governor)
{
	const volatile struct control *control = kernel_control(governor->options.kernel);

	return governor->has_thread && !governor->is_suspended && !governor->failure &&
	       (has_new_regions(governor) || control->spent_ns >= control->alarm_ns ||
		clock_ns(CLOCK_MONOTONIC) >= governor->budget.wake_ns);
}

/* Probes that nothing governs must not stay. */
static int fail_if(struct governor *governor, int status)
{
	if (status && !governor->failure) {
		governor->failure = status;
		steps_suspend(governor);
	}
	return governor->failure;
}

/* Does what is due, and gives the time of the next. False if the thread is to end. */
static bool work_once(struct governor *governor, uint64_t *wake_ns)
{
	LOCKED(&governor->lock);
	const struct governed_task *task = &governor->options.task;

	*wake_ns = UINT64_MAX;
	if (is_step_due(governor))
		fail_if(governor, steps_take(governor));
	steps_hurry(governor, governor->budget.is_pressed && !governor->is_suspended);
	if (task->step)
		fail_if(governor,
			task->step(task->context, budget_rate_for_stacks(&governor->budget),
				   wake_ns, &governor->task_ns));
	if (!governor->is_suspended)
		*wake_ns = MIN(*wake_ns, governor->budget.wake_ns);
	pthread_cond_broadcast(&governor->stepped);
	return !governor->is_ending && !governor->failure;
}

static void *govern(void *context)
{
	struct governor *governor = context;
	struct pollfd sources[] = {
		{.fd = kernel_alarm_fd(governor->options.kernel), .events = POLLIN},
		{.fd = governor->wake_fd, .events = POLLIN},
	};

	thread_wake_promptly();
	for (uint64_t wake_ns; work_once(governor, &wake_ns);) {
		struct timespec pause = clock_until(wake_ns);

		ppoll(sources, LENGTH(sources), &pause, nullptr);
		if (sources[0].revents)
			kernel_clear_alarm(governor->options.kernel);
		if (sources[1].revents)
			eventfd_read(governor->wake_fd, &(eventfd_t){});
	}
	return nullptr;
}

static void wake_thread(const struct governor *governor)
{
	if (governor->has_thread)
		eventfd_write(governor->wake_fd, 1);
}

static int start_thread(struct governor *governor)
{
	const struct governor_options *options = &governor->options;
	LOCKED(&governor->lock);
	int status;

	governor->shedding = (struct shedding){
		event_set_needing_hooks(options->events, HOOKS_COUNTERS).counters,
		.restorable = options->has_intervals
				      ? ~0U
				      : 1U << HOOKS_THREAD | 1U << options->spare_hooks,
		.spare = options->spare_hooks};
	governor->cpus_from_ns = clock_ns(CLOCK_MONOTONIC);
	steps_take_reading(governor);
	budget_start(&governor->budget, options->budget, uprobes_batch_limit(options->kernel) == 1,
		     governor->cpus_from_ns, &governor->reading);
	governor->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	status = governor->wake_fd < 0
			 ? -errno
			 : thread_start(&governor->thread, STACK_SIZE, govern, governor);
	governor->has_thread = !status;
	return status;
}

int governor_open(const struct governor_options *options, struct governor **opened)
{
	struct governor *governor = malloc(sizeof(*governor));

	*opened = governor;
	if (!governor)
		return -ENOMEM;
	*governor = (struct governor){.options = *options,
				      .wake_fd = -1,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .stepped = PTHREAD_COND_INITIALIZER,
				      .reading.cpus = 1};
	return options->budget > 0 ? start_thread(governor) : 0;
}

void governor_close(struct governor *governor)
{
	if (!governor)
		return;
	pthread_mutex_lock(&governor->lock);
	governor->is_ending = true;
	pthread_mutex_unlock(&governor->lock);
	wake_thread(governor);
	if (governor->has_thread)
		pthread_join(governor->thread, nullptr);
	cleanup_fd(&governor->wake_fd);
	budget_free(&governor->budget);
	estimates_free(&governor->estimates);
	sparing_free(&governor->sparing);
	ARRAY_FREE(&governor->regions);
	ARRAY_FREE(&governor->counts);
	free(governor);
}

int governor_admit(struct governor *governor)
{
	LOCKED(&governor->lock);

	if (!has_new_regions(governor) || !is_step_due(governor))
		return governor->failure;
	wake_thread(governor);
	return fail_if(governor, steps_take(governor));
}

int governor_begin(struct governor *governor)
{
	LOCKED(&governor->lock);
	int status = governor->has_thread ? steps_take(governor) ?: work_begin(governor) : 0;

	governor->reported_hooks_ns = hooks_read_usage(governor);
	wake_thread(governor);
	return fail_if(governor, status);
}

/* Of all threads but the caller's and the governor's. */
static uint64_t helper_threads_ns(const struct governor *governor)
{
	uint64_t all_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	return excess(all_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) + steps_thread_ns(governor));
}

int governor_take_turn(struct governor *governor, const struct loop_turn *turn)
{
	LOCKED(&governor->lock);
	struct loop_turn before = TAKE_OR(governor->loop, *turn);
	uint64_t helpers_ns =
		MAX(excess(helper_threads_ns(governor), turn->polling_ns), governor->helpers_ns);
	uint64_t helped_ns = helpers_ns - TAKE_OR(governor->helpers_ns, helpers_ns);

	governor->loop.following_ns += before.following_ns;
	governor->loop.other_ns += before.other_ns + (turn->is_start ? 0 : helped_ns);
	return governor->failure;
}

void governor_charge(struct governor *governor, const struct setup_charge *charges, size_t count)
{
	LOCKED(&governor->lock);
	double paid_ns = 0;

	for (const struct setup_charge *charge = charges; charge < charges + count; charge++) {
		bool is_governed = charge->region < governor->regions.count;
		bool was_hit = is_governed && governor->counts.items[charge->region].spent_ns;
		double cost_ns =
			COLD_FACTOR * (charge->cost_ns + (was_hit ? charge->removal_ns : 0));
		bool is_paid = attacher_allows(governor->options.attacher, charge->region);

		paid_ns += is_paid ? cost_ns : 0;
		if (is_governed) {
			governor->regions.items[charge->region].potential_setup_ns += cost_ns;
			governor->regions.items[charge->region].setup_ns += is_paid ? cost_ns : 0;
		}
	}
	governor->setup_ns += paid_ns;
	control_spend(governor->options.kernel, (uint64_t)paid_ns);
	if (is_step_due(governor))
		wake_thread(governor);
}

struct governor_state governor_state(struct governor *governor)
{
	LOCKED(&governor->lock);

	return (struct governor_state){rate_of(governor), governor->shedding.dropped,
				       governor->interval_drops};
}

int governor_suspend(struct governor *governor)
{
	LOCKED(&governor->lock);
	int status = governor->has_thread ? steps_suspend(governor) : 0;

	governor->is_suspended = true;
	if (governor->has_thread)
		uprobes_await_detached(governor->options.kernel);
	return status;
}

void governor_resume(struct governor *governor)
{
	LOCKED(&governor->lock);

	governor->is_suspended = false;
	governor->budget.wake_ns = 0;
	wake_thread(governor);
}

/* Takes what belongs to the interval as a whole, and starts the next. */
static void end_interval(struct governor *governor, struct budget_report *report)
{
	uint64_t hooks_ns = hooks_read_usage(governor), setup_ns = (uint64_t)governor->setup_ns;

	report->hooks_ns = hooks_ns - TAKE_OR(governor->reported_hooks_ns, hooks_ns);
	report->setup_ns = setup_ns - TAKE_OR(governor->reported_setup_ns, setup_ns);
	governor->interval_drops = governor->shedding.dropped;
	estimates_restart(&governor->estimates);
}

static void report_counted(struct governor *governor, enum report_kind kind,
			   struct budget_report *report)
{
	if (report->regions.count)
		work_read_counts(governor);
	for (size_t i = 0; i < report->regions.count; i++) {
		uint64_t counted = governor->counts.items[i].counted;
		uint64_t *reported = &governor->regions.items[i].reported_counted;

		report->regions.items[i].counted = counted - *reported;
		report->regions.items[i].has_ever_counted = counted;
		*reported = kind == REPORT_SO_FAR ? *reported : counted;
	}
}

int governor_report(struct governor *governor, enum report_kind kind, struct budget_report *report)
{
	LOCKED(&governor->lock);
	int status = 0;

	/* The calls of a short window must all be in the same interval as its work. */
	governor->is_reporting = true;
	while (kind != REPORT_LAST && governor->budget.is_pressed && !governor->failure &&
	       !governor->is_suspended)
		pthread_cond_wait(&governor->stepped, &governor->lock);
	if (governor->has_thread)
		status = work_add_new_regions(governor) ?: work_end_stretch(governor) ?: work_forget_ended(governor);
	governor->is_reporting = kind != REPORT_SO_FAR;
	if (!status && kind != REPORT_SO_FAR)
		status = kernel_iterate(governor->options.kernel,
					kind == REPORT_LAST ? ITERATE_FINISH : ITERATE_FLUSH, 0);
	*report = (struct budget_report){.until_ns = clock_ns(CLOCK_MONOTONIC),
					 .dropped_hooks = governor->interval_drops};
	status = status ?: estimates_report(&governor->estimates, report) ?: sparing_report(governor, kind, report);
	report_counted(governor, kind, report);
	if (kind != REPORT_SO_FAR)
		end_interval(governor, report);
	return status ?: governor->failure;
}

void governor_end_report(struct governor *governor)
{
	LOCKED(&governor->lock);

	governor->is_reporting = false;
}
