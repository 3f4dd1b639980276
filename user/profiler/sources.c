#include "profiler/sources.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/ulimits.h"
#include "budget/breakpoints.h"
#include "budget/bucket.h"
#include "costs/timer.h"
#include "kernel/control.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define BIT(source) (1U << STACKS_##source)

/* With fewer, libbpf would take a test that it cannot open for a feature that the kernel lacks. */
static constexpr unsigned SAMPLER_FDS = 32;

/* The most of the budget that each source's stacks take. A profile's take twice as much. */
static constexpr double SHARES[STACK_SOURCE_COUNT] = {
	[STACKS_TIMER] = 0.25, [STACKS_COUNTER] = 0.2,	  [STACKS_FAULTS] = 0.12,
	[STACKS_WAITS] = 0.08, [STACKS_LONG_WAITS] = 0.4, [STACKS_IO] = 0.05,
};
/* For what the hooks cost the events that are skipped. */
static constexpr double HOOKS_SHARE = 0.25;
/* A debt of so much time's budget halves each share. */
static constexpr double HALVING_NS = 4e8;

/* Rough prices, not measured on the host. That of a profile's faults is. */
static constexpr double WALK_NS = 1500;
static constexpr double HOOK_NS = 40;
static constexpr double FAULT_HOOK_NS = 120;

static double share_of(const struct stack_sources *sources, enum stack_source source)
{
	bool is_profiled = sources->profiled >> source & 1;

	if (is_profiled && source != STACKS_LONG_WAITS)
		return 2 * SHARES[source];
	return source == STACKS_TIMER && sources->profiled ? SHARES[source] / 2 : SHARES[source];
}

static double hooks_share(const struct stack_sources *sources)
{
	return sources->profiled & BIT(FAULTS) ? 2 * HOOKS_SHARE : HOOKS_SHARE;
}

static unsigned profiled_by(const struct sampler *profile)
{
	if (!profile)
		return 0;
	if (profile->kind == SAMPLER_COUNTER)
		return profile->unit == UNIT_NS && profile->counter.mode == MODE_ALL ? BIT(TIMER)
										     : BIT(COUNTER);
	return profile->kind == SAMPLER_FAULTS ? BIT(FAULTS) : WAIT_STACKS;
}

static unsigned needed_by_totals(const struct slot_layout *layout, unsigned counters)
{
	unsigned needed =
		layout->of_source[SOURCE_OFF_CPU] == SLOT_NONE ? 0 : BIT(TIMER) | WAIT_STACKS;

	for (enum source source = 0; source < SOURCE_COUNT; source++)
		if (layout->of_source[source] != SLOT_NONE && SOURCES[source].is_page_fault)
			needed |= BIT(FAULTS);
	if (layout->of_source[SOURCE_READ_BYTES] != SLOT_NONE ||
	    layout->of_source[SOURCE_WRITE_BYTES] != SLOT_NONE)
		needed |= BIT(IO);
	return needed | (counters ? BIT(COUNTER) : 0);
}

/* Every process on a CPU pays for its interrupts, so the rate does not grow for a quiet target. */
static void limit_rate(const struct stack_sources *sources, enum stack_source source,
		       struct sampler *sampler)
{
	int events = source == STACKS_COUNTER ? MAX(__builtin_popcount(sources->counters), 1) : 1;
	double allowed = sources->request->budget * share_of(sources, source) / events;
	/* An odd number of hundreds of ns is unlikely to keep step with the target's timers. */
	uint64_t period_ns =
		allowed > 0
			? (uint64_t)((sources->interrupt_ns + WALK_NS) / allowed / 200) * 200 + 100
			: 0;

	if (sampler->unit != UNIT_NS && sampler->frequency &&
	    period_ns > NS_PER_S / sampler->frequency)
		sampler->frequency = MAX(NS_PER_S / period_ns, 1);
	else if (sampler->unit == UNIT_NS &&
		 period_ns > (sampler->period ?: NS_PER_S / sampler->frequency))
		sampler->period = period_ns;
}

