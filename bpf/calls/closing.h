/* Counts the calls that are still open when a thread execs or ends, or the measurement does. */
#pragma once

#include "bpf/calls/matching.h"
#include "bpf/totals/threads.h"

/* How to find out whether a call that never returned was still running. */
enum evidence {
	NO_EVIDENCE,
	OWN_MEMORY,
	TASK_MEMORY, /* another task's, which only a sleepable program can read */
};

struct closing {
	struct task_struct *task;
	const struct thread *thread;
	struct call_stack *stack;
};

static __always_inline long close_frame(const struct closing *closing, enum evidence evidence)
{
	struct call_stack *stack = closing->stack;
	struct frame *frame = frame_at(stack, stack->cursor);
	bool left = false;
	__u64 word = 0;

	if (!frame)
		return 1;
	if (evidence != NO_EVIDENCE && (frame->flags & FRAME_NESTS)) {
		left = height_of(&stack->hit, frame) < -SPAN_SLACK;
	} else if (evidence != NO_EVIDENCE && !(frame->flags & FRAME_SPAN)) {
		left = height_of(&stack->hit, frame) < -RETURN_POPS;
		if (evidence == OWN_MEMORY)
			left = left || !looks_intact(stack, frame);
		else if (!bpf_copy_from_user_task(&word, sizeof(word),
						  (void *)return_slot_of(stack, frame),
						  closing->task, 0))
			left = left || !is_intact(&stack->hit, frame, word);
	}
	/* A call that has returned since the measurement stopped was open until then. */
	if (evidence == TASK_MEMORY && FRESH(closing->thread->hit_since_stop))
		left = false;
	pop_frame(stack, frame, left ? OUTCOME_ABANDONED : OUTCOME_OPEN);
	return 0;
}

LOOP_BODY(close_unjudged, __u32 step __attribute__((unused)), const struct closing *closing)
{
	return close_frame(closing, NO_EVIDENCE);
}

LOOP_BODY(close_own, __u32 step __attribute__((unused)), const struct closing *closing)
{
	return close_frame(closing, OWN_MEMORY);
}

LOOP_BODY(close_other, __u32 step __attribute__((unused)), const struct closing *closing)
{
	return close_frame(closing, TASK_MEMORY);
}

/* Ends all of a thread's calls, as of the reading in its scratch space. */
static __always_inline void close_calls(struct task_struct *task, const struct thread *thread,
					struct call_stack *stack, enum evidence evidence)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	struct closing closing = {task, thread, stack};

	EACH_SLOT(slot)
		stack->now[slot] = thread->scratch[slot];
	stack->hit.position = registers->sp;
	stack->hit.link_register = LINK_REGISTER(registers);
	stack->hit.trampoline = trampoline_of(task);
	stack->hit.signal_stack = task->sas_ss_sp;
	stack->hit.signal_stack_size = task->sas_ss_size;
	advance(stack);
	start_walk(stack);
	if (evidence == NO_EVIDENCE)
		LOOP(WALK_LIMIT, close_unjudged, &closing);
	else if (evidence == OWN_MEMORY)
		LOOP(WALK_LIMIT, close_own, &closing);
	else
		LOOP(WALK_LIMIT, close_other, &closing);
	free_frames(stack);
}

static __always_inline struct call_stack *stack_of(struct task_struct *task)
{
	return settings.has_regions ? bpf_task_storage_get(&stacks, task, 0, 0) : NULL;
}

/* Flushes a thread. With `ends_calls`, its open calls are counted first. False if it was busy. */
static __always_inline bool settle(struct task_struct *task, struct thread *thread, bool ends_calls,
				   enum evidence evidence)
{
	struct call_stack *stack = stack_of(task);

	if (!lock_thread(thread))
		return false;
	read_totals(task, thread, thread->scratch, false);
	if (ends_calls && stack && stack->top)
		close_calls(task, thread, stack, evidence);
	flush(task, thread, stack);
	unlock_thread(thread);
	return true;
}

static __always_inline void flush_exiting(struct task_struct *task, struct thread *thread)
{
	if (!thread->stopped && !settle(task, thread, false, NO_EVIDENCE))
		count_drop(DROP_TOTALS);
}

static __always_inline void end_own_calls(struct task_struct *task, struct thread *thread,
					  enum evidence evidence)
{
	counters_fold_running(thread);
	if (!settle(task, thread, true, evidence))
		count_drop(DROP_TOTALS);
}
