#include "kernel/internal.h"

#include "base/cleanup.h"
#include "kernel/early_exit.h"
#include "kernel/loader.h"
#include "kernel/multi_link.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

enum {
	SWEEP_TRIES = 200,
	SWEEP_PAUSE_US = 500
};

static const size_t GATES_SIZE = REGION_LIMIT * sizeof(struct gate);

static bool uses(const struct settings *settings, enum source source)
{
	return settings->layout.of_source[source] != SLOT_NONE;
}

static bool selects(const struct settings *settings, enum selector_kind kind)
{
	return settings->selector_kinds >> kind & 1;
}

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN && getenv("REGIONSTAT_DEBUG")
		       ? vfprintf(stderr, format, arguments)
		       : 0;
}

static void choose_programs(struct kernel *kernel)
{
	const struct settings *settings = &kernel->settings;
	struct regionstat_bpf *bpf = kernel->bpf;
	bool counts = settings->layout.counter_count, times = uses(settings, SOURCE_FAULT_TIME);
	bool traps = settings->has_regions || times || uses(settings, SOURCE_USER_TRAPS) ||
		     uses(settings, SOURCE_KERNEL_TRAPS);
	bool tracepoints = kernel->features.fault_tracepoints, light = settings->light_markers;
	const struct {
		struct bpf_program *program;
		bool needed;
	} programs[] = {
		{bpf->progs.on_site, settings->has_regions && !light},
		{bpf->progs.on_signal, settings->has_regions && !light},
		{bpf->progs.on_mapping, settings->has_regions},
		{bpf->progs.on_early_exit,
		 settings->has_regions && !light && kernel->features.exit_hook_is_late},
		{bpf->progs.on_switch, counts || uses(settings, SOURCE_OFF_CPU)},
		{bpf->progs.fold_running_thread, counts},
		{bpf->progs.on_user_fault, traps && tracepoints},
		{bpf->progs.on_kernel_fault,
		 (times || uses(settings, SOURCE_KERNEL_TRAPS)) && tracepoints},
		{bpf->progs.on_fault_event, traps && !tracepoints && !light},
		{bpf->progs.on_light_fault_event, light && !tracepoints},
		{bpf->progs.before_user_fault, light && tracepoints},
		{bpf->progs.before_kernel_fault, light && tracepoints},
		{bpf->progs.before_switch, light},
		{bpf->progs.before_map_lock, light},
		{bpf->progs.before_exit, light},
		{bpf->progs.on_hand_over, light},
		{bpf->progs.on_light_sample, light && counts},
		{bpf->progs.replay_running_thread, light},
		{bpf->progs.copy_cursors, light},
		{bpf->progs.on_fault_served, times},
		{bpf->progs.on_rename, selects(settings, SELECT_COMM)},
		{bpf->progs.on_cgroup_move,
		 selects(settings, SELECT_CGROUP_ID) || selects(settings, SELECT_CGROUP_NAME)},
	};

	for (size_t i = 0; i < LENGTH(programs); i++)
		bpf_program__set_autoload(programs[i].program, programs[i].needed);
	kernel->site_program = light ? bpf->progs.on_hand_over : bpf->progs.on_site;
	if (kernel->features.uprobe_multi)
		bpf_program__set_expected_attach_type(kernel->site_program,
						      (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
}

/* A hash map's buckets are allocated and cleared up front, so the unused ones are made tiny. */
static void size_maps(struct kernel *kernel)
{
	const struct settings *settings = &kernel->settings;
	struct regionstat_bpf *bpf = kernel->bpf;
	const struct {
		struct bpf_map *map;
		bool needed;
	} maps[] = {
		{bpf->maps.sites, settings->has_regions},
		{bpf->maps.gates, settings->has_regions},
		{bpf->maps.rows, settings->has_regions},
		{bpf->maps.deep_frames, settings->has_regions},
		{bpf->maps.goroutines, settings->has_regions},
		{bpf->maps.mark_sites, settings->light_markers},
		{bpf->maps.keys, settings->split},
		{bpf->maps.slow_walls, settings->slowest},
		{bpf->maps.slow_calls, settings->slowest},
		{bpf->maps.bands, settings->slowest},
	};
	const struct {
		struct bpf_map *map;
		unsigned entries;
	} compact[] = {
		{bpf->maps.sites, COMPACT_SITE_LIMIT},
		{bpf->maps.rows, 1 << 14},
		{bpf->maps.owners, 1 << 15},
		{bpf->maps.deep_frames, 1 << 14},
	};

	for (size_t i = 0; settings->is_compact && i < LENGTH(compact); i++)
		bpf_map__set_max_entries(compact[i].map, compact[i].entries);
	for (size_t i = 0; i < LENGTH(maps); i++)
		if (!maps[i].needed)
			bpf_map__set_max_entries(maps[i].map, 1);
	bpf_map__set_max_entries(bpf->maps.counters,
				 settings->layout.counter_count * settings->cpu_count + 1);
}

static int keep_hook(struct kernel *kernel, enum hook_group group, int fd)
{
	if (fd < 0)
		return fd;
	if (ARRAY_ADD(&kernel->hooks[group], fd) == 0)
		return 0;
	close(fd);
	return -ENOMEM;
}

static int attach_tracepoints(struct kernel *kernel, struct error *error)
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
			status = keep_hook(kernel, hooks[i].group,
					   bpf_raw_tracepoint_open(NULL, bpf_program__fd(program)));
		if (status)
			return error_system(error, status, "cannot attach to %s",
					    bpf_program__section_name(program));
	}
	return 0;
}

