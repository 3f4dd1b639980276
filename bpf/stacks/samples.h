/* Stacks at the samples of a timer or a counter. */
#pragma once

#include "bpf/stacks/kernel_frames.h"
#include "vmlinux/perf_timer.h"

/* Whether the instruction at `ip`, or a short one just before it, is a breakpoint. */
static __always_inline bool is_at_breakpoint(__u64 ip)
{
#if defined(__TARGET_ARCH_x86)
	__u8 code[3] = {0};

	bpf_probe_read_user(code, sizeof(code), (void *)ip - 2);
	return code[0] == 0xcc || code[1] == 0xcc || code[2] == 0xcc;
#else
	__u32 code[2] = {0};

	bpf_probe_read_user(code, sizeof(code), (void *)ip - sizeof(*code));
	return code[0] == 0xd42000a0 || code[1] == 0xd42000a0;
#endif
}

/*
 * Whether the sample fell in one of the tool's probes. Much of a trap runs with interrupts off, so
 * the sample may arrive only at the next instruction.
 */
static __always_inline bool is_in_probe(struct task_struct *task, struct thread *thread)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	bool had_hits = thread->probe_ns != thread->sampled_probe_ns;

	thread->sampled_probe_ns = thread->probe_ns;
	return thread->probing ||
	       (thread->trampoline && registers->ip - thread->trampoline < PAGE_SIZE_LEAST) ||
	       (had_hits && is_at_breakpoint(registers->ip));
}

/* Whether a timer's sample fell in the recording of another event, which may have held it back. */
static __always_inline bool is_in_recording(const struct bpf_perf_event_data *event)
{
	const struct recording *fault = bpf_map_lookup_elem(&recordings, &(__u32){IN_PERF_EVENT});
	const struct recording *wait = bpf_map_lookup_elem(&recordings, &(__u32){IN_TRACEPOINT});

	REQUIRE(fault);
	REQUIRE(wait);
	return wait->is_busy ||
	       (due_time_of(event) - fault->began_ns < positive(fault->ended_ns - fault->began_ns));
}

/*
 * The stack is walked from the interrupt's registers, since only those fit together. As in perf,
 * the event's own address then becomes its leaf, here unless the thread has left that file
 * meanwhile.
 */
GLOBAL move_leaf(struct stack_walk *walk, __u64 address)
{
	const struct area *area;

	REQUIRE(walk);
	area = &walk->areas.found;
	if ((walk->key.flags & TALLY_HAS_LEAF) &&
	    (area_holds(area, address) || find_area(&walk->areas, address)) && area->is_code &&
	    area->file != CODE_GENERATED && area->file == walk->key.leaf.file)
		walk->key.leaf.offset = address - area->start + area->offset;
	return 0;
}

/* This may run in an NMI, so it creates no task storage. */
static __always_inline int take_sample(struct bpf_perf_event_data *event, struct thread *thread,
				       enum stack_source source, __u8 counter)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool in_user_mode = IN_USER_MODE(&event->regs);
	struct stack_costs *costs = costs_here();
	struct recording *recording;

	REQUIRE(costs);
	costs->hits[source == STACKS_TIMER ? STACKS_TIMER : STACKS_COUNTER]++;
	if (!is_wanted(task, thread, source) ||
	    (profile_settings.has_regions &&
	     (is_in_probe(task, thread) || (source == STACKS_TIMER && is_in_recording(event)))))
		return 0;
	recording = begin_recording(IN_PERF_EVENT, thread, source,
				    source == STACKS_COUNTER && is_profiled(STACKS_COUNTER)
					    ? profile_control.slice_weight
					    : 1);
	REQUIRE(recording);
	recording->event.amount = event->sample_period;
	recording->walk.key.counter = counter;
	locate_running(recording, thread, in_user_mode || profile_settings.only_user_mode);
	if (profile_settings.is_precise && source == STACKS_COUNTER && in_user_mode)
		move_leaf(&recording->walk, event->regs.ip);
	if (!profile_settings.only_user_mode)
		take_kernel_frames(recording, event);
	if (recording->walk.key.leaf.file == CODE_PROBE)
		recording->is_busy = false;
	else
		end_recording(recording, thread);
	return 0;
}
