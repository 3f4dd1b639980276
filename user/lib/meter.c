/* Opens what a meter reads. */
#include "lib/meter.h"

#include "events/event.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <unistd.h>

const unsigned USAGE_SOURCES = SOURCE_BIT(SOURCE_MINOR_FAULTS) | SOURCE_BIT(SOURCE_MAJOR_FAULTS) |
			       SOURCE_BIT(SOURCE_VOLUNTARY) | SOURCE_BIT(SOURCE_INVOLUNTARY) |
			       SOURCE_BIT(SOURCE_READ_BYTES) | SOURCE_BIT(SOURCE_WRITE_BYTES);

/* User mode comes first, because it is all that a stricter host allows. */
static const struct {
	enum source source;
	uint64_t config;
	enum mode mode;
} SOFTWARE[] = {
	{SOURCE_USER_TRAPS, PERF_COUNT_SW_PAGE_FAULTS, MODE_USER},
	{SOURCE_KERNEL_TRAPS, PERF_COUNT_SW_PAGE_FAULTS, MODE_KERNEL},
	{SOURCE_MIGRATIONS, PERF_COUNT_SW_CPU_MIGRATIONS, MODE_ALL},
};

static bool is_tsc(const struct pmu_host *host, const struct counter *group, unsigned count)
{
	char type[PMU_TEXT_LIMIT];

	return count == 1 && !group->core && !group->on[0].config[0] && group->mode == MODE_ALL &&
	       pmu_read(host, type, PMU_DEVICES "/msr/type") == 0 &&
	       strtoul(type, nullptr, 10) == group->on[0].type;
}

static int try_group(const struct pmu_host *host, const struct counter *group, unsigned count)
{
	return is_tsc(host, group, count) ? 0 : pmu_try_group(host, group, count);
}

int meter_parse_events(const char *list, struct event_set **events, struct error *error)
{
	struct pmu_host host;
	struct event_options options = {.lists = &list, .list_count = list && *list, .host = &host};
	int status;

	pmu_host_read(&host, "/sys", try_group, pmu_count_workload);
	pmu_host_keep_online(&host);
	status = event_set_parse(&options, events, error);
	if (status)
		return status;
	event_set_drop(*events, (struct totals_mask){.sources = SOURCE_BIT(SOURCE_FAULT_TIME)},
		       "only the regionstat tool can time faults");
	for (enum wait_cause cause = 0; cause < WAIT_CAUSE_COUNT; cause++)
		if (cause != WAIT_RUNQUEUE)
			event_set_drop(
				*events,
				(struct totals_mask){.sources = SOURCE_BIT(WAIT_SOURCES[cause])},
				"only the regionstat tool can tell why a thread waits");
	return 0;
}

static void open_software(struct meter *meter)
{
	struct meter_group *group = &meter->groups[meter->group_count];
	struct counter counters[LENGTH(SOFTWARE)];
	enum source sources[LENGTH(SOFTWARE)];
	int status;

	for (size_t i = 0; i < LENGTH(SOFTWARE); i++) {
		unsigned slot = meter->layout->of_source[SOFTWARE[i].source];

		if (slot == SLOT_NONE)
			continue;
		counters[group->count] =
			(struct counter){.on = {{true, PERF_TYPE_SOFTWARE, {SOFTWARE[i].config}}},
					 .mode = SOFTWARE[i].mode};
		sources[group->count] = SOFTWARE[i].source;
		group->serves.sources |= SOURCE_BIT(SOFTWARE[i].source);
		group->slots[group->count++] = slot;
	}
	group->running = SLOT_NONE;
	while (group->count && (status = perf_group_open(group->on, counters, group->count, 0)))
		meter_add_missing(
			meter, (struct totals_mask){.sources = SOURCE_BIT(sources[--group->count])},
			status);
	if (group->count)
		meter->group_count++;
	else
		*group = (struct meter_group){};
}

static void open_counters(struct meter *meter, const struct event_set *events, unsigned first,
			  unsigned count)
{
	struct meter_group *group = &meter->groups[meter->group_count++];
	const struct counter *counters = &events->counters[first];
	int status = 0;

	group->serves.counters = ((1U << count) - 1) << first;
	group->running = meter->layout->counters[first].running;
	for (; group->count < count; group->count++)
		group->slots[group->count] = meter->layout->counters[first + group->count].value;
	for (unsigned core = 0; !status && core < CORE_TYPE_LIMIT; core++)
		if (counters->on[core].present)
			status = perf_group_open(&group->on[core], counters, count, core);
	group->is_clock_ticks = status && is_tsc(&events->host, counters, count);
	meter->reads_cpu_clock |= group->is_clock_ticks;
	if (status && !group->is_clock_ticks)
		meter_add_missing(meter, group->serves, status);
}

static void open_schedstat(struct meter *meter)
{
	int fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);

	meter->schedstat_fd = fd < 0 ? -errno : move_out_of_reach(fd);
	if (meter->schedstat_fd < 0)
		meter_add_missing(meter,
				  (struct totals_mask){.sources = SOURCE_BIT(SOURCE_RUNQUEUE)},
				  meter->schedstat_fd);
}

int meter_open(struct meter *meter, const struct event_set *events, struct arena *arena)
{
	const struct slot_layout *layout = event_set_layout(events);

	*meter = (struct meter){
		.layout = layout,
		.reads_cpu_clock = layout->of_source[SOURCE_OFF_CPU] != SLOT_NONE,
		.schedstat_fd = -1,
		.groups =
			arena_allocate(arena, (layout->counter_count + 1) * sizeof(*meter->groups)),
	};
	if (!meter->groups)
		return -ENOMEM;
	for (unsigned source = 0; source < SOURCE_COUNT; source++)
		meter->reads_usage |=
			USAGE_SOURCES >> source & 1 && layout->of_source[source] != SLOT_NONE;
	if (layout->of_source[SOURCE_RUNQUEUE] != SLOT_NONE)
		open_schedstat(meter);
	open_software(meter);
	for (unsigned first = 0, end = 1; first < layout->counter_count; first = end++) {
		while (end < layout->counter_count && layout->counters[end].running == SLOT_NONE)
			end++;
		open_counters(meter, events, first, end - first);
	}
	meter_start_clocks(meter);
	return 0;
}

void meter_close(struct meter *meter)
{
	for (unsigned i = 0; i < meter->group_count; i++)
		for (unsigned core = 0; core < CORE_TYPE_LIMIT; core++)
			perf_group_close(&meter->groups[i].on[core], true);
	if (meter->schedstat_fd >= 0 && !(meter->missing.sources & SOURCE_BIT(SOURCE_RUNQUEUE)))
		close(meter->schedstat_fd);
}

void meter_drop_missing(const struct meter *meter, struct event_set *events)
{
	struct error reason;

	if (meter->failure == -EACCES || meter->failure == -EPERM)
		error_set(&reason, 0,
			  "this process may not count it; see kernel.perf_event_paranoid");
	else
		error_system(&reason, meter->failure, "the kernel would not count it");
	event_set_drop(events, meter->missing, reason.text);
}
