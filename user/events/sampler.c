#include "events/sampler.h"

#include "base/cleanup.h"
#include "events/spelling.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
	CLOCK_PERIOD_LEAST_NS = 10000
};

static const char CHOICES[] =
	"\n  profile takes page-faults, minor-faults, major-faults, off-cpu-time, cpu-clock,"
	"\n  resident-growth, or one hardware event";

/* One of the totals that need no perf counter, if its source can be sampled. */
static bool find_total(struct sampler *sampler)
{
	const struct source_info *source;
	char bare[EVENT_NAME_LIMIT];
	struct event event = {};
	enum mode mode;

	snprintf(bare, sizeof(bare), "%s", sampler->is_growth ? "page-faults" : sampler->name);
	mode = event_cut_modifiers(bare);
	/* For `stat`, "faults" is a set. */
	if (spelling_totals.resolve(&(struct spelling_request){.name = strcasecmp(bare, "faults")
									       ? bare
									       : "page-faults"},
				    &event))
		return false;
	source = &SOURCES[__builtin_ctz(event.added)];
	if (event.subtracted & SOURCE_BIT(SOURCE_OFF_CPU)) {
		sampler->totals = "cpu-time";
		sampler->counter.on[0] =
			(struct encoding){true, PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_CLOCK}};
	} else if (source->sampler == SAMPLER_FAULTS) {
		sampler->totals = "minor-faults,major-faults";
		sampler->minor = event.added != SOURCE_BIT(SOURCE_MAJOR_FAULTS);
		sampler->major = event.added != SOURCE_BIT(SOURCE_MINOR_FAULTS);
	} else if (source->sampler && !mode) {
		sampler->totals = "off-cpu-time";
	} else {
		return false;
	}
	sampler->kind = source->sampler ?: SAMPLER_COUNTER;
	sampler->unit = sampler->is_growth ? UNIT_BYTES : event.unit;
	sampler->counter.mode = mode ?: MODE_ALL;
	return true;
}

/* Opening it proves nothing alone, since a PMU without the feature may ignore the request. */
unsigned sampler_precision(const struct pmu_host *host, struct counter counter)
{
	char offered[PMU_TEXT_LIMIT];

	counter.precise = counter.core ? PRECISE_NO_SKID : 0;
	for (unsigned core = 0; core < host->core_count; core++) {
		if (!counter.on[core].present)
			continue;
		pmu_read(host, offered, PMU_DEVICES "/%s/caps/max_precise", host->cores[core].name);
		counter.precise = MIN(counter.precise, strtoul(offered, nullptr, 10));
	}
	while (counter.precise && host->try_group(host, &counter, 1))
		counter.precise--;
	return counter.precise;
}

static int find_counter(struct sampler *sampler, struct error *error)
{
	struct event_options options = {.lists = &sampler->name, .list_count = 1};
	struct event_set *set;
	const struct event *event;
	int status;

	if (strchr(sampler->name, ',') && !strchr(sampler->name, '/'))
		return error_set(error, -EINVAL, "a profile is of one event, not of '%.200s'",
				 sampler->name);
	status = event_set_parse(&options, &set, error);
	if (status)
		return status;
	/* The first event is wall-time, which every set has. */
	event = &set->events.items[set->events.count - 1];
	if (set->events.count == 2 && !event_available(event))
		status = error_set(error, -ENOTSUP,
				   "cannot sample %s: %s\n  -e cpu-clock works everywhere",
				   sampler->name, event->reason);
	else if (set->events.count != 2 || event->term_count != 1)
		status = error_set(error, -EINVAL, "cannot sample %s: it is not one counter%s",
				   sampler->name, CHOICES);
	sampler->kind = SAMPLER_COUNTER;
	sampler->totals = sampler->name;
	sampler->counter = event->terms[0].counter;
	sampler->counter.precise = status ? 0 : sampler_precision(&set->host, sampler->counter);
	sampler->host = set->host;
	event_set_free(set);
	return status;
}

/* Past this the kernel throttles, and samples would be lost unseen. */
static uint64_t highest_frequency(void)
{
	AUTO_FCLOSE FILE *setting = fopen("/proc/sys/kernel/perf_event_max_sample_rate", "re");
	char text[32];

	return setting && fgets(text, sizeof(text), setting) ? strtoull(text, nullptr, 10)
							     : UINT64_MAX;
}

