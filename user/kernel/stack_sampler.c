#include "kernel/stack_sampler.h"

#include "base/cleanup.h"
#include "kernel/internal.h"

#include <bpf/profile.skel.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

struct stack_sampler {
	struct profile_bpf *bpf;
	unsigned cpu_count;
	ARRAY(int) tracepoints, events, links;
};

static void choose_programs(struct profile_bpf *bpf, enum profile_source source)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, bpf->obj)
		bpf_program__set_autoload(program, source == PROFILE_FAULTS);
	bpf_program__set_autoload(bpf->progs.on_leaving_cpu, source == PROFILE_WAITS);
	bpf_program__set_autoload(bpf->progs.end_last_wait, source == PROFILE_WAITS);
	bpf_program__set_autoload(bpf->progs.on_sample, source == PROFILE_SAMPLES);
	bpf_program__set_autoload(bpf->progs.identify_file, true);
}

static bool needs_page_counts(const struct kernel *kernel)
{
	struct sysinfo host;

	return !kernel->features.fault_tracepoints || sysinfo(&host) || host.totalswap;
}

static int share_maps(struct profile_bpf *bpf, const struct kernel *kernel)
{
	struct bpf_map *map;
	int status = 0;

	bpf_object__for_each_map(map, bpf->obj)
	{
		int fd = bpf_object__find_map_fd_by_name(kernel->bpf->obj, bpf_map__name(map));

		if (!status && fd >= 0 && !bpf_map__is_internal(map))
			status = bpf_map__reuse_fd(map, fd);
	}
	return status;
}

static int run_identify(struct profile_bpf *bpf, const void *mapped, bool has_table, uint32_t *id)
{
	uint64_t arguments[] = {(uintptr_t)mapped, has_table};
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments,
		    .ctx_size_in = sizeof(arguments));
	int status = bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.identify_file), &options);

	*id = options.retval;
	return status;
}

int stack_sampler_open(struct kernel *kernel, enum profile_source source,
		       const struct profile_settings *settings,
		       struct stack_sampler **stack_sampler, struct error *error)
{
	struct profile_settings complete = *settings;
	struct profile_bpf *bpf;
	int status;

	*stack_sampler = calloc(1, sizeof(**stack_sampler));
	bpf = *stack_sampler ? profile_bpf__open() : nullptr;
	if (!bpf)
		return -ENOMEM;
	(*stack_sampler)->bpf = bpf;
	(*stack_sampler)->cpu_count = kernel_cpu_count(kernel);
	complete.page_bits = __builtin_ctz(getpagesize());
	complete.watches_page_counts = source == PROFILE_FAULTS && needs_page_counts(kernel);
	memcpy((void *)&bpf->rodata->settings, &kernel->settings, sizeof(kernel->settings));
	memcpy((void *)&bpf->rodata->profile_settings, &complete, sizeof(complete));
	choose_programs(bpf, source);
	bpf_program__set_autoload(bpf->progs.on_page_count, complete.watches_page_counts);
	status = share_maps(bpf, kernel) ?: profile_bpf__load(bpf) ?: run_identify(bpf, nullptr, false, &(uint32_t){});
	if (status)
		return error_set(error, status,
				 "the kernel refused the profile's BPF programs: %s\n"
				 "  to see the kernel's own words: set REGIONSTAT_DEBUG=1",
				 strerror(-status));
	return 0;
}

void stack_sampler_close(struct stack_sampler *stack_sampler)
{
	if (!stack_sampler)
		return;
	stack_sampler_pause(stack_sampler);
	ARRAY_EACH(fd, &stack_sampler->links)
		close(*fd);
	ARRAY_EACH(fd, &stack_sampler->events)
		close(*fd);
	ARRAY_FREE(&stack_sampler->links);
	ARRAY_FREE(&stack_sampler->events);
	profile_bpf__destroy(stack_sampler->bpf);
	free(stack_sampler);
}

volatile struct profile_control *stack_sampler_control(struct stack_sampler *stack_sampler)
{
	return &stack_sampler->bpf->bss->profile_control;
}

/* Takes over a descriptor, or passes on its negative errno. */
#define KEEP(fds, descriptor)                                                                      \
	({                                                                                         \
		int fd_ = (descriptor);                                                            \
		fd_ < 0 ? fd_ : ARRAY_ADD(fds, fd_) ? (close(fd_), -ENOMEM) : 0;                   \
	})

static int watch_event(struct stack_sampler *stack_sampler, const struct bpf_program *program,
		       int fd, uint64_t cookie)
{
	return KEEP(&stack_sampler->events, fd)
		       ?: KEEP(&stack_sampler->links,
			       kernel_link_perf_event(program, fcntl(fd, F_DUPFD_CLOEXEC, 0),
						      cookie));
}