static int queue_notice(void *context, void *notice, size_t size)
{
	struct kernel *kernel = context;

	if (size != sizeof(struct notice) || ARRAY_ADD(&kernel->notices, *(struct notice *)notice))
		kernel_control(kernel)->notices_dropped++;
	return 0;
}

static int load(struct kernel *kernel)
{
	CLEANUP(loader_end) struct loader loader;
	int status = loader_begin(&loader);

	kernel->bpf = status ? NULL : regionstat_bpf__open();
	if (!kernel->bpf)
		return status ?: -errno;
	memcpy((void *)&kernel->bpf->rodata->settings, &kernel->settings, sizeof(kernel->settings));
	choose_programs(kernel);
	size_maps(kernel);
	return loader_load(&loader, kernel->bpf->skeleton);
}

static int start(struct kernel *kernel, struct error *error)
{
	int status;

	kernel->closer = closer_new(kernel->features.uprobe_multi);
	if (!kernel->closer)
		return -ENOMEM;
	status = load(kernel);
	if (status)
		return error_set(error, status,
				 "the kernel refused the BPF programs: %s\n"
				 "  to see what this host lacks: regionstat doctor\n"
				 "  to see the kernel's own words: set REGIONSTAT_DEBUG=1",
				 strerror(-status));
	if (kernel->settings.has_regions) {
		void *gates = mmap(NULL, GATES_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
				   bpf_map__fd(kernel->bpf->maps.gates), 0);

		if (gates == MAP_FAILED)
			return error_system(error, -errno, "cannot map the regions' gates");
		kernel->gates = gates;
	}
	kernel->ring = ring_buffer__new(bpf_map__fd(kernel->bpf->maps.notices), queue_notice,
					kernel, NULL);
	status = kernel->ring ? kernel_sweep(kernel, SWEEP_IDENTIFY, getpid()) : -errno;
	if (status)
		return error_system(error, status, "cannot start the BPF programs");
	early_exit_attach(kernel);
	return attach_tracepoints(kernel, error);
}

int kernel_open(const struct settings *settings, const struct features *features,
		struct kernel **kernel, struct error *error)
{
	int cpus = libbpf_num_possible_cpus(), status;

	libbpf_set_print(print_if_debugging);
	if (cpus < 0)
		return error_system(error, cpus, "cannot count the CPUs");
	*kernel = calloc(1, sizeof(**kernel));
	if (!*kernel)
		return -ENOMEM;
	(*kernel)->features = *features;
	(*kernel)->settings = *settings;
	(*kernel)->settings.cpu_count = cpus;
	(*kernel)->settings.has_counter_times = features->counter_times;
	status = start(*kernel, error);
	if (status)
		kernel_close(TAKE(*kernel), false);
	return status;
}

void kernel_drop_hooks(struct kernel *kernel, enum hook_group group)
{
	if (group == HOOKS_SWITCH && kernel->hooks[group].count)
		kernel_control(kernel)->watches_switches = false;
	kernel->faults_dropped |= group == HOOKS_FAULT;
	ARRAY_EACH(fd, &kernel->hooks[group])
		close(*fd);
	ARRAY_FREE(&kernel->hooks[group]);
}

void kernel_close(struct kernel *kernel, bool wait)
{
	if (!kernel)
		return;
	for (int group = 0; group < HOOK_GROUP_COUNT; group++)
		kernel_drop_hooks(kernel, group);
	ARRAY_EACH(fd, &kernel->counter_fds)
		close(*fd);
	ARRAY_FREE(&kernel->counter_fds);
	ARRAY_FREE(&kernel->notices);
	ring_buffer__free(kernel->ring);
	if (kernel->gates)
		munmap(kernel->gates, GATES_SIZE);
	regionstat_bpf__destroy(kernel->bpf);
	closer_free(kernel->closer, wait && kernel->features.uprobe_multi);
	free(kernel);
}

