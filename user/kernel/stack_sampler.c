#include "kernel/stack_sampler.h"

#include "base/cleanup.h"
#include "base/lock.h"
#include "kernel/core_types.h"
#include "kernel/internal.h"

#include <bpf/profile.skel.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

struct sampled_event {
	int fd, link;
	enum stack_source source;
	unsigned counter;
	bool is_enabled;
};

struct stack_sampler {
	struct profile_bpf *bpf;
	struct bpf_link *wait_hook;
	unsigned cpu_count, sources;
	ARRAY(struct sampled_event) events;
	ARRAY(int) links, fault_tracepoints;
	pthread_mutex_t iteration_lock;
};

/* Takes over a descriptor, or passes on its negative errno. */
#define KEEP(fds, descriptor)                                                                      \
	({                                                                                         \
		int fd_ = (descriptor);                                                            \
		fd_ < 0 ? fd_ : ARRAY_ADD(fds, fd_) ? (close(fd_), -ENOMEM) : 0;                   \
	})

static void choose_programs(struct profile_bpf *bpf, const struct kernel *kernel, unsigned sources,
			    const struct profile_settings *settings)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, bpf->obj)
		bpf_program__set_autoload(program, settings->profiled >> STACKS_FAULTS & 1);
	bpf_program__set_autoload(bpf->progs.on_page_count, settings->watches_page_counts);
	bpf_program__set_autoload(bpf->progs.on_page_allocation, settings->tracks_growth);
	bpf_program__set_autoload(bpf->progs.list_backed_area, settings->tracks_growth);
	bpf_program__set_autoload(bpf->progs.on_perf_event,
				  sources & ~(WAIT_STACKS | 1U << STACKS_IO));
	bpf_program__set_autoload(bpf->progs.identify_file, true);
	bpf_program__set_autoload(bpf->progs.on_tracepoint,
				  sources & (WAIT_STACKS | 1U << STACKS_IO));
	bpf_program__set_autoload(bpf->progs.take_open_wait, sources & WAIT_STACKS);
	bpf_program__set_autoload(bpf->progs.on_switch_finished,
				  sources & WAIT_STACKS && !kernel->features.resume_tracepoint);
	if (!settings->reads_python) {
		bpf_map__set_max_entries(bpf->maps.python_numbers, 1);
		bpf_map__set_max_entries(bpf->maps.python_texts, 1);
	}
	if (!settings->tracks_growth)
		bpf_map__set_max_entries(bpf->maps.owner_blocks, 1);
	if (!settings->has_kernel_frames)
		bpf_map__set_max_entries(bpf->maps.kernel_stacks, 1);
	if (kernel->settings.is_compact) {
		bpf_map__set_max_entries(bpf->maps.tallies, TALLY_LIMIT / 4);
		bpf_map__set_max_entries(bpf->maps.caller_lists, CALLERS_LIMIT / 2);
	}
}

static int attach_tracepoint(struct stack_sampler *stack_sampler, const char *name)
{
	return KEEP(&stack_sampler->links,
		    bpf_raw_tracepoint_open(
			    name, bpf_program__fd(stack_sampler->bpf->progs.on_tracepoint)));
}

static struct bpf_link *attach_to_waits(const struct profile_bpf *bpf)
{
	const struct bpf_program *kprobe = bpf->progs.on_switch_finished;

	if (!bpf_program__autoload(kprobe))
		return bpf_program__attach_raw_tracepoint(bpf->progs.on_tracepoint,
							  "sched_exit_tp");
	/* GCC renames the function when it changes its arguments. */
	return bpf_program__attach_kprobe(kprobe, false, "finish_task_switch.isra.0")
		       ?: bpf_program__attach_kprobe(kprobe, false, "finish_task_switch");
}

void stack_sampler_hook_waits(struct stack_sampler *stack_sampler, bool hooks)
{
	if (!hooks)
		bpf_link__destroy(TAKE(stack_sampler->wait_hook));
	else if (!stack_sampler->wait_hook && stack_sampler->sources & WAIT_STACKS)
		stack_sampler->wait_hook = attach_to_waits(stack_sampler->bpf);
}

