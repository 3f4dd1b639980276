/* The loaded BPF programs, and their hooks. Iterations and hooks may be used from any thread. */
#pragma once

#include "base/error.h"
#include "bpf/shared.h"
#include "kernel/features.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct kernel;

/* Loads and attaches the programs that `settings` need. Fills in its facts about the host. */
int kernel_open(const struct settings *settings, const struct features *features,
		struct kernel **kernel, struct error *error);

/* With `wait`, returns only when every probe is out, where that is quick. */
void kernel_close(struct kernel *kernel, bool wait);

const struct features *kernel_features(const struct kernel *kernel);
const struct settings *kernel_settings(const struct kernel *kernel);

static inline const struct slot_layout *kernel_layout(const struct kernel *kernel)
{
	return &kernel_settings(kernel)->layout;
}

static inline unsigned kernel_site_limit(const struct kernel *kernel)
{
	return kernel_settings(kernel)->is_compact ? COMPACT_SITE_LIMIT : SITE_LIMIT;
}

static inline unsigned kernel_cpu_count(const struct kernel *kernel)
{
	return kernel_settings(kernel)->cpu_count;
}

int kernel_select(struct kernel *kernel, const struct selector *selector);
void kernel_unselect(struct kernel *kernel, const struct selector *selector);

/* Visits the threads of one process, or all threads if `pid` is 0. */
int kernel_iterate(struct kernel *kernel, enum iteration iteration, pid_t pid);

/* Takes over `fd`, a perf event on `cpu`, as the layout's counter `counter`. */
int kernel_set_counter(struct kernel *kernel, unsigned counter, unsigned cpu, int fd);

/* Whether there is anything to open on each CPU. */
bool kernel_uses_cpus(const struct kernel *kernel);

/* Attaches to the fault events of a CPU that is online, where they are needed. */
int kernel_watch_cpu(struct kernel *kernel, unsigned cpu);

/* Attaches a hook that does nothing to task_rename. It stays until the end. */
int kernel_attach_empty_hook(struct kernel *kernel);

/* How often the kernel did not run a hook, because it was running on that CPU already. */
uint64_t kernel_skipped_hooks(struct kernel *kernel);

/* Detaches a group's programs, and attaches them again. */
void kernel_drop_hooks(struct kernel *kernel, enum hook_group group);
int kernel_restore_hooks(struct kernel *kernel, enum hook_group group);

/* Stops the counters that have a bit in the mask, and lets all others count. */
void kernel_disable_counters(struct kernel *kernel, unsigned counters);

/* Readable from the moment that the probes' cost passes the alarm, until it is cleared. */
int kernel_alarm_fd(const struct kernel *kernel);
void kernel_clear_alarm(struct kernel *kernel);

/* Readable when there are events. */
int kernel_event_fd(const struct kernel *kernel);

/* Takes the oldest event. False if there is none. */
bool kernel_next_event(struct kernel *kernel, struct ring_event *event);

/* Visits the events that are still in the ring buffer, and leaves them there. */
int kernel_peek_events(const struct kernel *kernel,
		       int (*visit)(void *context, const struct ring_event *), void *context);