int stack_sampler_watch_faults(struct stack_sampler *stack_sampler, unsigned cpu)
{
	const struct profile_bpf *bpf = stack_sampler->bpf;
	const struct {
		const struct bpf_program *program;
		uint64_t event, cookie;
	} hooks[] = {
		{bpf_object__find_program_by_name(bpf->obj, "on_trap_event"),
		 PERF_COUNT_SW_PAGE_FAULTS, 0},
		{bpf->progs.on_served, PERF_COUNT_SW_PAGE_FAULTS_MIN, FAULT_MINOR},
		{bpf->progs.on_served, PERF_COUNT_SW_PAGE_FAULTS_MAJ, FAULT_MAJOR},
	};
	int status = 0;

	for (size_t i = 0; !status && i < LENGTH(hooks); i++) {
		struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
						.size = sizeof(event),
						.config = hooks[i].event,
						.sample_period = 1,
						.disabled = true};
		int fd;

		/* x86-64 has tracepoints for a fault's start, and no such program. */
		if (!hooks[i].program)
			continue;
		fd = (int)syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		status = watch_event(stack_sampler, hooks[i].program, fd < 0 ? -errno : fd,
				     hooks[i].cookie);
	}
	return status;
}

int stack_sampler_watch_samples(struct stack_sampler *stack_sampler, int fd)
{
	return watch_event(stack_sampler, stack_sampler->bpf->progs.on_sample, fd, 0);
}

int stack_sampler_resume(struct stack_sampler *stack_sampler)
{
	bool is_attached = stack_sampler->tracepoints.count;
	struct bpf_program *program;
	int status = 0;

	bpf_object__for_each_program(program, stack_sampler->bpf->obj)
		if (!status && !is_attached && bpf_program__autoload(program) &&
		    bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP)
			status = KEEP(&stack_sampler->tracepoints,
				      bpf_raw_tracepoint_open(nullptr, bpf_program__fd(program)));
	ARRAY_EACH(fd, &stack_sampler->events)
		ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
	return status;
}

void stack_sampler_pause(struct stack_sampler *stack_sampler)
{
	ARRAY_EACH(fd, &stack_sampler->events)
		ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
	ARRAY_EACH(fd, &stack_sampler->tracepoints)
		close(*fd);
	ARRAY_FREE(&stack_sampler->tracepoints);
}

int stack_sampler_finish(struct stack_sampler *stack_sampler)
{
	const struct bpf_program *program = stack_sampler->bpf->progs.end_last_wait;

	stack_sampler_pause(stack_sampler);
	return bpf_program__autoload(program) ? kernel_iterate_tasks(program, 0) : 0;
}

uint64_t stack_sampler_hits(struct stack_sampler *stack_sampler)
{
	AUTO_FREE uint64_t *cpus = calloc(stack_sampler->cpu_count, sizeof(*cpus));
	uint64_t sum = 0;

	if (cpus && !bpf_map_lookup_elem(bpf_map__fd(stack_sampler->bpf->maps.profile_hits),
					 &(uint32_t){}, cpus))
		for (unsigned cpu = 0; cpu < stack_sampler->cpu_count; cpu++)
			sum += cpus[cpu];
	return sum;
}

int stack_sampler_identify(struct stack_sampler *stack_sampler, int fd, bool has_table,
			   uint32_t *id)
{
	void *mapped = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	int status;

	if (mapped == MAP_FAILED)
		return -errno;
	status = run_identify(stack_sampler->bpf, mapped, has_table, id);
	munmap(mapped, 1);
	stack_sampler_control(stack_sampler)->tables_loaded += has_table;
	return status ?: *id ? 0 : -ENOSPC;
}

int stack_sampler_set_rule(struct stack_sampler *stack_sampler, uint32_t index,
			   const struct unwind_rule *rule)
{
	return bpf_map_update_elem(bpf_map__fd(stack_sampler->bpf->maps.rules), &index, rule,
				   BPF_ANY);
}

int stack_sampler_set_block(struct stack_sampler *stack_sampler, const struct rule_block_key *key,
			    const struct rule_block *block)
{
	return bpf_map_update_elem(bpf_map__fd(stack_sampler->bpf->maps.rule_blocks), key, block,
				   BPF_ANY);
}

int stack_sampler_scan_tallies(struct stack_sampler *stack_sampler, table_visitor *visit,
			       void *context)
{
	return kernel_scan_map(stack_sampler->bpf->maps.tallies, visit, context);
}

int stack_sampler_scan_files(struct stack_sampler *stack_sampler, table_visitor *visit,
			     void *context)
{
	return kernel_scan_map(stack_sampler->bpf->maps.mapped_files, visit, context);
}

bool stack_sampler_callers(struct stack_sampler *stack_sampler, uint64_t hash,
			   struct callers *callers)
{
	return !bpf_map_lookup_elem(bpf_map__fd(stack_sampler->bpf->maps.caller_lists), &hash,
				    callers);
}