/* A counter whose copy fails on any CPU is left to the windows. */
static void watch_copies(struct stack_sources *sources, unsigned cpu)
{
	for (unsigned left = sources->counters; left; left &= left - 1) {
		unsigned counter = __builtin_ctz(left);
		struct sampler copy = sampler_of_copy(sources->request->events, counter,
						      sources->counter.frequency);

		if (stack_sampler_watch_samples(sources->stack_sampler, STACKS_COUNTER, counter,
						sampler_open_cpu(&copy, (int)cpu)))
			sources->counters &= ~(1U << counter);
	}
}

/* A CPU that is offline, or of a type that lacks the event, is tried again later. */
static int watch_cpus(struct stack_sources *sources, unsigned *added)
{
	unsigned used = sources->profiled | sources->for_totals;
	struct stack_sampler *sampler = sources->stack_sampler;

	*added = 0;
	for (unsigned cpu = 0; cpu < kernel_cpu_count(sources->kernel); cpu++) {
		int status = 0;

		if (sources->watches_cpu[cpu])
			continue;
		if (sources->profiled & BIT(COUNTER))
			status = stack_sampler_watch_samples(
				sampler, STACKS_COUNTER, 0,
				sampler_open_cpu(&sources->counter, (int)cpu));
		if (!status && used & BIT(TIMER))
			status = stack_sampler_watch_samples(
				sampler, STACKS_TIMER, 0,
				sampler_open_cpu(&sources->timer, (int)cpu));
		if (!status && used & BIT(FAULTS))
			status = stack_sampler_watch_faults(sampler, cpu);
		if (status && status != -ENODEV)
			return status;
		if (!status && !sources->profiled)
			watch_copies(sources, cpu);
		sources->watches_cpu[cpu] = !status;
		*added += !status;
	}
	return 0;
}

static int load(struct stack_sources *sources, struct error *error)
{
	const struct request *request = sources->request;
	const struct sampler *profile = request->profile;
	struct profile_settings settings = {
		.profiled = sources->profiled,
		.one_in = profile && profile->kind != SAMPLER_COUNTER && profile->period
				  ? profile->period
				  : 1,
		.has_regions = request->regions.count,
		.reads_python = profile || request->slowest ||
				request_has_kind(request, REGION_PYTHON) ||
				request_has_kind(request, REGION_AUTO),
		.tracks_growth = request_tracks_growth(request),
		.has_kernel_frames = profile && profile->has_kernel_frames,
		.only_user_mode = profile && profile->counter.mode == MODE_USER,
		.is_precise = profile && profile->counter.precise,
	};
	int status = ulimits_check(SAMPLER_FDS, error)
			     ?: stack_sampler_open(sources->kernel,
						   sources->profiled | sources->for_totals,
						   &settings, &sources->stack_sampler, error);

	if (status)
		return status;
	sources->for_totals &= stack_sampler_sources(sources->stack_sampler);
	if (profile && sources->profiled & ~stack_sampler_sources(sources->stack_sampler))
		return error_set(error, -ENOTSUP,
				 "cannot sample %s: it needs Linux 6.15, or a kernel with kprobes",
				 profile->name);
	return 0;
}

int stack_sources_open(struct stack_sources *sources, const struct request *request,
		       struct kernel *kernel, unsigned copied_counters, struct error *error)
{
	/* A profile has at most one counter, which it samples itself. */
	unsigned counters =
		request->profile ? profiled_by(request->profile) == BIT(COUNTER) : copied_counters;
	unsigned cpus = 0;
	int status;

