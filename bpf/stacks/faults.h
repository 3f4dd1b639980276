/* Stacks of page faults. */
#pragma once

#include "bpf/base/hook_timer.h"
#include "bpf/stacks/growth.h"
#include "bpf/stacks/kernel_frames.h"

/* Whichever of the two programs on that event runs first. */
static __always_inline __u64 time_of_fault(const struct thread *thread, __u64 now_ns)
{
	return thread->fault_began_ns ? now_ns - thread->fault_began_ns : thread->last_fault_ns;
}

/* How many faults this one's stack stands for; 0 if it gets none. */
static __always_inline __u32 weigh_fault(struct thread *thread, __u64 address, bool is_major,
					 bool in_user_mode)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 weight, size_class = 0;
	bool counts;

	/* The tool's own: the first hit of a probe faults in a trampoline. */
	if ((thread->trampoline && address - thread->trampoline < PAGE_SIZE_LEAST) ||
	    (!is_major && thread->own_fault_number == task->min_flt))
		return 0;
	counts = !(profile_control.ignored_faults & FAULT_BIT(is_major, !in_user_mode)) &&
		 is_wanted(task, thread, STACKS_FAULTS);
	if (profile_settings.tracks_growth)
		size_class = note_growth(address, thread->pid, is_major, counts);
	if (!counts)
		return 0;
	/* A major fault is slow enough to pay for its stack. */
	weight = draw_weight(STACKS_FAULTS, is_major || size_class == HUGE_PAGE_CLASS
						    ? SIZE_CLASSES - 1
						    : size_class);
	return size_class == HUGE_PAGE_CLASS ? 1 : weight;
}

/* The minor and major software events fire when a trap has been served. */
static __always_inline int take_fault(struct bpf_perf_event_data *event, struct thread *thread,
				      bool is_major)
{
	struct stack_costs *costs = is_profiled(STACKS_FAULTS) ? costs_here() : NULL;
	struct hook_timer timer = {0};
	bool in_user_mode = IN_USER_MODE(&event->regs);
	__u64 address = event->addr;
	struct recording *recording;
	__u32 weight;

	if (costs)
		timer = start_timer(&costs->faults, TIMED_ONE_IN);
	weight = weigh_fault(thread, address, is_major, in_user_mode);
	stop_hook_timer(&timer);
	if (!weight)
		return 0;
	recording = begin_recording(IN_PERF_EVENT, thread, STACKS_FAULTS,
				    weight * profile_control.slice_weight);
	REQUIRE(recording);
	recording->walk.key.flags |=
		(is_major ? TALLY_MAJOR : 0) | (in_user_mode ? 0 : TALLY_IN_KERNEL);
	if (in_user_mode && (address ^ event->regs.ip) < PAGE_SIZE_LEAST)
		recording->walk.key.flags |= TALLY_FETCH;
	locate_running(recording, thread, in_user_mode);
	if (!in_user_mode)
		take_kernel_frames(recording, event);
	recording->event.amount = is_profiled(STACKS_FAULTS)
					  ? dissect_fault(recording, address, is_major)
					  : time_of_fault(thread, recording->began_ns);
	end_recording(recording, thread);
	if (profile_settings.tracks_growth)
		attribute_growth(recording, weight);
	return 0;
}
