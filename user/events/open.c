/* Every call of perf_event_open for a counter. */
#include "events/event.h"

#include "base/cleanup.h"
#include "events/workload.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct place {
	unsigned core;
	pid_t pid;
	int cpu;
	bool pinned;
	uint64_t read_format;
	unsigned frequency; /* of samples; 0 if it only counts */
};

static int open_counter(const struct counter *counter, const struct place *place, int leader)
{
	const struct encoding *encoding = &counter->on[counter->core ? place->core : 0];
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = encoding->type,
		.config = encoding->config[0],
		.config1 = encoding->config[1],
		.config2 = encoding->config[2],
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | place->read_format,
		/* A precise counter is only tried here, and must have a period. */
		.sample_period = counter->precise ? INT32_MAX : place->frequency,
		.precise_ip = counter->precise,
		.freq = place->frequency != 0,
		.disabled = leader < 0,
		.pinned = leader < 0 && place->pinned,
		.exclude_user = !(counter->mode & MODE_USER),
		.exclude_kernel = !(counter->mode & MODE_KERNEL),
		.exclude_hv = counter->mode != MODE_ALL,
		/* A guest's work is not its host thread's. Other PMUs refuse any exclusion. */
		.exclude_guest = counter->core,
	};

	if (!encoding->present)
		return -ENODEV;

	int fd = (int)syscall(SYS_perf_event_open, &attr, place->pid, place->cpu, leader,
			      PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int fail_group(int *fds, unsigned opened, unsigned count, int code)
{
	for (unsigned i = 0; i < count; i++) {
		if (i < opened)
			close(fds[i]);
		fds[i] = code;
	}
	return code;
}

/* The members share their leader's times, so a group that lacks one would misreport it. */
static int open_group(const struct counter *group, unsigned count, const struct place *place,
		      int *fds)
{
	for (unsigned i = 0; i < count; i++) {
		fds[i] = open_counter(&group[i], place, i ? fds[0] : -1);
		if (fds[i] < 0)
			return fail_group(fds, i, count, fds[i]);
	}
	if (ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0))
		return fail_group(fds, count, count, -errno);
	return 0;
}

struct reading {
	uint64_t value, running_ns;
};

/* A pinned group that did not fit reads as the end of a file. */
static bool read_counted(int leader, struct reading *reading)
{
	return read(leader, reading, sizeof(*reading)) == sizeof(*reading) && reading->running_ns;
}

static bool has_counted(int leader)
{
	return read_counted(leader, &(struct reading){});
}

static void open_on_cpu(const struct pmu_host *host, const struct counter *group, unsigned count,
			struct place place, int *fds)
{
	int core = group->core ? pmu_core_of_cpu(host, place.cpu) : 0;

	place.core = core;
	place.pid = -1;
	if (core < 0)
		fail_group(fds, 0, count, core);
	else if (!open_group(group, count, &place, fds) && place.pinned && !has_counted(fds[0]))
		fail_group(fds, count, count, -ENOSPC);
}

int pmu_open_own_group(const struct counter *group, unsigned count, unsigned core, int *fds)
{
	/* The kernel allocates memory for each read of a group. */
	struct place place = {.core = core,
			      .cpu = -1,
			      .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID |
					     (count > 1 ? PERF_FORMAT_GROUP : 0)};

	return open_group(group, count, &place, fds);
}

/* On a CPU by choice: the first counter on a task waits for an RCU grace period. */
static int open_briefly(const struct counter *group, unsigned count, struct place place, int *fds)
{
	int code;

	place.pid = -1;
	code = open_group(group, count, &place, fds);
	if (code != -EACCES && code != -EPERM)
		return code;
	place.pid = 0;
	place.cpu = -1;
	return open_group(group, count, &place, fds);
}

int pmu_count_workload(const struct pmu_host *host, const struct counter *counter, unsigned size,
		       struct workload_reading *reading)
{
	int cpu = sched_getcpu(), core = pmu_core_of_cpu(host, cpu), opened;
	struct place place = {.core = core, .cpu = cpu, .pinned = true};
	int code = cpu < 0 || core < 0 ? -ENODEV : open_briefly(counter, 1, place, &opened);
	struct reading counted;

	if (code)
		return code;

	AUTO_CLOSE int fd = opened;

	code = workload_run(size);
	if (code)
		return code;
	if (!read_counted(fd, &counted) || sched_getcpu() != cpu)
		return -EAGAIN;
	*reading = (struct workload_reading){core, counted.value};
	return 0;
}

static int try_on_core(const struct counter *group, unsigned count, unsigned core, int cpu)
{
	int fds[COUNTER_LIMIT] = {};
	int code = open_briefly(group, count, (struct place){.core = core, .cpu = cpu}, fds);

	/* The kernel accepts a group that can never run beside a pinned one, such as a watchdog. */
	return code ? code : fail_group(fds, count, count, has_counted(fds[0]) ? 0 : -EBUSY);
}

int pmu_try_group(const struct pmu_host *host, const struct counter *group, unsigned count)
{
	int worst = -ENODEV;

	for (unsigned core = 0; core < CORE_TYPE_LIMIT; core++) {
		int cpu = group->on[core].present ? pmu_first_cpu(host, core) : -ENODEV;

		if (cpu < 0)
			continue;

		int code = try_on_core(group, count, core, cpu);

		if (code && code != -EBUSY)
			return code;
		if (worst != -EBUSY)
			worst = code;
	}
	return worst;
}

void event_set_open_cpu(const struct event_set *set, int cpu, bool pinned, int fds[COUNTER_LIMIT])
{
	const struct slot_layout *layout = &set->layout;
	struct place place = {
		.cpu = cpu, .pinned = pinned || set->frequency, .frequency = set->frequency};

	for (unsigned first = 0, end; first < layout->counter_count; first = end) {
		end = first + 1;
		while (end < layout->counter_count && layout->counters[end].running == SLOT_NONE)
			end++;
		open_on_cpu(&set->host, &set->counters[first], end - first, place, &fds[first]);
	}
}