	*sources = (struct stack_sources){
		request,
		kernel,
		.profiled = profiled_by(request->profile),
		.for_totals = request->regions.count
				      ? needed_by_totals(kernel_layout(kernel), counters)
				      : 0,
		.counters = counters,
		.watches_cpu = calloc(kernel_cpu_count(kernel), sizeof(bool)),
		.lock = PTHREAD_MUTEX_INITIALIZER};
	status = sources->watches_cpu ? sampler_parse("cpu-clock", &sources->timer, error)
						?: load(sources, error)
				      : -ENOMEM;
	if (status)
		return status;
	if ((sources->profiled | sources->for_totals) & (BIT(TIMER) | BIT(COUNTER)))
		sources->interrupt_ns = timer_interrupt_ns();
	sources->counter = sampler_of_copy(request->events, 0, sources->timer.frequency);
	if (sources->profiled & (BIT(TIMER) | BIT(COUNTER)))
		*(sources->profiled == BIT(TIMER) ? &sources->timer : &sources->counter) =
			*request->profile;
	limit_rate(sources, STACKS_TIMER, &sources->timer);
	limit_rate(sources, STACKS_COUNTER, &sources->counter);
	status = watch_cpus(sources, &cpus);
	return status || !cpus ? error_system(error, status ?: -ENODEV, "cannot sample %s",
					      request->profile ? request->profile->name : "stacks")
			       : 0;
}

void stack_sources_close(struct stack_sources *sources)
{
	stack_sampler_close(TAKE(sources->stack_sampler));
	free(TAKE(sources->watches_cpu));
}

unsigned stack_sources_counters(struct stack_sources *sources)
{
	LOCKED(&sources->lock);

	return sources->counters;
}

enum stack_source stack_sources_sliced(const struct stack_sources *sources)
{
	return sources->profiled & BIT(COUNTER) ? STACKS_COUNTER : STACKS_FAULTS;
}

static uint32_t unprofiled_faults(const struct sampler *profile)
{
	uint32_t ignored = 0;

	for (int is_major = 0; is_major < 2; is_major++)
		for (int in_kernel = 0; in_kernel < 2; in_kernel++)
			if (!sampler_takes_fault(profile, is_major, in_kernel))
				ignored |= FAULT_BIT(is_major, in_kernel);
	return ignored;
}

static unsigned needed_counters(const struct stack_sources *sources)
{
	if (sources->profiled || !(sources->dropped_hooks >> HOOKS_COUNTERS & 1))
		return sources->counters;
	return sources->counters &
	       ~event_set_needing_hooks(sources->request->events, HOOKS_COUNTERS).counters;
}

/* Puts a profile's fault hooks in, which is also a trial of their price. */
static int resume_faults(struct stack_sources *sources, unsigned taken)
{
	int status = 0;

	fault_price_begin_trial(&sources->fault_price);
	for (unsigned cpu = 0;
	     (!status || status == -ENODEV) && cpu < kernel_cpu_count(sources->kernel); cpu++)
		status = sources->watches_cpu[cpu]
				 ? stack_sampler_watch_faults(sources->stack_sampler, cpu)
				 : 0;
	if (!status || status == -ENODEV)
		status =
			stack_sampler_take(sources->stack_sampler, taken, needed_counters(sources));
	fault_price_end_trial(&sources->fault_price);
	return status;
}

