#include "engine/cpus.h"

#include "base/cleanup.h"

#include <sys/stat.h>

/*
 * Changes each time that the CPU comes online, however briefly it was gone, since the kernel makes
 * this directory anew each time. 0 while the CPU is offline.
 */
static ino_t online_id_of(unsigned cpu)
{
	struct stat topology;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/topology", cpu);
	return stat(path, &topology) ? 0 : topology.st_ino;
}

/* failures[i] becomes 0 once counter i has opened somewhere. */
static void open_counters(const struct cpus *cpus, unsigned cpu, int failures[COUNTER_LIMIT])
{
	int fds[COUNTER_LIMIT];

	event_set_open_cpu(cpus->events, (int)cpu, cpus->pins_counters, fds);
	for (unsigned i = 0; i < event_set_layout(cpus->events)->counter_count; i++) {
		int status = fds[i] < 0 ? fds[i] : kernel_set_counter(cpus->kernel, i, cpu, fds[i]);

		failures[i] = failures[i] ? status : 0;
	}
}

/* A CPU's perf events end for good when it goes offline. Returns how many CPUs got new ones. */
static int watch_new_cpus(struct cpus *cpus, int failures[COUNTER_LIMIT])
{
	int added = 0;

	for (unsigned cpu = 0; cpu < kernel_cpu_count(cpus->kernel); cpu++) {
		ino_t online_id = online_id_of(cpu);
		int status;

		if (!online_id || online_id == cpus->online_ids[cpu])
			continue;
		status = kernel_watch_cpu(cpus->kernel, cpu);
		if (status == -ENODEV) /* it is on its way in or out */
			continue;
		if (status)
			return status;
		open_counters(cpus, cpu, failures);
		cpus->online_ids[cpu] = online_id;
		added++;
	}
	return added;
}

static void drop_counter(struct cpus *cpus, unsigned counter, int failure)
{
	struct error reason;

	if (failure == -ENOSPC)
		error_set(&reason, 0,
			  "no hardware counter is free, and BPF cannot share one on this kernel");
	else
		error_system(&reason, failure, "the kernel would not count it");
	event_set_drop(cpus->events, (struct totals_mask){.counters = 1U << counter}, reason.text);
}

int cpus_open(struct cpus *cpus, struct error *error)
{
	int failures[COUNTER_LIMIT], added;

	if (!kernel_uses_cpus(cpus->kernel))
		return 0;
	for (int i = 0; i < COUNTER_LIMIT; i++)
		failures[i] = -ENODEV;
	cpus->online_ids = calloc(kernel_cpu_count(cpus->kernel), sizeof(*cpus->online_ids));
	added = cpus->online_ids ? watch_new_cpus(cpus, failures) : -ENOMEM;
	if (added < 0)
		return error_system(error, added, "cannot open the page-fault perf events");
	if (!added)
		return error_set(error, -ENODEV, "/sys/devices/system/cpu shows no CPU as online");
	for (unsigned i = 0; i < event_set_layout(cpus->events)->counter_count; i++)
		if (failures[i])
			drop_counter(cpus, i, failures[i]);
	return 0;
}

int cpus_update(struct cpus *cpus)
{
	int added = cpus->online_ids ? watch_new_cpus(cpus, (int[COUNTER_LIMIT]){}) : 0;

	/* Any task iteration has the threads that are running take their bases from the new
	 * counters. */
	return added > 0 ? kernel_iterate(cpus->kernel, ITERATE_FLUSH, getpid()) ?: added : added;
}

void cpus_close(struct cpus *cpus)
{
	free(cpus->online_ids);
}
