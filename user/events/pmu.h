/* The host's performance monitoring units, and counters on them. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
	CORE_TYPE_LIMIT = 6,
	PMU_NAME_LIMIT = 64,
	PMU_TEXT_LIMIT = 4096,
};

enum mode {
	MODE_DEFAULT = 0,
	MODE_USER = 1,
	MODE_KERNEL = 2,
	MODE_ALL = MODE_USER | MODE_KERNEL,
};

struct encoding {
	bool present;
	uint32_t type;
	uint64_t config[3];
};

struct counter {
	/* For each type of core. A counter that is not `core` has only the first. */
	struct encoding on[CORE_TYPE_LIMIT];
	bool core; /* it takes one of a core's few hardware counters */
	enum mode mode;
	unsigned precise; /* perf's precise_ip, for a counter that is sampled */
};

/* `cores` has a bit for each type of core. */
static inline void counter_keep_cores(struct counter *counter, unsigned cores)
{
	for (unsigned core = 0; core < CORE_TYPE_LIMIT; core++)
		if (!(cores >> core & 1))
			counter->on[core] = (struct encoding){};
}

struct pmu_host;

/* Returns 0 if the counters count together, -EBUSY if they only open together, or an errno. */
typedef int pmu_trial(const struct pmu_host *host, const struct counter *group, unsigned count);

struct workload_reading {
	unsigned core; /* the type that it ran on */
	uint64_t count;
};

/* Counts workload_run(size) in this thread. Fails unless the counter was on for all of it. */
typedef int pmu_workload(const struct pmu_host *host, const struct counter *counter, unsigned size,
			 struct workload_reading *reading);

struct pmu_host {
	const char *sysfs; /* where sysfs is mounted */
	pmu_trial *try_group;
	pmu_workload *count_workload;
	unsigned core_count; /* 0 with no PMU; more than 1 on a hybrid CPU */
	struct core_pmu {
		char name[PMU_NAME_LIMIT];
		uint32_t type;
	} cores[CORE_TYPE_LIMIT];
};

/* Finds the core PMUs. `sysfs` is not copied. */
void pmu_host_read(struct pmu_host *host, const char *sysfs, pmu_trial *try_group,
		   pmu_workload *count_workload);

/* Forgets each type of core that has no CPU online. A thread's own counters cannot open on one. */
void pmu_host_keep_online(struct pmu_host *host);

/* Reads the first line of a file under sysfs. Returns 0 or a negative errno. */
int pmu_read(const struct pmu_host *host, char text[PMU_TEXT_LIMIT], const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/*
 * The names in a directory under sysfs, sorted, each ended by a NUL, with an empty one last.
 * Malloc'd; NULL if it cannot be read.
 */
char *pmu_list(const struct pmu_host *host, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define NAMES_EACH(name, names)                                                                    \
	for (const char *name = (names); name && *name; name += strlen(name) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

#define PMU_DEVICES "bus/event_source/devices"

/* The type of core that `cpu` is, or -ENODEV. */
int pmu_core_of_cpu(const struct pmu_host *host, int cpu);

/* The lowest online CPU of a type of core, or -ENODEV. */
int pmu_first_cpu(const struct pmu_host *host, unsigned core);

/* These ask the kernel. */
pmu_trial pmu_try_group;
pmu_workload pmu_count_workload;

/* Opens a group for the calling thread, on one type of core. It reads with both times and IDs. */
int pmu_open_own_group(const struct counter *group, unsigned count, unsigned core, int *fds);
