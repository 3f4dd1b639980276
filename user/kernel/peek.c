/* libbpf reads a ring buffer only by emptying it, and the loop would then not wake for its events.
 */
#include "kernel/internal.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* A page for the consumer's position, one for the producer's, and then the data, twice over. */
int kernel_peek_events(const struct kernel *kernel,
		       int (*visit)(void *context, const struct ring_event *), void *context)
{
	size_t page = getpagesize(), size = bpf_map__max_entries(kernel->bpf->maps.event_ring);
	size_t length = 2 * (page + size);
	char *ring = mmap(nullptr, length, PROT_READ, MAP_SHARED, kernel_event_fd(kernel), 0);
	int status = 0;

	if (ring == MAP_FAILED)
		return -errno;
	for (uint64_t at = *(uint64_t *)ring, end = atomic_load((_Atomic uint64_t *)(ring + page));
	     !status && at < end;
	     at += roundup(BPF_RINGBUF_HDR_SZ + sizeof(struct ring_event), BPF_RINGBUF_HDR_SZ)) {
		char *record = ring + 2 * page + at % size;

		/* The length also has a bit set while the record is being written. */
		if (atomic_load((_Atomic uint32_t *)record) != sizeof(struct ring_event))
			break;
		status = visit(context, (struct ring_event *)(record + BPF_RINGBUF_HDR_SZ));
	}
	munmap(ring, length);
	return status;
}
