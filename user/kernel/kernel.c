#include "kernel/internal.h"

#include "base/cleanup.h"
#include "kernel/early_exit.h"

#include <sys/mman.h>
#include <sys/param.h>

/* The most that the CPUs' blocks of region_counts may take, and that a step has to read. */
static constexpr size_t PER_CPU_COUNTS_SIZE = 4 << 20;
static constexpr size_t COMPACT_PER_CPU_COUNTS_SIZE = 1 << 20;
static constexpr unsigned PER_CPU_REGION_LIMIT = 4096;
/* A row takes 7 KB. */
static constexpr int ROW_COPY_LIMIT = 1024;
static constexpr int COMPACT_ROW_COPY_LIMIT = 256;
static constexpr int BAND_COPY_LIMIT = 4096;

static size_t size_of(const struct bpf_map *array)
{
	return (size_t)bpf_map__max_entries(array) * bpf_map__value_size(array);
}

/* NULL if it fails. */
static void *map_array(const struct bpf_map *array)
{
	void *memory = mmap(nullptr, size_of(array), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(array), 0);

	return memory == MAP_FAILED ? nullptr : memory;
}

static unsigned per_cpu_regions(const struct settings *settings)
{
	size_t size = settings->is_compact ? COMPACT_PER_CPU_COUNTS_SIZE : PER_CPU_COUNTS_SIZE;

	return MIN(size / sizeof(struct region_counts) / settings->cpu_count, PER_CPU_REGION_LIMIT);
}

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN && getenv("REGIONSTAT_DEBUG")
		       ? vfprintf(stderr, format, arguments)
		       : 0;
}

static int queue_event(void *context, void *event, size_t size)
{
	struct kernel *kernel = context;

	if (size != sizeof(struct ring_event) ||
	    ARRAY_ADD(&kernel->events, *(struct ring_event *)event))
		shared_control(kernel)->events_dropped++;
	return 0;
}

static int ignore_record(void *, void *, size_t)
{
	return 0;
}

static int start(struct kernel *kernel, struct error *error)
{
	int status;

	kernel->closer = closer_new(kernel->features.uprobe_multi);
	if (!kernel->closer)
		return -ENOMEM;
	status = kernel_load(kernel);
	if (status)
		return error_set(error, status,
				 "the kernel refused the BPF programs: %s\n"
				 "  to see what this host lacks: regionstat doctor\n"
				 "  to see the kernel's own words: set REGIONSTAT_DEBUG=1",
				 strerror(-status));
	kernel->gates = map_array(kernel->bpf->maps.gates);
	kernel->region_counts = map_array(kernel->bpf->maps.region_counts);
	if (!kernel->gates || !kernel->region_counts)
		return error_system(error, -errno, "cannot map the regions' gates and counts");
	shared_control(kernel)->row_copy_room =
		kernel->settings.is_compact ? COMPACT_ROW_COPY_LIMIT : ROW_COPY_LIMIT;
	shared_control(kernel)->band_copy_room = BAND_COPY_LIMIT;
	kernel->ring = ring_buffer__new(bpf_map__fd(kernel->bpf->maps.event_ring), queue_event,
					kernel, nullptr);
	kernel->alarms = ring_buffer__new(kernel_alarm_fd(kernel), ignore_record, nullptr, nullptr);
	status = kernel->ring && kernel->alarms ? kernel_iterate(kernel, ITERATE_IDENTIFY, getpid())
						: -errno;
	if (status)
		return error_system(error, status, "cannot start the BPF programs");
	early_exit_attach(kernel);
	return kernel_attach_tracepoints(kernel, error);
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
	(*kernel)->iteration_lock = (*kernel)->hook_lock =
		(pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	(*kernel)->features = *features;
	(*kernel)->settings = *settings;
	(*kernel)->settings.cpu_count = cpus;
	(*kernel)->settings.per_cpu_regions = per_cpu_regions(&(*kernel)->settings);
	(*kernel)->settings.has_counter_times = features->counter_times;
	status = start(*kernel, error);
	if (status)
		kernel_close(TAKE(*kernel), false);
	return status;
}

void kernel_close(struct kernel *kernel, bool wait)
{
	if (!kernel)
		return;
	/* These are newer than the hooks, so they go first; see kernel_drop_hooks. */
	if (kernel->bpf)
		regionstat_bpf__detach(kernel->bpf);
	for (int group = 0; group < HOOK_GROUP_COUNT; group++)
		kernel_drop_hooks(kernel, group);
	ARRAY_EACH(counter, &kernel->counters)
		close(counter->fd);
	ARRAY_FREE(&kernel->counters);
	ARRAY_FREE(&kernel->events);
	ring_buffer__free(kernel->ring);
	ring_buffer__free(kernel->alarms);
	ring_buffer__free(kernel->work_ring);
	ARRAY_FREE(&kernel->work);
	if (kernel->gates)
		munmap(kernel->gates, size_of(kernel->bpf->maps.gates));
	if (kernel->region_counts)
		munmap(kernel->region_counts, size_of(kernel->bpf->maps.region_counts));
	kernel_unload(kernel);
	closer_free(kernel->closer, wait && kernel->features.uprobe_multi);
	free(kernel);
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

int kernel_alarm_fd(const struct kernel *kernel)
{
	return bpf_map__fd(kernel->bpf->maps.alarms);
}

void kernel_clear_alarm(struct kernel *kernel)
{
	ring_buffer__consume(kernel->alarms);
}

int kernel_event_fd(const struct kernel *kernel)
{
	return bpf_map__fd(kernel->bpf->maps.event_ring);
}

bool kernel_next_event(struct kernel *kernel, struct ring_event *event)
{
	if (kernel->events_taken == kernel->events.count) {
		kernel->events.count = kernel->events_taken = 0;
		ring_buffer__consume(kernel->ring);
	}
	if (kernel->events_taken == kernel->events.count)
		return false;
	*event = kernel->events.items[kernel->events_taken++];
	return true;
}
