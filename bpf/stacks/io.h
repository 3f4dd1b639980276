/* Stacks of block I/O. The hooks come just after the kernel has counted it for the thread. */
#pragma once

#include "bpf/stacks/record.h"

enum {
	SMALLEST_IO_BITS = 14
};

/* What is new since the last hook, or since the last flush if stacks were off before that. */
static __always_inline __u64 take_bytes(const struct thread *thread, __u64 *sampled,
					enum source source, __u64 total)
{
	__u64 slot = settings.layout.of_source[source], before = *sampled;

	if (!BELOW(slot, SLOT_LIMIT))
		return 0;
	*sampled = total;
	return positive(total - before - positive(thread->flushed[slot] - before));
}

static __always_inline int take_io(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = is_taken(STACKS_IO) ? counted_thread(task) : NULL;
	struct recording *recording;
	__u64 read, written;
	__u32 weight;

	REQUIRE(thread);
	if (thread->stopped || !bpf_core_field_exists(task->ioac.read_bytes))
		return 0;
	read = take_bytes(thread, &thread->sampled_read, SOURCE_READ_BYTES, task->ioac.read_bytes);
	written = take_bytes(thread, &thread->sampled_written, SOURCE_WRITE_BYTES,
			     task->ioac.write_bytes);
	if (!(read + written))
		return 0;
	weight = draw_weight(STACKS_IO, size_class_of(read + written, SMALLEST_IO_BITS));
	recording = weight ? begin_recording(IN_TRACEPOINT, thread, STACKS_IO, weight) : NULL;
	REQUIRE(recording);
	recording->event.amount = read;
	recording->event.second = written;
	locate_running(recording, thread, false);
	end_recording(recording, thread);
	return 0;
}
