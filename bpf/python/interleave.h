/*
 * Puts a thread's Python frames among its native ones. Each call of the interpreter's loop keeps a
 * record on the native stack, so its address tells which native frame runs which Python frames.
 * That needs no symbol, and holds for every form of the loop. They become that frame's callers.
 */
#pragma once

#include "bpf/python/frames.h"

enum {
	PYTHON_STEP_LIMIT = 4096,
	PYTHON_CONTEXTS = 3,
};

struct interleaving {
	struct python_walk python;
	__u64 native_room;
	__u64 next_group, next_python, next_end, next_native, count;
	bool has_lost_natives, has_strays;
	/* Twice the room, since the verifier bounds a start and a size apart. */
	struct code_location merged[2 * POSITION_COUNT];
};

MAP(interleavings, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct interleaving, PYTHON_CONTEXTS, 0);

struct python_loop {
	struct interleaving *all;
	struct stack_walk *walk;
	struct task_struct *task;
};

LOOP_BODY(step_running, __u32 step __attribute__((unused)), struct python_loop *loop)
{
	return step_python(&loop->all->python, NULL);
}

LOOP_BODY(step_waiting, __u32 step __attribute__((unused)), struct python_loop *loop)
{
	struct task_struct *task = loop->task;

	return !task || step_python(&loop->all->python, task);
}

/* Copies the native callers before `position`. In a stack that is too deep, they give way. */
GLOBAL take_natives(struct interleaving *all, const struct stack_walk *walk, __u64 position)
{
	__u64 from, to, count;

	REQUIRE(all);
	REQUIRE(walk);
	all->has_lost_natives |= position > all->native_room;
	from = all->next_native;
	to = all->count;
	count = positive(position - positive(position - all->native_room) - from);
	if (BELOW(from, STACK_DEPTH_LIMIT) && BELOW(to, POSITION_COUNT) &&
	    BELOW(count, POSITION_COUNT))
		bpf_probe_read_kernel(&all->merged[to], count * sizeof(*all->merged),
				      &walk->callers.locations[from]);
	all->next_native += count;
	all->count += count;
	return 0;
}

/* Each step passes a native frame of the interpreter, or a group of Python frames. */
LOOP_BODY(merge_step, __u32 step __attribute__((unused)), struct python_loop *loop)
{
	struct interleaving *all = loop->all;
	struct stack_walk *walk = loop->walk;
	__u64 at = all->next_group, end = all->next_end, from, to, count;
	const struct python_group *group;

	if (at >= all->python.group_count || !BELOW(at, PYTHON_DEPTH_LIMIT))
		return 1;
	group = &all->python.groups[at];
	if (end >= walk->interpreter.count || !BELOW(end, POSITION_COUNT)) {
		/* What lies beyond a truncated native stack is still worth having. */
		all->has_strays = true;
		take_natives(all, walk, walk->callers.count);
	} else if (group->anchor < walk->interpreter.ends[end] / POSITION_COUNT) {
		take_natives(all, walk, walk->interpreter.ends[end] % POSITION_COUNT);
	} else {
		all->next_end++;
		return 0;
	}
	from = all->next_python;
	to = all->count;
	count = group->end - from;
	if (BELOW(from, POSITION_COUNT) && BELOW(to, POSITION_COUNT) &&
	    BELOW(count, POSITION_COUNT))
		bpf_probe_read_kernel(&all->merged[to], count * sizeof(*all->merged),
				      &all->python.locations[from]);
	walk->key.callers = mix(mix(walk->key.callers, all->python.hash), to << 32 | from);
	all->count += count;
	all->next_python += count;
	all->next_group++;
	return 0;
}

GLOBAL interleave(struct interleaving *all, struct stack_walk *walk)
{
	struct python_loop loop = {};
	__u64 count;

	REQUIRE(all);
	REQUIRE(walk);
	loop.all = all;
	loop.walk = walk;
	/* If the chain was cut, its last frames go where the others have ended. */
	set_anchor(&all->python, 0);
	all->native_room = STACK_DEPTH_LIMIT - all->python.count;
	all->next_group = all->next_python = all->next_end = all->next_native = all->count = 0;
	all->has_lost_natives = all->has_strays = false;
	LOOP(PYTHON_DEPTH_LIMIT + POSITION_COUNT, merge_step, &loop);
	take_natives(all, walk, walk->callers.count);
	count = all->count;
	if (BELOW(count, STACK_DEPTH_LIMIT + 1))
		bpf_probe_read_kernel(walk->callers.locations, count * sizeof(*all->merged),
				      all->merged);
	walk->callers.count = count;
	if (walk->key.truncation)
		return 0;
	if (all->has_lost_natives || all->python.stage == PYTHON_IS_TOO_DEEP)
		walk->key.truncation = TRUNCATED_DEPTH;
	else if (all->has_strays || all->python.stage != PYTHON_IS_WHOLE)
		walk->key.truncation = TRUNCATED_PYTHON;
	return 0;
}

/*
 * A native stack may be cut before it reaches the interpreter, as in the code of Python's own JIT.
 * Then the last one that this CPU has met will do, if it is in the same process.
 */
GLOBAL find_interpreter(struct python_walk *python, const struct stack_walk *walk)
{
	const struct python_layout *layout;

	REQUIRE(python);
	REQUIRE(walk);
	if (!walk->interpreter.count)
		return python->program == walk->areas.age.program;
	layout = bpf_map_lookup_elem(&python_layouts, &(__u32){walk->interpreter.file});
	REQUIRE(layout);
	python->layout = *layout;
	python->program = walk->areas.age.program;
	python->runtime = walk->interpreter.loop + layout->runtime_from_loop;
	return true;
}

/* After the native walk of `task`. `context` is below PYTHON_CONTEXTS. */
static __always_inline void add_python_frames(struct stack_walk *walk, struct task_struct *task,
					      bool is_running, __u32 context)
{
	struct task_struct *other = is_running ? NULL : task;
	struct python_loop loop = {.walk = walk, .task = other};
	struct python_walk *python;

	if (!reads_python() || !(walk->interpreter.count || walk->key.truncation))
		return;
	loop.all = bpf_map_lookup_elem(&interleavings, &context);
	if (!loop.all || !find_interpreter(&loop.all->python, walk))
		return;
	python = &loop.all->python;
	python->hash = python->generation = profile_control.python.generation;
	python->count = python->group_count = python->grouped = 0;
	python->file_string = python->window_size = 0;
	python->has_passed_entry = false;
	python->interpreter =
		read_pointer(other, python->runtime + python->layout.first_interpreter);
	begin_search(python, task);
	if (is_running)
		LOOP(PYTHON_STEP_LIMIT, step_running, &loop);
	else
		LOOP(PYTHON_STEP_LIMIT, step_waiting, &loop);
	interleave(loop.all, walk);
}
