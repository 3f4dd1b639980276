/* Takes a meter's readings. */
#include "lib/meter.h"

#include "events/event.h"

#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	BLOCK_BYTES = 512,
	STACK_ROOM = 2048
};

static uint64_t read_ticks(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return 0; /* only x86 has the event */
#endif
}

void meter_start_clocks(struct meter *meter)
{
	meter->first_ns = meter->wall_ns = clock_ns(CLOCK_MONOTONIC_RAW);
	meter->first_ticks = read_ticks();
	meter->first_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void put(const struct slot_layout *layout, enum source source, uint64_t value,
		uint64_t *slots)
{
	if (layout->of_source[source] != SLOT_NONE)
		slots[layout->of_source[source]] = value;
}

void slots_from_usage(const struct slot_layout *layout, int who, uint64_t *slots)
{
	struct rusage usage;

	getrusage(who, &usage);
	put(layout, SOURCE_MINOR_FAULTS, usage.ru_minflt, slots);
	put(layout, SOURCE_MAJOR_FAULTS, usage.ru_majflt, slots);
	put(layout, SOURCE_VOLUNTARY, usage.ru_nvcsw, slots);
	put(layout, SOURCE_INVOLUNTARY, usage.ru_nivcsw, slots);
	put(layout, SOURCE_READ_BYTES, usage.ru_inblock * BLOCK_BYTES, slots);
	put(layout, SOURCE_WRITE_BYTES, usage.ru_oublock * BLOCK_BYTES, slots);
}

/* The two clocks are read a moment apart, so their difference is kept from going back or ahead. */
static void read_cpu_clock(struct meter *meter, uint64_t *slots)
{
	uint64_t elapsed_ns = slots[SLOT_WALL] - meter->first_ns;
	uint64_t ticks = read_ticks() - meter->first_ticks;
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - meter->first_cpu_ns;
	int64_t passed_ns = (int64_t)(slots[SLOT_WALL] - meter->wall_ns);
	int64_t off_ns = MIN((int64_t)(elapsed_ns - cpu_ns - meter->off_cpu_ns), passed_ns);

	if (passed_ns > 0) {
		off_ns = MAX(off_ns, 0);
		meter->wall_ns = slots[SLOT_WALL];
		meter->off_cpu_ns += off_ns;
		meter->ticks += (uint64_t)((double)(passed_ns - off_ns) * (double)ticks /
					   (double)elapsed_ns);
	}
	put(meter->layout, SOURCE_OFF_CPU, meter->off_cpu_ns, slots);
}

/* Its line is: time on a CPU, time waiting for one, turns. */
static void read_schedstat(struct meter *meter, uint64_t *slots)
{
	char line[96] = "";
	int saved = errno;

	if (syscall(SYS_pread64, meter->schedstat_fd, line, sizeof(line) - 1, 0) > 0)
		put(meter->layout, SOURCE_RUNQUEUE,
		    strtoull(line + strcspn(line, " "), nullptr, 10), slots);
	else
		meter_add_missing(meter,
				  (struct totals_mask){.sources = SOURCE_BIT(SOURCE_RUNQUEUE)},
				  -EBADF);
	errno = saved;
}

static void read_group(struct meter *meter, struct meter_group *group, uint64_t *slots)
{
	uint64_t enabled_ns = 0, running_ns = 0;
	struct group_reading reading;

	if (group->is_clock_ticks)
		slots[group->slots[0]] = meter->ticks;
	for (const struct perf_group *part = group->on; part < group->on + CORE_TYPE_LIMIT;
	     part++) {
		if (!part->count)
			continue;
		if (!perf_group_read(part, &reading)) {
			meter_add_missing(meter, group->serves, -EBADF);
			group->is_broken = true;
			return;
		}
		for (unsigned i = 0; i < group->count; i++)
			slots[group->slots[i]] += reading.counters[i].value;
		enabled_ns = enabled_ns ?: reading.enabled_ns;
		running_ns += reading.running_ns;
	}
	if (group->running == SLOT_NONE)
		return;
	slots[group->running] = running_ns;
	slots[group->running + 1] = enabled_ns > running_ns ? enabled_ns - running_ns : 0;
}

/* If the marker's own frames reach a new page of stack, it faults before the reading. */
__attribute__((noinline)) static void touch_stack(void)
{
	char room[STACK_ROOM];

	room[0] = 0;
	__asm__ volatile("" : : "r"(room) : "memory");
}

void meter_read(struct meter *meter, uint64_t *slots)
{
	touch_stack();
	slots[SLOT_WALL] = clock_ns(CLOCK_MONOTONIC_RAW);
	memset(slots + SLOT_PROBE, 0, (meter->layout->slot_count - SLOT_PROBE) * sizeof(*slots));
	if (meter->reads_cpu_clock)
		read_cpu_clock(meter, slots);
	if (meter->reads_usage)
		slots_from_usage(meter->layout, RUSAGE_THREAD, slots);
	if (meter->schedstat_fd >= 0 && !(meter->missing.sources & SOURCE_BIT(SOURCE_RUNQUEUE)))
		read_schedstat(meter, slots);
	for (struct meter_group *group = meter->groups; group < meter->groups + meter->group_count;
	     group++)
		if (!group->is_broken)
			read_group(meter, group, slots);
}
