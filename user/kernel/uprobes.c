#include "kernel/uprobes.h"

#include "base/cleanup.h"
#include "kernel/internal.h"
#include "kernel/multi_link.h"

#include <fcntl.h>
#include <linux/perf_event.h>

enum {
	DETACH_TRIES = 500,
	DETACH_PAUSE_US = 1000,
	HIGH_FD = 512,
	PERF_RETURN_BIT = 1,
	PERF_SEMAPHORE_SHIFT = 32
};

int uprobes_define(struct kernel *kernel, uint32_t first, const struct probe_site *sites,
		   uint32_t count)
{
	AUTO_FREE uint32_t *indexes = calloc(count + 1, sizeof(*indexes));

	if (!indexes)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++)
		indexes[i] = first + i;
	return bpf_map_update_batch(bpf_map__fd(kernel->bpf->maps.sites), indexes, sites, &count,
				    nullptr);
}

int uprobes_define_mark(struct kernel *kernel, uint64_t mark_key, uint32_t site)
{
	return bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.mark_sites), &mark_key, &site,
				   BPF_ANY);
}

int uprobes_answer_return(struct kernel *kernel, struct return_key key, struct return_answer answer)
{
	int status = bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.return_sites), &key, &answer,
					 BPF_ANY);

	if (status != -E2BIG)
		return status;
	control_stop_asking_for_callers(kernel);
	return 0;
}

bool uprobes_find_return(struct kernel *kernel, struct return_key key, struct return_answer *answer)
{
	int map = bpf_map__fd(kernel->bpf->maps.return_sites);
	struct return_key everywhere = {key.address, key.group, 0};

	return !bpf_map_lookup_elem(map, &everywhere, answer) ||
	       !bpf_map_lookup_elem(map, &key, answer);
}

void uprobes_forget_return(struct kernel *kernel, struct return_key key)
{
	bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.return_sites), &key);
}

int uprobes_spare(struct kernel *kernel, uint32_t pid, bool spares)
{
	int map = bpf_map__fd(kernel->bpf->maps.spared);

	if (!spares)
		return bpf_map_delete_elem(map, &pid);
	shared_control(kernel)->has_spared = true;
	return bpf_map_update_elem(map, &pid, &(uint8_t){}, BPF_ANY);
}

size_t uprobes_batch_limit(const struct kernel *kernel)
{
	return kernel->features.uprobe_multi ? SITE_LIMIT : 1;
}

static int attach_multi(struct kernel *kernel, const struct uprobe_batch *batch, const char *path,
			uint32_t serial)
{
	AUTO_FREE uint64_t *offsets = calloc(3 * batch->count, sizeof(*offsets));
	uint64_t *semaphores, *cookies;

	if (!offsets)
		return -ENOMEM;
	semaphores = offsets + batch->count;
	cookies = semaphores + batch->count;
	for (size_t i = 0; i < batch->count; i++) {
		offsets[i] = batch->points[i].offset;
		semaphores[i] = batch->points[i].semaphore_offset;
		cookies[i] = COOKIE(batch->points[i].site, serial);
	}
	return multi_link_create((struct multi_link){
		.program_fd = bpf_program__fd(kernel_site_program(kernel)),
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)offsets,
		.semaphore_offsets = (uintptr_t)semaphores,
		.cookies = (uintptr_t)cookies,
		.count = batch->count,
		.flags = batch->returns ? MULTI_LINK_RETURNS : 0,
		.pid = batch->pid,
	});
}

static int attach_perf(struct kernel *kernel, const struct uprobe_batch *batch, const char *path,
		       uint32_t serial)
{
	AUTO_FCLOSE FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	const struct uprobe_point *point = batch->points;
	struct perf_event_attr event = {
		.size = sizeof(event),
		.config = point->semaphore_offset << PERF_SEMAPHORE_SHIFT |
			  (batch->returns ? PERF_RETURN_BIT : 0),
		.uprobe_path = (uintptr_t)path,
		.probe_offset = point->offset,
	};
	char number[16];
	int fd;

	if (!type || !fgets(number, sizeof(number), type))
		return -ENOSYS;
	event.type = strtoul(number, nullptr, 10);
	fd = (int)syscall(SYS_perf_event_open, &event, batch->pid ?: -1, batch->pid ? -1 : 0, -1,
			  PERF_FLAG_FD_CLOEXEC);
	return kernel_link_perf_event(kernel_site_program(kernel), fd, COOKIE(point->site, serial));
}

/*
 * A process that is killed closes its highest descriptor first. Any close may wait for as long as
 * uretprobes keep firing, so theirs go to the top.
 */
static int close_first_if_killed(int link)
{
	int high = fcntl(link, F_DUPFD_CLOEXEC, HIGH_FD);

	if (high < 0)
		return link;
	close(link);
	return high;
}

void uprobes_reserve_descriptors(void)
{
	close(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, HIGH_FD));
}

int uprobes_attach(struct kernel *kernel, const struct uprobe_batch *batch)
{
	uint32_t serial = ++kernel->link_serial;
	char path[32];
	int link;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", batch->file_fd);
	link = (kernel->features.uprobe_multi ? attach_multi : attach_perf)(kernel, batch, path,
									    serial);
	return link >= 0 && batch->returns ? close_first_if_killed(link) : link;
}

void uprobes_detach(struct kernel *kernel, int link)
{
	closer_close(kernel->closer, link);
}

void uprobes_detach_at_end(struct kernel *kernel, int link)
{
	closer_close_at_end(kernel->closer, link);
}

bool uprobes_are_backed_up(struct kernel *kernel)
{
	return closer_pending(kernel->closer) >
	       (kernel->features.uprobe_multi ? CLOSER_WORKER_LIMIT / 4 : 0);
}

/*
 * Links are closed side by side, and each takes its breakpoints out first. The grace period after
 * that is the whole host's, and can last for minutes. Perf events go one after another.
 */
void uprobes_await_detached(struct kernel *kernel)
{
	if (!kernel->features.uprobe_multi)
		closer_wait(kernel->closer);
	for (int try = 0; try < DETACH_TRIES && closer_pending(kernel->closer); try++)
		usleep(DETACH_PAUSE_US);
}