volatile struct control *kernel_control(struct kernel *kernel)
{
	return &kernel->bpf->bss->control;
}

volatile struct gate *kernel_gates(struct kernel *kernel)
{
	return kernel->gates;
}

const struct features *kernel_features(const struct kernel *kernel)
{
	return &kernel->features;
}

const struct settings *kernel_settings(const struct kernel *kernel)
{
	return &kernel->settings;
}

const struct slot_layout *kernel_layout(const struct kernel *kernel)
{
	return &kernel->settings.layout;
}

unsigned kernel_site_limit(const struct kernel *kernel)
{
	return kernel->settings.is_compact ? COMPACT_SITE_LIMIT : SITE_LIMIT;
}

unsigned kernel_cpu_count(const struct kernel *kernel)
{
	return kernel->settings.cpu_count;
}

int kernel_select(struct kernel *kernel, const struct selector *selector)
{
	return bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.selectors), selector, &(__u8){1},
				   BPF_ANY);
}

void kernel_unselect(struct kernel *kernel, const struct selector *selector)
{
	bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.selectors), selector);
}

int kernel_iterate_tasks(const struct bpf_program *program, pid_t pid)
{
	union bpf_iter_link_info only = {.task.pid = pid};
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &only,
		    .iter_info_len = sizeof(only));
	AUTO_CLOSE int link =
		bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, &options);
	AUTO_CLOSE int iterator = link < 0 ? link : bpf_iter_create(link);
	char nothing;

	if (iterator < 0)
		return iterator;
	while (read(iterator, &nothing, 1) < 0)
		if (errno != EAGAIN && errno != EINTR)
			return -errno;
	return 0;
}

/* An offline CPU fails, and runs no thread. */
static void run_on_each_cpu(struct kernel *kernel, const struct bpf_program *program)
{
	for (unsigned cpu = 0; bpf_program__autoload(program) && cpu < kernel->settings.cpu_count;
	     cpu++) {
		LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

		bpf_prog_test_run_opts(bpf_program__fd(program), &options);
	}
}

int kernel_sweep(struct kernel *kernel, enum sweep sweep, pid_t pid)
{
	volatile struct control *control = kernel_control(kernel);
	int status = 0;

	control->sweep = sweep;
	control->finishing |= sweep == SWEEP_FINISH;
	for (int try = 0; !status && try < SWEEP_TRIES; try++) {
		control->sweep_busy = 0;
		run_on_each_cpu(kernel, kernel->bpf->progs.replay_running_thread);
		run_on_each_cpu(kernel, kernel->bpf->progs.fold_running_thread);
		status = kernel_iterate_tasks(kernel->bpf->progs.sweep_task, pid);
		if (!control->sweep_busy)
			break;
		usleep(SWEEP_PAUSE_US);
	}
	/* A thread that is adopted while it runs would have no bases until its next switch. */
	if (sweep == SWEEP_ADOPT)
		run_on_each_cpu(kernel, kernel->bpf->progs.fold_running_thread);
	control->drops[DROP_TOTALS] += control->sweep_busy;
	return status;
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

	bpf_object__for_each_program(program, kernel->bpf->obj) {
		struct bpf_prog_info info = {0};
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

struct hook_hits kernel_hook_hits(struct kernel *kernel)
{
	AUTO_FREE struct hook_hits *cpus = calloc(kernel->settings.cpu_count, sizeof(*cpus));
	struct hook_hits sum = {0};

	if (!cpus ||
	    bpf_map_lookup_elem(bpf_map__fd(kernel->bpf->maps.hook_hits), &(uint32_t){0}, cpus))
		return sum;
	for (unsigned cpu = 0; cpu < kernel->settings.cpu_count; cpu++) {
		sum.switches += cpus[cpu].switches;
		sum.faults += cpus[cpu].faults;
	}
	return sum;
}

int kernel_notice_fd(const struct kernel *kernel)
{
	return bpf_map__fd(kernel->bpf->maps.notices);
}

bool kernel_next_notice(struct kernel *kernel, struct notice *notice)
{
	if (kernel->notices_taken == kernel->notices.count) {
		kernel->notices.count = kernel->notices_taken = 0;
		ring_buffer__consume(kernel->ring);
	}
	if (kernel->notices_taken == kernel->notices.count)
		return false;
	*notice = kernel->notices.items[kernel->notices_taken++];
	return true;
}
