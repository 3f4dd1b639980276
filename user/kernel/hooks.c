/* Attaches the programs to tracepoints and to each CPU's perf events. */
#include "kernel/internal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/lock.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

static int keep_cpu_hook(struct kernel *kernel, enum hook_group group, int cpu, int fd)
{
	if (fd < 0)
		return fd;
	if (ARRAY_ADD(&kernel->hooks[group], (struct hook_link){fd, cpu}) == 0)
		return 0;
	close(fd);
	return -ENOMEM;
}

static int keep_hook(struct kernel *kernel, enum hook_group group, int fd)
{
	return keep_cpu_hook(kernel, group, -1, fd);
}

/* The one that its section names. A tracing program has been bound to it since it was loaded. */
static int attach_to_tracepoint(const struct bpf_program *program)
{
	bool is_bound = bpf_program__type(program) == BPF_PROG_TYPE_TRACING;
	const char *name = strchr(bpf_program__section_name(program), '/') + 1;

	return bpf_raw_tracepoint_open(is_bound ? nullptr : name, bpf_program__fd(program));
}

static bool is_on_each_cpu(const struct program_use *use)
{
	return bpf_program__type(use->program) == BPF_PROG_TYPE_PERF_EVENT;
}

static int attach_group(struct kernel *kernel, enum hook_group group, struct error *error)
{
	struct program_uses uses = kernel_program_uses(kernel);

	for (const struct program_use *use = uses.all; use->program; use++) {
		int status = use->is_needed && use->group == group && !is_on_each_cpu(use)
				     ? keep_hook(kernel, group, attach_to_tracepoint(use->program))
				     : 0;

		if (status)
			return error_system(error, status, "cannot attach to %s",
					    bpf_program__section_name(use->program));
	}
	if (group == HOOKS_SWITCH)
		shared_control(kernel)->watches_switches = kernel->hooks[group].count;
	return 0;
}

int kernel_attach_tracepoints(struct kernel *kernel, struct error *error)
{
	int status = 0;

	for (enum hook_group group = HOOKS_NONE + 1; !status && group < HOOK_GROUP_COUNT; group++)
		status = attach_group(kernel, group, error);
	return status;
}

/* It stays: once any tracepoint has lost its last hook, the next attach waits for a grace period.
 */
int kernel_attach_empty_hook(struct kernel *kernel)
{
	LOCKED(&kernel->hook_lock);

	return keep_hook(kernel, HOOKS_LIFETIME,
			 attach_to_tracepoint(kernel->bpf->progs.empty_hook));
}

void kernel_drop_hooks(struct kernel *kernel, enum hook_group group)
{
	LOCKED(&kernel->hook_lock);

	if (group == HOOKS_SWITCH && kernel->hooks[group].count)
		shared_control(kernel)->watches_switches = false;
	kernel->faults_dropped |= group == HOOKS_FAULT;
	/* The newest first: to take the older of a tracepoint's two hooks waits for a grace period.
	 */
	for (size_t i = kernel->hooks[group].count; i--;)
		close(kernel->hooks[group].items[i].fd);
	ARRAY_FREE(&kernel->hooks[group]);
}

static void switch_counter(const struct kernel *kernel, const struct open_counter *counter)
{
	bool is_disabled = kernel->disabled_counters >> counter->index & 1;

	ioctl(counter->fd, is_disabled ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

void kernel_disable_counters(struct kernel *kernel, unsigned counters)
{
	LOCKED(&kernel->hook_lock);
	unsigned changed = TAKE_OR(kernel->disabled_counters, counters) ^ counters;

	ARRAY_EACH(counter, &kernel->counters)
		if (changed >> counter->index & 1)
			switch_counter(kernel, counter);
}

int kernel_set_counter(struct kernel *kernel, unsigned counter, unsigned cpu, int fd)
{
	LOCKED(&kernel->hook_lock);
	uint32_t index = counter * kernel->settings.cpu_count + cpu;
	struct open_counter opened = {fd, counter};

	if (ARRAY_ADD(&kernel->counters, opened)) {
		close(fd);
		return -ENOMEM;
	}
	if (kernel->disabled_counters)
		switch_counter(kernel, &opened);
	if (kernel->settings.light_markers)
		return keep_hook(kernel, HOOKS_LIFETIME,
				 kernel_link_perf_event(kernel->bpf->progs.on_light_sample,
							fcntl(fd, F_DUPFD_CLOEXEC, 0), counter));
	return bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.counters), &index, &fd, BPF_ANY);
}

int kernel_link_perf_event(const struct bpf_program *program, int event_fd, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	AUTO_CLOSE int event = event_fd; /* the link holds the event */

	return event < 0
		       ? -errno
		       : bpf_link_create(bpf_program__fd(program), event, BPF_PERF_EVENT, &options);
}

bool kernel_uses_cpus(const struct kernel *kernel)
{
	struct program_uses uses = kernel_program_uses(kernel);

	for (const struct program_use *use = uses.all; use->program; use++)
		if (use->is_needed && is_on_each_cpu(use))
			return true;
	return kernel->settings.layout.counter_count;
}

uint64_t kernel_skipped_hooks(struct kernel *kernel)
{
	struct bpf_program *program;
	uint64_t skipped = 0;

	for (size_t i = 0; (program = kernel_program(kernel, i)); i++) {
		struct bpf_prog_info info = {};
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			skipped += info.recursion_misses;
	}
	return skipped;
}

static void detach_from_cpu(struct kernel *kernel, unsigned cpu)
{
	size_t kept = 0;

	ARRAY_EACH(link, &kernel->hooks[HOOKS_FAULT])
		if (link->cpu == (int)cpu)
			close(link->fd);
		else
			kernel->hooks[HOOKS_FAULT].items[kept++] = *link;
	kernel->hooks[HOOKS_FAULT].count = kept;
}

static int attach_to_cpu(struct kernel *kernel, unsigned cpu)
{
	struct program_uses uses = kernel_program_uses(kernel);
	int status = 0;

	for (const struct program_use *use = uses.all; !status && use->program; use++) {
		struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
						.size = sizeof(event),
						.config = use->software_event,
						.sample_period = 1};
		int fd;

		if (!use->is_needed || use->group != HOOKS_FAULT || !is_on_each_cpu(use))
			continue;
		fd = (int)syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		status = keep_cpu_hook(kernel, use->group, (int)cpu,
				       kernel_link_perf_event(use->program, fd, 0));
	}
	return status;
}

int kernel_watch_cpu(struct kernel *kernel, unsigned cpu)
{
	LOCKED(&kernel->hook_lock);

	detach_from_cpu(kernel, cpu);
	return kernel->faults_dropped ? 0 : attach_to_cpu(kernel, cpu);
}

int kernel_restore_hooks(struct kernel *kernel, enum hook_group group)
{
	LOCKED(&kernel->hook_lock);
	int status;

	if (group == HOOKS_SWITCH)
		shared_control(kernel)->switch_hook_ns = clock_ns(CLOCK_MONOTONIC);
	status = attach_group(kernel, group, &(struct error){});
	kernel->faults_dropped &= group != HOOKS_FAULT;
	for (unsigned cpu = 0; !status && group == HOOKS_FAULT && cpu < kernel->settings.cpu_count;
	     cpu++) {
		status = attach_to_cpu(kernel, cpu);
		if (status == -ENODEV) /* it is offline */
			status = 0;
	}
	return status ?: group == HOOKS_SWITCH ? kernel_iterate(kernel, ITERATE_RESYNC, 0) : 0;
}
