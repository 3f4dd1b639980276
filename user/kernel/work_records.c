#include "kernel/work_records.h"

#include "kernel/internal.h"

static int keep_record(void *context, void *record, size_t /* size */)
{
	struct kernel *kernel = context;

	return ARRAY_ADD(&kernel->work, *(const struct work_record *)record);
}

int work_records_take(struct kernel *kernel, struct work_records *records)
{
	int status;

	if (!kernel->work_ring)
		kernel->work_ring = ring_buffer__new(bpf_map__fd(kernel->bpf->maps.work_ring),
						     keep_record, kernel, nullptr);
	kernel->work.count = 0;
	status = kernel->work_ring ? ring_buffer__consume(kernel->work_ring) : -errno;
	*records = (struct work_records){kernel->work.items, kernel->work.count};
	return status < 0 ? status : 0;
}
