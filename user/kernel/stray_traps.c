#include "kernel/stray_traps.h"

#include "base/cleanup.h"
#include "base/thread.h"
#include "kernel/internal.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

enum {
	/* The waiting thread may not give up its CPU, so each of these has half of the CPUs. */
	HANDLER_THREADS = 2,
	HANDLER_STACK = 1 << 18
};

struct handler {
	struct stray_traps *traps;
	pthread_t thread;
	cpu_set_t *own_cpus;
};

struct stray_traps {
	struct kernel *kernel;
	stray_trap_handler *handle;
	void *context;
	struct bpf_link *link;
	struct ring_buffer *ring;
	pthread_mutex_t lock;
	struct handler handlers[HANDLER_THREADS];
	size_t thread_count;
	cpu_set_t *all_cpus;
	size_t set_size;
	int end_fd;
};

bool kernel_answer(struct kernel *kernel, pid_t tid)
{
	return bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.waiting_threads), &tid) == 0;
}

static int take_trap(void *context, void *record, size_t)
{
	struct stray_traps *traps = context;
	const struct stray_trap *trap = record;

	traps->handle(traps->context, trap);
	kernel_answer(traps->kernel, (pid_t)trap->tid);
	return 0;
}

/*
 * It leaves its own CPUs while it holds the lock, or else a thread that preempted it and then
 * trapped would keep both handlers out. If the tool may use none of a set, the thread stays put.
 */
static void *handle_traps(void *context)
{
	const struct handler *handler = context;
	struct stray_traps *traps = handler->traps;
	struct pollfd sources[] = {
		{.fd = traps->end_fd, .events = POLLIN},
		{.fd = bpf_map__fd(traps->kernel->bpf->maps.stray_traps), .events = POLLIN},
	};

	while (!sources[0].revents) {
		poll(sources, LENGTH(sources), -1);
		sched_setaffinity(0, traps->set_size, traps->all_cpus);
		pthread_mutex_lock(&traps->lock);
		ring_buffer__consume(traps->ring);
		pthread_mutex_unlock(&traps->lock);
		sched_setaffinity(0, traps->set_size, handler->own_cpus);
	}
	return nullptr;
}

/* NULL without memory. */
static cpu_set_t *new_cpu_set(const struct stray_traps *traps, size_t first, size_t step)
{
	cpu_set_t *cpus = calloc(1, traps->set_size);

	for (size_t cpu = first; cpus && cpu < kernel_cpu_count(traps->kernel); cpu += step)
		CPU_SET_S(cpu, traps->set_size, cpus);
	return cpus;
}

static int start_thread(struct stray_traps *traps)
{
	struct handler *handler = &traps->handlers[traps->thread_count];
	int status;

	handler->traps = traps;
	handler->own_cpus = new_cpu_set(traps, traps->thread_count, HANDLER_THREADS);
	if (!handler->own_cpus || !traps->all_cpus)
		return -ENOMEM;
	status = thread_start(&handler->thread, HANDLER_STACK, handle_traps, handler);
	if (status)
		return status;
	traps->thread_count++;
	pthread_setaffinity_np(handler->thread, traps->set_size, handler->own_cpus);
	return 0;
}

static struct bpf_link *attach_hook(struct regionstat_bpf *bpf)
{
	struct bpf_link *link = nullptr;

	if (bpf_program__autoload(bpf->progs.on_probe_trap))
		link = bpf_program__attach_kprobe(bpf->progs.on_probe_trap, false,
						  "uprobe_notify_resume");
	return link ?: bpf_program__attach(bpf->progs.on_probe_search);
}

int stray_traps_open(struct kernel *kernel, stray_trap_handler *handle, void *context,
		     struct stray_traps **opened)
{
	struct stray_traps *traps = malloc(sizeof(*traps));
	int status;

	*opened = traps;
	if (!traps)
		return -ENOMEM;
	*traps = (struct stray_traps){kernel,
				      handle,
				      context,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .set_size = CPU_ALLOC_SIZE(kernel_cpu_count(kernel)),
				      .end_fd = eventfd(0, EFD_CLOEXEC)};
	traps->all_cpus = new_cpu_set(traps, 0, 1);
	if (traps->end_fd >= 0)
		traps->ring = ring_buffer__new(bpf_map__fd(kernel->bpf->maps.stray_traps),
					       take_trap, traps, nullptr);
	status = traps->ring ? 0 : -errno;
	while (!status && traps->thread_count < HANDLER_THREADS)
		status = start_thread(traps);
	if (!status && !(traps->link = attach_hook(kernel->bpf)))
		status = -errno;
	if (status)
		stray_traps_close(TAKE(*opened));
	return status;
}

void stray_traps_close(struct stray_traps *traps)
{
	if (!traps)
		return;
	bpf_link__destroy(traps->link);
	eventfd_write(traps->end_fd, 1);
	for (size_t i = 0; i < traps->thread_count; i++)
		pthread_join(traps->handlers[i].thread, nullptr);
	for (size_t i = 0; i < HANDLER_THREADS; i++)
		free(traps->handlers[i].own_cpus);
	free(traps->all_cpus);
	ring_buffer__free(traps->ring);
	cleanup_fd(&traps->end_fd);
	free(traps);
}

int stray_traps_add_file(struct kernel *kernel, struct file_id file)
{
	return bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.probed_files), &file, &(__u8){},
				   BPF_ANY);
}
