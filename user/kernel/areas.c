#include "kernel/areas.h"

#include "base/cleanup.h"
#include "kernel/internal.h"

#include <sys/mman.h>

static int visit_areas(const struct bpf_program *program, pid_t tid,
		       int (*visit)(void *context, const struct mapped_area *), void *context)
{
	AUTO_CLOSE int iterator = kernel_open_iterator(program, 0, tid);
	struct mapped_area batch[256];
	int status = 0;

	if (iterator < 0)
		return iterator;
	/* The kernel gives whole records, as long as it is asked for whole ones. */
	for (ssize_t size; !status && (size = read(iterator, batch, sizeof(batch)));) {
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		for (ssize_t i = 0; !status && i < size / (ssize_t)sizeof(*batch); i++)
			status = visit(context, &batch[i]);
	}
	return status;
}

int areas_visit_all(struct kernel *kernel, int (*visit)(void *context, const struct mapped_area *),
		    void *context)
{
	return visit_areas(kernel->bpf->progs.list_area, 0, visit, context);
}

/*
 * The kernel's iterator over one thread does not stay at its end: once it has paused, for a full
 * buffer or a busy lock, each further read starts again from there. Returns 1 when it does.
 */
static int keep_area(void *context, const struct mapped_area *area)
{
	struct mapped_areas *areas = context;

	for (; areas->all.count; areas->all.count--) {
		const struct mapped_area *last = &areas->all.items[areas->all.count - 1];

		if (area->end < last->end || (area->end == last->end && area->start == last->start))
			return 1;
		/* Else the process has merged the two meanwhile. */
		if (area->start >= last->end)
			break;
	}
	return ARRAY_ADD(&areas->all, *area);
}

int areas_read_with(const struct bpf_program *program, pid_t tid, struct mapped_areas *areas)
{
	int status;

	*areas = (struct mapped_areas){};
	status = visit_areas(program, tid, keep_area, areas);
	return status < 0 ? status : 0;
}

int areas_read(struct kernel *kernel, pid_t tid, struct mapped_areas *areas)
{
	return areas_read_with(kernel->bpf->progs.list_area, tid, areas);
}

void areas_free(struct mapped_areas *areas)
{
	ARRAY_FREE(&areas->all);
}

static int compare_with_area(const void *key, const void *item)
{
	const struct mapped_area *area = item;
	uint64_t address = *(const uint64_t *)key;

	return (address >= area->end) - (address < area->start);
}

const struct mapped_area *areas_find(const struct mapped_areas *areas, uint64_t address)
{
	return areas->all.count ? bsearch(&address, areas->all.items, areas->all.count,
					  sizeof(*areas->all.items), compare_with_area)
				: nullptr;
}

int areas_identify(struct kernel *kernel, int fd, struct file_id *id)
{
	CLEANUP(areas_free) struct mapped_areas areas = {};
	void *mapped = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	const struct mapped_area *area;
	int status;

	if (mapped == MAP_FAILED)
		return -errno;
	status = areas_read(kernel, gettid(), &areas);
	munmap(mapped, 1);
	area = areas_find(&areas, (uintptr_t)mapped);
	if (status || !area)
		return status ?: -ENOENT;
	*id = area->file;
	return 0;
}