static int take(struct stack_sources *sources, unsigned taken)
{
	unsigned before = stack_sampler_control(sources->stack_sampler)->taken;
	uint64_t began_ns;
	int status;

	if (!(sources->profiled & BIT(FAULTS) & ~(before & taken)))
		return stack_sampler_take(sources->stack_sampler, taken, needed_counters(sources));
	began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	/* A software event costs each fault a little even while it is disabled. */
	stack_sampler_unwatch(sources->stack_sampler, BIT(FAULTS));
	status = taken & BIT(FAULTS) ? resume_faults(sources, taken)
				     : stack_sampler_take(sources->stack_sampler, taken,
							  needed_counters(sources));
	sources->switching_ns += (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
	return status;
}

static void name_slice(const struct stack_sources *sources)
{
	volatile struct profile_control *control = stack_sampler_control(sources->stack_sampler);

	control->slice_weight = sources->duty.weight;
	control->slice = sources->duty.slice;
	control->last_part_ns = sources->duty.wake_ns - DUTY_SLICE_NS / SLICE_PARTS;
}

static int apply(struct stack_sources *sources)
{
	volatile struct profile_control *control = stack_sampler_control(sources->stack_sampler);
	const struct request *request = sources->request;
	unsigned everywhere = !request->regions.count ? sources->profiled
			      : sources->needs	      ? sources->for_totals | sources->profiled
						      : 0;
	unsigned long_waits = sources->for_totals & BIT(LONG_WAITS), taken;
	int status;

	/* A call that no probe saw begin may be waiting, even while every region is exact. */
	everywhere |= request->budget > 0 ? long_waits : 0;
	taken = everywhere | sources->profiled | (request->slowest ? long_waits : 0);
	/* Waits are timed by the switch hook, and go with it in a storm. */
	sources->watches_switches = kernel_control(sources->kernel)->watches_switches;
	stack_sampler_hook_waits(sources->stack_sampler, sources->watches_switches);
	if (!sources->watches_switches)
		taken &= ~(WAIT_STACKS | ((BIT(TIMER) | BIT(COUNTER)) & ~sources->profiled));
	if (!sources->duty.is_attached)
		taken &= ~(1U << stack_sources_sliced(sources));
	control->everywhere = everywhere;
	control->ignored_faults =
		request->profile && !sources->needs ? unprofiled_faults(request->profile) : 0;
	/* A fault that comes as the hooks go out is still of the last slice. */
	if (sources->duty.is_attached)
		name_slice(sources);
	status = take(sources, sources->is_recording ? taken : 0);
	name_slice(sources);
	return status;
}

/* `rate` is the whole budget, for each ns; 0 if there is none. */
static void set_prices(const struct stack_sources *sources, double rate)
{
	volatile struct profile_control *control = stack_sampler_control(sources->stack_sampler);

	control->step++;
	for (enum stack_source source = 0; rate > 0 && source < STACK_SOURCE_COUNT; source++)
		control->accounts[source].price =
			(uint64_t)fmax(1 / (rate * share_of(sources, source)), 1);
}

int stack_sources_start(struct stack_sources *sources)
{
	LOCKED(&sources->lock);
	volatile struct profile_control *control = stack_sampler_control(sources->stack_sampler);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	duty_start(&sources->duty, now_ns, sources->request->budget * hooks_share(sources),
		   sources->profiled & BIT(FAULTS));
	set_prices(sources, sources->request->budget);
	control->from_ns = control->interval_ns = now_ns;
	sources->is_recording = true;
	return apply(sources);
}

int stack_sources_stop(struct stack_sources *sources)
{
	LOCKED(&sources->lock);

	sources->is_recording = false;
	return apply(sources);
}

int stack_sources_set_need(struct stack_sources *sources, enum stack_need need, bool is_needed)
{
	LOCKED(&sources->lock);
	unsigned before = sources->needs;
	int status;

	sources->needs = is_needed ? before | need : before & ~need;
	if (!before == !sources->needs)
		return 0;
	/* The flush divides each process's totals into the parts with and without stacks. */
	status = sources->is_recording
			 ? apply(sources) ?: kernel_iterate(sources->kernel, ITERATE_FLUSH, 0)
			 : 0;
	control_sample_stacks(sources->kernel, sources->needs);
	return status;
}

int stack_sources_tick(struct stack_sources *sources, unsigned dropped_hooks, bool has_new_cpus)
{
	LOCKED(&sources->lock);

	/* The events of a CPU that went offline are dead. */
	if (has_new_cpus) {
		stack_sampler_unwatch(sources->stack_sampler, ~0U);
		memset(sources->watches_cpu, 0, kernel_cpu_count(sources->kernel) * sizeof(bool));
	}
	sources->dropped_hooks = dropped_hooks;
	/* Another program has come to use the PMU, and the copies make way. */
	if (!sources->profiled && stack_sampler_took_turns(sources->stack_sampler))
		sources->counters = 0;
	return watch_cpus(sources, &(unsigned){}) ?: apply(sources);
}

static double hit_ns(const struct stack_sources *sources, enum stack_source source)
{
	if (source == STACKS_FAULTS)
		return FAULT_HOOK_NS;
	return source == STACKS_TIMER || source == STACKS_COUNTER ? sources->interrupt_ns : HOOK_NS;
}

/* Takes up the faults of a profile since the last call, which were all in this slice. */
static struct stack_costs read_costs(struct stack_sources *sources)
{
	struct stack_costs costs = stack_sampler_costs(sources->stack_sampler);
	double hits = fmax((double)costs.faults.hits - sources->slicing.seen_faults, 0);

	sources->slicing.seen_faults += hits;
	sources->slicing.unseen_faults += hits * (double)(sources->duty.weight - 1);
	sources->dispatch_ns += hits * sources->fault_price.ns * COLD_FACTOR;
	return costs;
}

static double hook_ns_of(const struct stack_sources *sources, const struct stack_costs *costs,
			 enum stack_source source)
{
	if (source == STACKS_FAULTS && sources->profiled & BIT(FAULTS))
		return sources->dispatch_ns + (double)costs->faults.ns;
	return (double)costs->hits[source] * hit_ns(sources, source);
}

static double hooks_ns_of(const struct stack_sources *sources, const struct stack_costs *costs)
{
	double sum = 0;

	for (enum stack_source source = 0; source < STACK_SOURCE_COUNT; source++)
		sum += hook_ns_of(sources, costs, source);
	return sum;
}

double stack_sources_hooks_ns(struct stack_sources *sources)
{
	LOCKED(&sources->lock);
	struct stack_costs costs = read_costs(sources);

	return hooks_ns_of(sources, &costs);
}

struct slicing stack_sources_slicing(struct stack_sources *sources)
{
	LOCKED(&sources->lock);

	read_costs(sources);
	return sources->slicing;
}

/* Sources seldom use all of their shares at once. Gives what is left of each when they do. */
static double limit_sum(struct stack_sources *sources, uint64_t now_ns, double spent_ns,
			double rate)
{
	double elapsed_ns = (double)(now_ns - TAKE_OR(sources->summed_ns, now_ns));
	double cost_ns = spent_ns - TAKE_OR(sources->spent_ns, spent_ns);

	sources->debt_ns = fmin(-bucket_balance(-sources->debt_ns, STACKS_SUM_SHARE * rate,
						NS_PER_S, elapsed_ns, cost_ns),
				rate * NS_PER_S);
	return exp2(-fmax(sources->debt_ns, 0) / (rate * HALVING_NS));
}

int stack_sources_keep_budget(struct stack_sources *sources, double rate, uint64_t *wake_ns,
			      uint64_t *spent_ns)
{
	LOCKED(&sources->lock);
	enum stack_source sliced = stack_sources_sliced(sources);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool was_attached = sources->duty.is_attached;
	int status = 0;

	if (sources->watches_switches != (bool)kernel_control(sources->kernel)->watches_switches)
		status = apply(sources);
	if (status || !sources->is_recording)
		return status;
	if (now_ns >= sources->duty.wake_ns) {
		struct stack_costs costs = read_costs(sources);
		/* A counter with a frequency is within its share already. */
		double sliced_ns =
			sliced == STACKS_COUNTER && !sources->counter.period
				? 0
				: hook_ns_of(sources, &costs, sliced) + sources->switching_ns;

		*spent_ns = costs.recording_ns + (uint64_t)hooks_ns_of(sources, &costs);
		rate *= limit_sum(sources, now_ns, (double)*spent_ns, rate);
		set_prices(sources, rate);
		duty_step(&sources->duty, now_ns, sliced_ns, rate * hooks_share(sources));
		if (sources->duty.is_attached)
			slicing_add(&sources->slicing, (double)sources->duty.weight);
		sources->slices += sources->duty.is_attached && !was_attached;
		status = apply(sources);
	}
	if (sources->needs || sources->profiled)
		*wake_ns = sources->duty.wake_ns;
	return status;
}

unsigned stack_sources_slices(struct stack_sources *sources, bool ends_interval)
{
	LOCKED(&sources->lock);
	unsigned slices = ends_interval ? TAKE_OR(sources->slices, 0) : sources->slices;

	return slices + !sources->duty.is_attached;
}
