/*
 * Finds a thread's PyThreadState in the interpreters' lists, by its pthread_t. Unlike the current
 * state, that is there while the thread waits without the GIL, and unlike a thread's ID it
 * holds after a fork and in a PID namespace.
 */
#pragma once

#include "bpf/python/state.h"
#include "vmlinux/thread_pointer.h"

enum {
	THREAD_HINT_COUNT = 4096,
	HINT_TAGS = 1024, /* so many thread IDs share a hint */
};

/* By thread ID, the state that was last found and the rest of the ID. Each is checked in use. */
MAP(python_hints, BPF_MAP_TYPE_ARRAY, __u32, __u64, THREAD_HINT_COUNT, 0);

static __always_inline __u64 *hint_of(const struct python_walk *python)
{
	return bpf_map_lookup_elem(&python_hints, &(__u32){python->tid % THREAD_HINT_COUNT});
}

/* Takes a state if it is this thread's and is running Python. Returns the next in its list. */
static __always_inline __u64 try_thread(struct python_walk *python, struct task_struct *task,
					__u64 thread)
{
	const struct python_layout *layout = &python->layout;
	__u64 next, frame;

	if (!read_head(python, task, thread, layout->thread.id + sizeof(__u64)))
		return 0;
	next = HEAD_FIELD(python, __u64, layout->thread.next);
	if (python->thread_pointer - HEAD_FIELD(python, __u64, layout->thread.id) >
		    PTHREAD_DISTANCE_LIMIT &&
	    (next || !python->may_be_oldest))
		return next;
	frame = python->c_frame = HEAD_FIELD(python, __u64, layout->thread.frame);
	if (layout->has_c_frames)
		frame = read_pointer(task, frame + layout->c_frame.frame);
	python->frame = frame;
	/* From 3.15 on, a state that is idle or has been freed still has a base frame. */
	if (frame && (layout->frame.is_entry || read_pointer(task, frame + layout->frame.previous)))
		python->stage = PYTHON_READS_FRAME;
	return next;
}

static __always_inline void seek_thread(struct python_walk *python, struct task_struct *task)
{
	const struct python_layout *layout = &python->layout;
	__u64 thread = python->thread, *hint = hint_of(python);

	if (thread) {
		python->thread = try_thread(python, task, thread);
		if (hint && python->stage == PYTHON_READS_FRAME)
			*hint = thread * HINT_TAGS + python->tid / THREAD_HINT_COUNT;
	} else if (python->interpreter) {
		python->thread = read_pointer(task, python->interpreter + layout->first_thread);
		python->interpreter =
			read_pointer(task, python->interpreter + layout->next_interpreter);
	} else {
		python->stage = PYTHON_IS_WHOLE;
	}
}

/* The search begins at the hint, and goes on through the lists from there. */
static __always_inline void begin_search(struct python_walk *python, struct task_struct *task)
{
	const __u64 *hint;
	__u64 last;

	python->tid = task->pid;
	python->thread_pointer = thread_pointer_of(task);
	python->may_be_oldest = THREAD_POINTER_LAGS && task->pid == task->tgid;
	python->stage = PYTHON_SEEKS_THREAD;
	hint = hint_of(python);
	last = hint ? *hint : 0;
	python->thread = last % HINT_TAGS == python->tid / THREAD_HINT_COUNT ? last / HINT_TAGS : 0;
}
