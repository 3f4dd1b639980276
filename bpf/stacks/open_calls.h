/* Which regions the probes have open in a thread. Their calls count the event too. */
#pragma once

#include "bpf/stacks/walk.h"

enum {
	STALE_FRAME_LIMIT = 64
};

/* The thread's open calls, or its goroutine's; NULL if there are none. */
static __always_inline struct call_stack *open_calls(struct task_struct *task,
						     const struct thread *thread)
{
	struct call_stack *stack = bpf_task_storage_get(&stacks, task, 0, 0);
	const struct pt_regs *registers;

	if (stack)
		return stack->top ? stack : NULL;
	registers = (void *)bpf_task_pt_regs(task);
	return bpf_map_lookup_elem(&goroutines,
				   &(struct goroutine_key){thread->pid, registers->goroutine});
}

/* A call that was left by longjmp or an exception stays listed until the next probe hit. */
GLOBAL is_running(struct stack_walk *walk, const struct hit *hit, const struct frame *frame)
{
	__u64 word;

	REQUIRE(walk);
	REQUIRE(hit);
	REQUIRE(frame);
	if (frame->flags & FRAME_SPAN)
		return !(frame->flags & FRAME_NESTS) || height_of(hit, frame) >= -SPAN_SLACK;
	if (height_of(hit, frame) < 0)
		return false;
	walk->is_unreadable = false;
	word = read_word(walk, frame->position + frame->return_slot);
	return walk->is_unreadable || is_intact(hit, frame, word);
}

/* Lists the call in frame `number` if it counts. Returns the number of the frame below. */
GLOBAL list_call(struct stack_walk *walk, struct call_stack *stack, const struct hit *hit,
		 __u32 number)
{
	const struct frame *frame;
	__u64 count;
	__u16 entry;

	REQUIRE(walk);
	REQUIRE(stack);
	frame = frame_at(stack, number);
	REQUIRE(frame);
	count = walk->callers.open_count;
	entry = region_index_of(frame->region) |
		(frame->flags & FRAME_SAMPLED ? OPEN_IN_WINDOW : 0);
	/* A goroutine's stack moves, and the runtime works for it on another. */
	if ((!count || frame->flags & FRAME_OUTERMOST) && !is_void(frame) &&
	    (stack->is_goroutine || is_running(walk, hit, frame)) &&
	    BELOW(count, OPEN_CALL_LIMIT)) {
		walk->callers.open[count] = entry;
		walk->callers.open_count++;
		walk->key.callers = mix(walk->key.callers, entry);
	}
	return (int)frame->below;
}

GLOBAL list_calls(struct stack_walk *walk, struct call_stack *stack, const struct hit *hit)
{
	__u32 number;

	REQUIRE(stack);
	number = stack->top;
#pragma nounroll
	for (int listed = 0; number && listed < STALE_FRAME_LIMIT; listed++)
		number = list_call(walk, stack, hit, number);
	return 0;
}

static __always_inline void find_open_calls(struct stack_walk *walk, struct task_struct *task,
					    struct call_stack *stack, struct hit *hit)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);

	hit->position = registers->sp;
	hit->link_register = LINK_REGISTER(registers);
	hit->signal_stack = task->sas_ss_sp;
	hit->signal_stack_size = task->sas_ss_size;
	list_calls(walk, stack, hit);
}
