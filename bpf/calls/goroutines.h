/*
 * The calls that goroutines still have when their process or the measurement ends. One that a
 * panic has left would seem to have run until then, so the stacks of parked goroutines are read.
 */
#pragma once

#include "bpf/calls/matching.h"

/* The start of Go's `g`, which its assembly and cgo rely on. */
struct go_g {
	__u64 stack_low, stack_top, guards[2], panic, defer, thread, parked_sp;
};

/* Reading another process may sleep, which is not allowed while a hash map is walked. */
__u64 to_inspect[GOROUTINE_LIMIT], to_inspect_count;

struct inspection {
	struct task_struct *task;
	struct call_stack *stack;
	__u32 pid, number;
	__u64 stack_top, parked_sp;
};

static __always_inline long read_memory(const struct inspection *inspection, bool is_own,
					void *into, __u32 size, __u64 address)
{
	return is_own ? bpf_probe_read_user(into, size, (void *)address)
		      : bpf_copy_from_user_task(into, size, (void *)address, inspection->task, 0);
}

/* A goroutine that has ended may have lost its stack. */
static __always_inline long inspect_frame(struct inspection *inspection, bool is_own)
{
	struct frame *frame = frame_at(inspection->stack, inspection->number);
	__u64 position, word = 0;

	if (!frame)
		return 1;
	inspection->number = frame->below;
	position = inspection->stack_top + frame->position;
	if (!(frame->flags & FRAME_SPAN) &&
	    (!inspection->stack_top || position < inspection->parked_sp ||
	     (frame->return_slot != RETURN_SLOT_UNKNOWN &&
	      !read_memory(inspection, is_own, &word, sizeof(word),
			   position + frame->return_slot) &&
	      !same_address(word, frame->return_address))))
		frame->flags |= FRAME_LEFT;
	return 0;
}

LOOP_BODY(inspect_own_frame, __u32 step __attribute__((unused)), struct inspection *inspection)
{
	return inspect_frame(inspection, true);
}

LOOP_BODY(inspect_other_frame, __u32 step __attribute__((unused)), struct inspection *inspection)
{
	return inspect_frame(inspection, false);
}

static __always_inline long inspect(const struct goroutine_key *key, struct call_stack *stack,
				    const struct inspection *process, bool is_own)
{
	struct inspection inspection = {process->task, stack, .number = stack->top};
	struct go_g g = {};

	if (key->pid != process->pid ||
	    read_memory(process, is_own, &g, sizeof(g), key->goroutine) || g.thread)
		return 0;
	inspection.stack_top = g.stack_top;
	inspection.parked_sp = g.parked_sp;
	if (is_own)
		LOOP(WALK_LIMIT, inspect_own_frame, &inspection);
	else
		LOOP(WALK_LIMIT, inspect_other_frame, &inspection);
	return 0;
}

MAP_LOOP_BODY(inspect_own, void *map __attribute__((unused)), const struct goroutine_key *key,
	      struct call_stack *stack, const struct inspection *process)
{
	return inspect(key, stack, process, true);
}

/* For a process that is ending. */
static __always_inline void inspect_own_goroutines(__u32 pid)
{
	if (control.has_goroutines)
		MAP_LOOP(&goroutines, inspect_own, &(struct inspection){.pid = pid});
}

MAP_LOOP_BODY(list_goroutine, void *map __attribute__((unused)), const struct goroutine_key *key,
	      struct call_stack *stack __attribute__((unused)), const struct inspection *process)
{
	__u64 index = to_inspect_count;

	if (key->pid == process->pid && BELOW(index, GOROUTINE_LIMIT)) {
		to_inspect[index] = key->goroutine;
		to_inspect_count = index + 1;
	}
	return 0;
}

LOOP_BODY(inspect_listed, __u64 index, const struct inspection *process)
{
	struct goroutine_key key = {process->pid, 0};
	struct call_stack *stack;

	index = (__u32)index;
	if (!BELOW(index, GOROUTINE_LIMIT))
		return 1;
	key.goroutine = to_inspect[index];
	stack = bpf_map_lookup_elem(&goroutines, &key);
	return stack ? inspect(&key, stack, process, false) : 0;
}

/* The process's probes must still be at work, or a call that has just returned would seem left. */
static __always_inline void inspect_goroutines(struct task_struct *task, __u32 pid)
{
	struct inspection process = {.task = task, .pid = pid};

	if (!control.has_goroutines)
		return;
	to_inspect_count = 0;
	MAP_LOOP(&goroutines, list_goroutine, &process);
	LOOP(to_inspect_count, inspect_listed, &process);
}

LOOP_BODY(close_goroutine_frame, __u32 step __attribute__((unused)), struct call_stack **stack)
{
	struct frame *frame = frame_at(*stack, (*stack)->cursor);

	if (frame)
		pop_frame(*stack, frame,
			  frame->flags & FRAME_LEFT ? OUTCOME_ABANDONED : OUTCOME_OPEN);
	return !frame;
}

GLOBAL close_goroutine(struct call_stack *stack)
{
	REQUIRE(stack);
	stack->now[SLOT_WALL] = bpf_ktime_get_ns();
	stack->now[SLOT_PROBE] = stack->probe_ns;
	advance(stack);
	start_walk(stack);
	LOOP(WALK_LIMIT, close_goroutine_frame, &stack);
	return free_frames(stack);
}

MAP_LOOP_BODY(close_goroutine_of, void *map, const struct goroutine_key *key,
	      struct call_stack *stack, const __u32 *pid)
{
	if (!*pid || key->pid == *pid) {
		close_goroutine(stack);
		bpf_map_delete_elem(map, key);
	}
	return 0;
}

/* Of one process, or of all for PID 0. */
static __always_inline void close_goroutines(__u32 pid)
{
	if (control.has_goroutines)
		MAP_LOOP(&goroutines, close_goroutine_of, &pid);
}