static int check_rate(struct sampler *sampler, struct error *error)
{
	uint64_t highest = highest_frequency();

	if (sampler->period && sampler->frequency)
		return error_set(error, -EINVAL, "-c and -F do not go together: give only one");
	if (sampler->kind != SAMPLER_COUNTER && sampler->frequency)
		return error_set(error, -EINVAL,
				 "-F is for cpu-clock and hardware events\n"
				 "  to record only some of %s: -c N takes one in N",
				 sampler->name);
	if (sampler->kind != SAMPLER_COUNTER)
		return sampler->period >> 16
			       ? error_set(error, -EINVAL, "-c is at most 65535 for %s",
					   sampler->name)
			       : 0;
	if (sampler->unit == UNIT_NS && sampler->period && sampler->period < CLOCK_PERIOD_LEAST_NS)
		return error_set(error, -EINVAL, "-c is in ns for %s, and at least %d",
				 sampler->name, CLOCK_PERIOD_LEAST_NS);
	if (sampler->frequency > highest)
		return error_set(error, -EINVAL,
				 "-F is at most %" PRIu64
				 " here, by kernel.perf_event_max_sample_rate",
				 highest);
	if (!sampler->period && !sampler->frequency)
		sampler->frequency = highest < SAMPLE_FREQUENCY ? highest : SAMPLE_FREQUENCY;
	return 0;
}

int sampler_parse(const char *name, struct sampler *sampler, struct error *error)
{
	sampler->name = name;
	sampler->is_growth = strcmp(name, "resident-growth") == 0;
	return (find_total(sampler) ? 0 : find_counter(sampler, error))
		       ?: check_rate(sampler, error);
}

static bool can_interrupt(const struct counter *counter)
{
	return counter->core || counter->on[0].type == PERF_TYPE_SOFTWARE;
}

unsigned sampler_fit_copies(const struct event_set *set)
{
	struct counter on_core[COUNTER_LIMIT];
	unsigned count = 0, fitting = 0;

	for (unsigned i = 0; i < set->layout.counter_count; i++)
		if (set->counters[i].core)
			on_core[count++] = set->counters[i];
	for (unsigned i = 0; i < set->layout.counter_count; i++) {
		const struct counter *counter = &set->counters[i];

		if (!can_interrupt(counter) || (counter->core && count == COUNTER_LIMIT))
			continue;
		if (counter->core) {
			on_core[count] = *counter;
			if (set->host.try_group(&set->host, on_core, count + 1))
				continue;
			count++;
		}
		fitting |= 1U << i;
	}
	return fitting;
}

struct sampler sampler_of_copy(const struct event_set *set, unsigned counter, uint64_t frequency)
{
	return (struct sampler){.frequency = frequency,
				.kind = SAMPLER_COUNTER,
				.unit = UNIT_COUNT,
				.counter = set->counters[counter],
				.host = set->host,
				.may_take_turns = true};
}

int sampler_open_cpu(const struct sampler *sampler, int cpu)
{
	const struct counter *counter = &sampler->counter;
	int core = counter->core ? pmu_core_of_cpu(&sampler->host, cpu) : 0, fd;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_period = sampler->period ?: sampler->frequency,
		.freq = !sampler->period,
		.disabled = true,
		.precise_ip = counter->precise,
		/* Or PEBS would batch samples of a fixed period, long after their stacks are gone.
		 */
		.wakeup_events = counter->precise != 0,
		/* Without it, the kernel refuses a program that calls bpf_get_stack. */
		.sample_type =
			counter->precise && sampler->has_kernel_frames ? PERF_SAMPLE_CALLCHAIN : 0,
		.pinned = !sampler->may_take_turns,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_idle = sampler->unit == UNIT_NS,
		.exclude_user = !(counter->mode & MODE_USER),
		.exclude_kernel = !(counter->mode & MODE_KERNEL),
		.exclude_hv = counter->mode != MODE_ALL,
		.exclude_guest = counter->core,
	};

	if (core < 0 || !counter->on[core].present)
		return -ENODEV;
	attr.type = counter->on[core].type;
	attr.config = counter->on[core].config[0];
	attr.config1 = counter->on[core].config[1];
	attr.config2 = counter->on[core].config[2];
	fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}
