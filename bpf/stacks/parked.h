/*
 * Stacks of goroutines that no thread is running. They park too often to be probed, so the tool
 * polls Go's list of them. The target runs no code for that, however often it parks.
 */
#pragma once

#include "bpf/stacks/record.h"
#include "bpf/stacks/stack_copy.h"

enum {
	POLLED_LIMIT = 128, /* at a time; of more, each stands for several */
	GOROUTINES_MOST = 1 << 24,
};

/* Values of g.atomicstatus. */
enum {
	GO_RUNNABLE = 1,
	GO_WAITING = 4,
	GO_PREEMPTED = 9,
	GO_LEAKED = 10,
	GO_BEING_SCANNED = 0x1000,
};

/* The tool runs one task iteration of this object at a time. */
struct {
	struct go_slice all;
	__u64 word, address;
	struct go_goroutine goroutine;
} polling;

struct poll_step {
	struct task_struct *task;
	struct thread *thread;
	struct stack_copy *copy;
	__u32 stride, first;
};

static __always_inline struct recording *begin_polled(const struct poll_step *step,
						      enum cause cause)
{
	struct recording *recording =
		begin_recording(IN_ITERATION, step->thread, STACKS_WAITS, step->stride);

	if (recording) {
		recording->walk.key.cause = cause;
		recording->walk.key.flags |= cause == CAUSE_PARKED ? TALLY_VOLUNTARY : 0;
		recording->event.amount = profile_control.poll.elapsed_ns;
		recording->event.tid = 0;
	}
	return recording;
}

/* One that has a thread is in that thread's stacks, also while it waits in a system call. */
static __always_inline enum cause cause_of_goroutine(void)
{
	const struct go_goroutine *goroutine = &polling.goroutine;
	__u32 status =
		(profile_control.poll.has_late_status ? goroutine->words[1] : goroutine->words[0]) &
		~GO_BEING_SCANNED;

	if (goroutine->self != polling.address || goroutine->thread)
		return CAUSE_NONE;
	if (status == GO_WAITING || status == GO_LEAKED)
		return CAUSE_PARKED;
	return status == GO_RUNNABLE || status == GO_PREEMPTED ? CAUSE_RUNNABLE : CAUSE_NONE;
}

/* If the goroutine runs on meanwhile, the stack is that of its next wait, or is cut short. */
static __always_inline void walk_goroutine(struct stack_walk *walk, struct task_struct *task,
					   struct stack_copy *copy)
{
	const struct go_goroutine *goroutine = &polling.goroutine;
	__u64 size = goroutine->stack_end - goroutine->sp;

	if (!BELOW(size, sizeof(*copy)))
		size = sizeof(*copy);
	walk->window_size = 0;
	walk->copy = (__u64)copy;
	walk->copy_start = goroutine->sp;
	walk->copy_size =
		bpf_copy_from_user_task(copy, size, (void *)goroutine->sp, task, 0) ? 0 : size;
	refresh_areas(&walk->areas, task);
	reset_walk(walk);
	resume_goroutine(walk, goroutine->sp, goroutine->pc,
			 goroutine->links[0] ?: goroutine->links[1]);
	walk->key.truncation = take_frames(walk);
}

static __always_inline __u64 copy_word(struct task_struct *task, __u64 address)
{
	bpf_copy_from_user_task(&polling.word, sizeof(polling.word), (void *)address, task, 0);
	return polling.word;
}

/* What cannot be read is 0. */
static __always_inline void copy_goroutine(struct task_struct *task, __u64 address)
{
	polling.address = address;
	bpf_copy_from_user_task(&polling.goroutine, sizeof(polling.goroutine), (void *)address,
				task, 0);
}

/* A thread that waits in C: its goroutine is not in the copy of its own stack. */
static __always_inline void go_on_in_goroutine(struct stack_walk *walk, struct task_struct *task,
					       struct stack_copy *copy)
{
	__u64 thread = copy_word(task, walk->unread_goroutine +
					       __builtin_offsetof(struct go_goroutine, thread));

	copy_goroutine(task, copy_word(task, thread + GO_M_CURG_BEFORE_1_25)
				     ?: copy_word(task, thread + GO_M_CURG));
	if (thread && polling.goroutine.thread == thread)
		walk_goroutine(walk, task, copy);
}

/*
 * A stack's time is in doubt only where its count changes from one poll to the next. `second` adds
 * up half of each change's square, which is the count times its excess over the last. Not GLOBAL,
 * or Linux 6.1 would not look up the key.
 */
static __always_inline int add_polled(struct recording *recording)
{
	struct profile_tally *tally;
	__u32 since;

	add_tally(recording);
	tally = bpf_map_lookup_elem(&tallies, &recording->walk.key);
	REQUIRE(tally);
	since = profile_control.poll.turn - tally->polled.turn;
	if (since) {
		tally->polled.last_count = since == 1 ? tally->polled.count : 0;
		tally->polled.count = 0;
		tally->polled.turn = profile_control.poll.turn;
	}
	tally->second += 2ULL * tally->polled.count + 1 - tally->polled.last_count;
	tally->polled.count++;
	return 0;
}

LOOP_BODY(poll_goroutine, __u64 turn, struct poll_step *step)
{
	__u64 index = step->first + (__u64)(__u32)turn * step->stride;
	struct recording *recording;
	enum cause cause;

	if (index >= polling.all.length)
		return 1;
	copy_goroutine(step->task,
		       copy_word(step->task, polling.all.items + index * sizeof(__u64)));
	cause = cause_of_goroutine();
	if (!cause)
		return 0;
	recording = begin_polled(step, cause);
	REQUIRE(recording);
	walk_goroutine(&recording->walk, step->task, step->copy);
	if (profile_settings.profiled)
		__builtin_memcpy(recording->walk.key.comm, step->task->group_leader->comm,
				 sizeof(recording->walk.key.comm));
	/* With runtime.goexit as its only caller, it has not begun to run. */
	if (recording->walk.callers.count > 1 || recording->walk.key.truncation)
		add_polled(recording);
	recording->is_busy = false;
	return 0;
}

static __always_inline int poll_goroutines(struct task_struct *task, struct thread *thread,
					   struct stack_copy *copy)
{
	struct poll_step step = {task, thread, .copy = copy};
	struct recording *recording;

	if (bpf_copy_from_user_task(&polling.all, sizeof(polling.all),
				    (void *)profile_control.poll.list, task, 0) ||
	    !polling.all.length || polling.all.length > GOROUTINES_MOST)
		return 0;
	step.stride = (polling.all.length + POLLED_LIMIT - 1) / POLLED_LIMIT;
	step.first = profile_control.poll.turn % step.stride;
	recording = begin_polled(&step, CAUSE_POLL);
	REQUIRE(recording);
	add_tally(recording);
	recording->is_busy = false;
	LOOP(POLLED_LIMIT, poll_goroutine, &step);
	return 0;
}
