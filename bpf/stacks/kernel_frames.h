/* The kernel's part of a profile's stacks. The kernel walks it, and each distinct one is kept. */
#pragma once

#include "bpf/stacks/record.h"

HASH(kernel_stacks, __u64, struct kernel_stack, KERNEL_STACK_LIMIT);

GLOBAL_OF(__u64) hash_kernel_stack(const struct kernel_stack *stack)
{
	__u64 hash = 0;

	REQUIRE(stack);
#pragma nounroll
	for (int depth = 0; depth < KERNEL_DEPTH_LIMIT && stack->addresses[depth]; depth++)
		hash = mix(hash, stack->addresses[depth]);
	return hash;
}

static __always_inline void keep_kernel_stack(struct recording *recording)
{
	__u64 hash = hash_kernel_stack(&recording->kernel);

	if (!bpf_map_lookup_elem(&kernel_stacks, &hash))
		bpf_map_update_elem(&kernel_stacks, &hash, &recording->kernel, BPF_NOEXIST);
	recording->walk.key.kernel_stack = hash;
}

static __always_inline bool wants_kernel_frames(const struct recording *recording)
{
	return profile_settings.has_kernel_frames && is_profiled(recording->walk.key.source);
}

/* Of the running thread. A perf event that came in user mode has none. */
static __always_inline void take_kernel_frames(struct recording *recording, const void *context)
{
	if (wants_kernel_frames(recording) &&
	    bpf_get_stack((void *)context, &recording->kernel, sizeof(recording->kernel), 0) > 0)
		keep_kernel_stack(recording);
}

static __always_inline void take_kernel_frames_of(struct recording *recording,
						  struct task_struct *task)
{
	if (wants_kernel_frames(recording) &&
	    bpf_get_task_stack(task, &recording->kernel, sizeof(recording->kernel), 0) > 0)
		keep_kernel_stack(recording);
}
