/* Attaches the programs to tracepoints and to each CPU's perf events. */
#include "kernel/internal.h"

#include "base/cleanup.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

static int keep_hook(struct kernel *kernel, enum hook_group group, int fd)
{
	if (fd < 0)
		return fd;
	if (ARRAY_ADD(&kernel->hooks[group], fd) == 0)
		return 0;
	close(fd);
	return -ENOMEM;
}

/* The one that its section names. A tracing program has been bound to it since it was loaded. */
static int attach_to_tracepoint(const struct bpf_program *program)
{
	bool is_bound = bpf_program__type(program) == BPF_PROG_TYPE_TRACING;
	const char *name = strchr(bpf_program__section_name(program), '/') + 1;

	return bpf_raw_tracepoint_open(is_bound ? nullptr : name, bpf_program__fd(program));
}

int kernel_attach_tracepoints(struct kernel *kernel, struct error *error)
{
	struct regionstat_bpf *bpf = kernel->bpf;
	const struct {
		struct bpf_program *program;
		enum hook_group group;
	} hooks[] = {
		/* Programs on one tracepoint run in this order. */
		{bpf->progs.before_switch, HOOKS_SWITCH},
		{bpf->progs.before_user_fault, HOOKS_FAULT},
		{bpf->progs.before_kernel_fault, HOOKS_FAULT},
		{bpf->progs.before_map_lock, HOOKS_LIFETIME},
		{bpf->progs.before_exit, HOOKS_LIFETIME},
		{bpf->progs.copy_cursors, HOOKS_LIFETIME},
		{bpf->progs.on_switch, HOOKS_SWITCH},
		{bpf->progs.on_user_fault, HOOKS_FAULT},
		{bpf->progs.on_kernel_fault, HOOKS_FAULT},
		{bpf->progs.on_signal, HOOKS_LIFETIME},
		{bpf->progs.on_mapping, HOOKS_FAULT},
		{bpf->progs.on_exit, HOOKS_LIFETIME},
		{bpf->progs.on_exec, HOOKS_LIFETIME},
		{bpf->progs.on_new_task, HOOKS_LIFETIME},
		{bpf->progs.on_rename, HOOKS_LIFETIME},
		{bpf->progs.on_cgroup_move, HOOKS_LIFETIME},
	};

	kernel_control(kernel)->watches_switches = bpf_program__autoload(bpf->progs.on_switch);
	for (size_t i = 0; i < LENGTH(hooks); i++) {
		const struct bpf_program *program = hooks[i].program;
		int status = 0;

		if (bpf_program__autoload(program))
			status = keep_hook(kernel, hooks[i].group, attach_to_tracepoint(program));
		if (status)
			return error_system(error, status, "cannot attach to %s",
					    bpf_program__section_name(program));
	}
	return 0;
}

/* It stays: once any tracepoint has lost its last hook, the next attach waits for a grace period.
 */
int kernel_attach_empty_hook(struct kernel *kernel)
{
	return keep_hook(kernel, HOOKS_LIFETIME,
			 attach_to_tracepoint(kernel->bpf->progs.empty_hook));
}

void kernel_drop_hooks(struct kernel *kernel, enum hook_group group)
{
	if (group == HOOKS_SWITCH && kernel->hooks[group].count)
		kernel_control(kernel)->watches_switches = false;
	kernel->faults_dropped |= group == HOOKS_FAULT;
	/* The newest first: to take the older of a tracepoint's two hooks waits for a grace period.
	 */
	for (size_t i = kernel->hooks[group].count; i--;)
		close(kernel->hooks[group].items[i]);
	ARRAY_FREE(&kernel->hooks[group]);
}

int kernel_set_counter(struct kernel *kernel, unsigned counter, unsigned cpu, int fd)
{
	uint32_t index = counter * kernel->settings.cpu_count + cpu;

	if (kernel->settings.light_markers)
		return keep_hook(
			kernel, HOOKS_SWITCH,
			kernel_link_perf_event(kernel->bpf->progs.on_light_sample, fd, counter));
	if (ARRAY_ADD(&kernel->counter_fds, fd)) {
		close(fd);
		return -ENOMEM;
	}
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
	return kernel->settings.layout.counter_count ||
	       bpf_program__autoload(kernel->bpf->progs.on_fault_event) ||
	       bpf_program__autoload(kernel->bpf->progs.on_light_fault_event) ||
	       bpf_program__autoload(kernel->bpf->progs.on_fault_served);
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

int kernel_watch_cpu(struct kernel *kernel, unsigned cpu)
{
	const struct {
		const struct bpf_program *program;
		uint64_t event;
	} hooks[] = {
		{kernel->bpf->progs.on_fault_event, PERF_COUNT_SW_PAGE_FAULTS},
		{kernel->bpf->progs.on_light_fault_event, PERF_COUNT_SW_PAGE_FAULTS},
		{kernel->bpf->progs.on_fault_served, PERF_COUNT_SW_PAGE_FAULTS_MIN},
		{kernel->bpf->progs.on_fault_served, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
	};
	int status = 0;

	for (size_t i = 0; !status && !kernel->faults_dropped && i < LENGTH(hooks); i++) {
		struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
						.size = sizeof(event),
						.config = hooks[i].event,
						.sample_period = 1};
		int fd;

		if (!bpf_program__autoload(hooks[i].program))
			continue;
		fd = (int)syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		status = keep_hook(kernel, HOOKS_FAULT,
				   kernel_link_perf_event(hooks[i].program, fd, 0));
	}
	return status;
}