static void attach_hooks(struct stack_sampler *stack_sampler, unsigned sources)
{
	stack_sampler->sources = sources;
	stack_sampler_hook_waits(stack_sampler, true);
	if (!stack_sampler->wait_hook)
		sources &= ~WAIT_STACKS;
	if (sources >> STACKS_IO & 1 &&
	    (attach_tracepoint(stack_sampler, "block_bio_queue") ||
	     attach_tracepoint(stack_sampler, "writeback_mark_inode_dirty")))
		sources &= ~(1U << STACKS_IO);
	stack_sampler->sources = sources;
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

int stack_sampler_open(struct kernel *kernel, unsigned sources,
		       const struct profile_settings *settings,
		       struct stack_sampler **stack_sampler, struct error *error)
{
	struct profile_settings complete = *settings;
	CLEANUP(core_types_close) struct core_types types;
	struct profile_bpf *bpf;
	int status = core_types_open(&types);

	if (status)
		return status;
	*stack_sampler = calloc(1, sizeof(**stack_sampler));
	bpf = *stack_sampler ? profile_bpf__open_opts(&types.options) : nullptr;
	if (!bpf)
		return -ENOMEM;
	(*stack_sampler)->bpf = bpf;
	pthread_mutex_init(&(*stack_sampler)->iteration_lock, nullptr);
	(*stack_sampler)->cpu_count = kernel_cpu_count(kernel);
	complete.page_bits = __builtin_ctz(getpagesize());
	complete.watches_page_counts = settings->profiled >> STACKS_FAULTS & 1 &&
				       (settings->tracks_growth || needs_page_counts(kernel));
	memcpy((void *)&bpf->rodata->settings, &kernel->settings, sizeof(kernel->settings));
	memcpy((void *)&bpf->rodata->profile_settings, &complete, sizeof(complete));
	choose_programs(bpf, kernel, sources, &complete);
	status = share_maps(bpf, kernel) ?: core_types_fill(&types, bpf->obj) ?: profile_bpf__load(bpf) ?: run_identify(bpf, nullptr, false, &(uint32_t){});
	if (status)
		return error_set(error, status,
				 "the kernel refused the BPF programs that take stacks: %s\n"
				 "  to see the kernel's own words: set REGIONSTAT_DEBUG=1",
				 strerror(-status));
	attach_hooks(*stack_sampler, sources);
	return 0;
}

void stack_sampler_close(struct stack_sampler *stack_sampler)
{
	if (!stack_sampler)
		return;
	if (stack_sampler->bpf)
		stack_sampler_take(stack_sampler, 0, 0);
	ARRAY_EACH(fd, &stack_sampler->links)
		close(*fd);
	ARRAY_FREE(&stack_sampler->links);
	stack_sampler_unwatch(stack_sampler, ~0U);
	ARRAY_FREE(&stack_sampler->events);
	bpf_link__destroy(stack_sampler->wait_hook);
	profile_bpf__destroy(stack_sampler->bpf);
	free(stack_sampler);
}

unsigned stack_sampler_sources(const struct stack_sampler *stack_sampler)
{
	return stack_sampler->sources;
}

volatile struct profile_control *stack_sampler_control(struct stack_sampler *stack_sampler)
{
	return &stack_sampler->bpf->bss->profile_control;
}

static int watch_event(struct stack_sampler *stack_sampler, const struct bpf_program *program,
		       int fd, uint64_t cookie)
{
	int link = fd < 0 ? fd
			  : kernel_link_perf_event(program, fcntl(fd, F_DUPFD_CLOEXEC, 0), cookie);
	int status = link < 0 ? link
			      : ARRAY_ADD(&stack_sampler->events,
					  (struct sampled_event){fd, link, cookie & COOKIE_SOURCE,
								 .counter = cookie >>
									    COOKIE_COUNTER_SHIFT});

	if (status) {
		cleanup_fd(&link);
		cleanup_fd(&fd);
	}
	return status;
}

void stack_sampler_unwatch(struct stack_sampler *stack_sampler, unsigned sources)
{
	size_t kept = 0;

	ARRAY_EACH(event, &stack_sampler->events) {
		if (sources >> event->source & 1) {
			close(event->link);
			close(event->fd);
		} else {
			stack_sampler->events.items[kept++] = *event;
		}
	}
	stack_sampler->events.count = kept;
}

int stack_sampler_watch_faults(struct stack_sampler *stack_sampler, unsigned cpu)
{
	const struct profile_bpf *bpf = stack_sampler->bpf;
	const struct {
		const struct bpf_program *program;
		uint64_t event, cookie;
	} hooks[] = {
		{bpf_object__find_program_by_name(bpf->obj, "on_trap_event"),
		 PERF_COUNT_SW_PAGE_FAULTS, STACKS_FAULTS},
		{bpf->progs.on_perf_event, PERF_COUNT_SW_PAGE_FAULTS_MIN, STACKS_FAULTS},
		{bpf->progs.on_perf_event, PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		 STACKS_FAULTS | COOKIE_MAJOR},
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
		if (!hooks[i].program || !bpf_program__autoload(hooks[i].program))
			continue;
		fd = (int)syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		status = watch_event(stack_sampler, hooks[i].program, fd < 0 ? -errno : fd,
				     hooks[i].cookie);
	}
	return status;
}

int stack_sampler_watch_samples(struct stack_sampler *stack_sampler, enum stack_source source,
				unsigned counter, int fd)
{
	return watch_event(stack_sampler, stack_sampler->bpf->progs.on_perf_event, fd,
			   source | counter << COOKIE_COUNTER_SHIFT);
}

bool stack_sampler_took_turns(const struct stack_sampler *stack_sampler)
{
	struct {
		uint64_t value, enabled_ns, running_ns;
	} reading;

	ARRAY_EACH(event, &stack_sampler->events)
		if (event->source == STACKS_COUNTER && event->is_enabled &&
		    read(event->fd, &reading, sizeof(reading)) == sizeof(reading) &&
		    reading.running_ns < reading.enabled_ns - reading.enabled_ns / 1000)
			return true;
	return false;
}

/* Those that a profile needs for the anatomy of faults. */
static int switch_fault_tracepoints(struct stack_sampler *stack_sampler, bool is_on)
{
	bool was_on = stack_sampler->fault_tracepoints.count;
	struct bpf_program *program;
	int status = 0;

	bpf_object__for_each_program(program, stack_sampler->bpf->obj)
		if (!status && is_on && !was_on && bpf_program__autoload(program) &&
		    bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP)
			status = KEEP(&stack_sampler->fault_tracepoints,
				      bpf_raw_tracepoint_open(nullptr, bpf_program__fd(program)));
	if (is_on)
		return status;
	ARRAY_EACH(fd, &stack_sampler->fault_tracepoints)
		close(*fd);
	ARRAY_FREE(&stack_sampler->fault_tracepoints);
	return 0;
}

int stack_sampler_take(struct stack_sampler *stack_sampler, unsigned sources, unsigned counters)
{
	int status = switch_fault_tracepoints(stack_sampler, sources >> STACKS_FAULTS & 1);

	stack_sampler_control(stack_sampler)->taken = sources;
	ARRAY_EACH(event, &stack_sampler->events) {
		bool is_on = sources >> event->source & 1 &&
			     (event->source != STACKS_COUNTER || counters >> event->counter & 1);

		if (TAKE_OR(event->is_enabled, is_on) != is_on)
			ioctl(event->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
	return status;
}

int stack_sampler_take_open_waits(struct stack_sampler *stack_sampler)
{
	LOCKED(&stack_sampler->iteration_lock);

	return stack_sampler_control(stack_sampler)->taken & WAIT_STACKS
		       ? kernel_iterate_tasks(stack_sampler->bpf->progs.take_open_wait, 0, 0)
		       : 0;
}

void stack_sampler_poll_goroutines(struct stack_sampler *stack_sampler, pid_t tid,
				   struct goroutine_poll poll)
{
	LOCKED(&stack_sampler->iteration_lock);
	volatile struct profile_control *control = stack_sampler_control(stack_sampler);

	if (!(control->taken >> STACKS_WAITS & 1))
		return;
	control->poll = poll;
	kernel_iterate_tasks(stack_sampler->bpf->progs.take_open_wait, 0, tid);
	control->poll.list = 0;
}

struct stack_costs stack_sampler_costs(struct stack_sampler *stack_sampler)
{
	AUTO_FREE struct stack_costs *cpus = calloc(stack_sampler->cpu_count, sizeof(*cpus));
	struct stack_costs sum = {};

	if (!cpus || bpf_map_lookup_elem(bpf_map__fd(stack_sampler->bpf->maps.stack_costs),
					 &(uint32_t){}, cpus))
		return sum;
	for (unsigned cpu = 0; cpu < stack_sampler->cpu_count; cpu++) {
		sum.recording_ns += cpus[cpu].recording_ns;
		sum.faults.hits += cpus[cpu].faults.hits;
		sum.faults.ns += cpus[cpu].faults.ns;
		for (int source = 0; source < STACK_SOURCE_COUNT; source++)
			sum.hits[source] += cpus[cpu].hits[source];
	}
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

void stack_sampler_forget_file(struct stack_sampler *stack_sampler, struct file_id id)
{
	bpf_map_delete_elem(bpf_map__fd(stack_sampler->bpf->maps.mapped_files), &id);
	stack_sampler_control(stack_sampler)->tables_loaded++;
}

void stack_sampler_forget_block(struct stack_sampler *stack_sampler,
				const struct rule_block_key *key)
{
	bpf_map_delete_elem(bpf_map__fd(stack_sampler->bpf->maps.rule_blocks), key);
}

int stack_sampler_set_python(struct stack_sampler *stack_sampler, uint32_t file,
			     const struct python_layout *layout)
{
	int map = bpf_map__fd(stack_sampler->bpf->maps.python_layouts);

	if (!layout)
		return bpf_map_delete_elem(map, &file);
	stack_sampler_control(stack_sampler)->has_python = true;
	return bpf_map_update_elem(map, &file, layout, BPF_ANY);
}

bool stack_sampler_python_text(struct stack_sampler *stack_sampler, uint32_t number,
			       struct python_text *text)
{
	int map = bpf_map__fd(stack_sampler->bpf->maps.python_texts);
	uint32_t slot = 0;

	do {
		if (bpf_map_lookup_elem(map, &(uint32_t){(number + slot) % PYTHON_SLOT_LIMIT},
					(struct python_slot *)text + slot))
			return false;
	} while (++slot < PYTHON_TEXT_SLOTS && slot < python_slots_of(text));
	return true;
}

void stack_sampler_forget_owners(struct stack_sampler *stack_sampler,
				 const struct owner_block_key *key)
{
	bpf_map_delete_elem(bpf_map__fd(stack_sampler->bpf->maps.owner_blocks), key);
}

int stack_sampler_areas(struct stack_sampler *stack_sampler, pid_t tid, struct mapped_areas *areas)
{
	return areas_read_with(stack_sampler->bpf->progs.list_backed_area, tid, areas);
}

int stack_sampler_scan(struct stack_sampler *stack_sampler, enum stack_table table,
		       table_visitor *visit, void *context)
{
	const struct bpf_map *maps[] = {
		[STACK_TALLIES] = stack_sampler->bpf->maps.tallies,
		[STACK_CALLERS] = stack_sampler->bpf->maps.caller_lists,
		[STACK_OWNERS] = stack_sampler->bpf->maps.owner_blocks,
		[STACK_FILES] = stack_sampler->bpf->maps.mapped_files,
		[STACK_GENERATED] = stack_sampler->bpf->maps.generated_units,
		[STACK_PYTHON_NUMBERS] = stack_sampler->bpf->maps.python_numbers,
	};

	return table == STACK_TALLIES || table == STACK_CALLERS
		       ? kernel_scan_sparse_map(maps[table], visit, context)
		       : kernel_scan_map(maps[table], visit, context);
}

bool stack_sampler_callers(struct stack_sampler *stack_sampler, uint64_t hash,
			   struct callers *callers)
{
	return !bpf_map_lookup_elem(bpf_map__fd(stack_sampler->bpf->maps.caller_lists), &hash,
				    callers);
}

bool stack_sampler_kernel_stack(struct stack_sampler *stack_sampler, uint64_t hash,
				struct kernel_stack *stack)
{
	return !bpf_map_lookup_elem(bpf_map__fd(stack_sampler->bpf->maps.kernel_stacks), &hash,
				    stack);
}
