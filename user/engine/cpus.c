#include "engine/cpus.h"

#include "base/cleanup.h"

#include <string.h>

/* A CPU that cannot go offline has no `online` file. */
static bool is_online(unsigned cpu)
{
	AUTO_FCLOSE FILE *online = NULL;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/online", cpu);
	online = fopen(path, "re");
	*strrchr(path, '/') = '\0';
	return online ? fgetc(online) == '1' : access(path, F_OK) == 0;
}

/* failures[i] becomes 0 once counter i has opened somewhere. */
static int watch_new_cpus(struct cpus *cpus, int failures[COUNTER_LIMIT])
{
	unsigned counters = event_set_layout(cpus->events)->counter_count;
	int added = 0;

	for (unsigned cpu = 0;
	     kernel_uses_cpus(cpus->kernel) && cpu < kernel_cpu_count(cpus->kernel); cpu++) {
		bool was_watched = cpus->is_watched[cpu];
		int fds[COUNTER_LIMIT], status;

		cpus->is_watched[cpu] = is_online(cpu);
		if (was_watched || !cpus->is_watched[cpu])
			continue;
		status = kernel_watch_cpu(cpus->kernel, cpu);
		if (status)
			return status;
		event_set_open_cpu(cpus->events, (int)cpu, cpus->pins_counters, fds);
		for (unsigned i = 0; i < counters; i++) {
			status = fds[i] < 0 ? fds[i]
					    : kernel_set_counter(cpus->kernel, i, cpu, fds[i]);
			failures[i] = failures[i] ? status : 0;
		}
		added++;
	}
	return added;
}

int cpus_open(struct cpus *cpus, struct error *error)
{
	int failures[COUNTER_LIMIT], status;

	for (int i = 0; i < COUNTER_LIMIT; i++)
		failures[i] = -ENODEV;
	cpus->is_watched = calloc(kernel_cpu_count(cpus->kernel), sizeof(bool));
	status = cpus->is_watched ? watch_new_cpus(cpus, failures) : -ENOMEM;
	if (status < 0)
		return error_system(error, status, "cannot open the page-fault perf events");
	status = 0;
	for (unsigned i = 0; !status && i < event_set_layout(cpus->events)->counter_count; i++) {
		struct error reason;

		if (!failures[i])
			continue;
		if (failures[i] == -ENOSPC)
			error_set(
				&reason, 0,
				"no hardware counter is free, and BPF cannot share one on this kernel");
		else
			error_system(&reason, failures[i], "the kernel would not count it");
		status = event_set_drop_counter(cpus->events, i, reason.text);
	}
	return status;
}

int cpus_update(struct cpus *cpus)
{
	return watch_new_cpus(cpus, (int[COUNTER_LIMIT]){0});
}

void cpus_close(struct cpus *cpus)
{
	free(cpus->is_watched);
}
