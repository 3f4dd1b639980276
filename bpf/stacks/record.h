/* What every source does with an event: whether it counts, where it is, and its tally. */
#pragma once

#include "bpf/python/interleave.h"
#include "bpf/stacks/open_calls.h"
#include "bpf/stacks/sampling.h"

/* A perf event can interrupt a tracepoint, and a task iteration can sleep. */
enum context {
	IN_PERF_EVENT,
	IN_TRACEPOINT,
	IN_ITERATION,
	CONTEXT_COUNT
};

_Static_assert(CONTEXT_COUNT - PYTHON_CONTEXTS == 0, "each has its own walk");

/* An event, while it is recorded. */
struct recording {
	struct stack_walk walk;
	struct hit hit;
	struct profile_tally event;
	__u64 began_ns, ended_ns;
	enum context context;
	bool is_busy;
	struct kernel_stack kernel;
};

MAP(recordings, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct recording, CONTEXT_COUNT, 0);
HASH(caller_lists, __u64, struct callers, CALLERS_LIMIT);
HASH(tallies, struct tally_key, struct profile_tally, TALLY_LIMIT);

static __always_inline bool is_taken(enum stack_source source)
{
	return profile_control.taken >> source & 1;
}

/* The thread, from when `stat` counts it; else NULL. */
static __always_inline struct thread *counted_thread(struct task_struct *task)
{
	struct thread *thread = thread_of(task);

	return thread && thread->flushed[SLOT_WALL] >= profile_control.from_ns ? thread : NULL;
}

static __always_inline bool is_wanted(struct task_struct *task, const struct thread *thread,
				      enum stack_source source)
{
	return is_taken(source) &&
	       (profile_control.everywhere >> source & 1 || open_calls(task, thread));
}

/* NULL if the context has one already. */
static __always_inline struct recording *begin_recording(enum context context,
							 const struct thread *thread,
							 enum stack_source source, __u32 weight)
{
	struct recording *recording = bpf_map_lookup_elem(&recordings, &(__u32){context});

	if (!recording || recording->is_busy) {
		ADD(profile_control.drops[PROFILE_DROP_TALLY], 1);
		return NULL;
	}
	recording->is_busy = true;
	recording->context = context;
	recording->began_ns = bpf_ktime_get_ns();
	recording->event = (struct profile_tally){.observed = 1, .tid = thread->tid};
	recording->walk.generated = (struct generated_code){.pid = thread->pid};
	recording->walk.copy = recording->walk.window_size = 0;
	recording->walk.callers.count = recording->walk.callers.open_count = 0;
	recording->walk.callers.seed = profile_control.caller_seed;
	recording->walk.key = (struct tally_key){
		.aggregate = profile_settings.has_regions ? thread->aggregate : 0,
		.callers = recording->walk.callers.seed,
		.doing = DOING_USER,
		.weight = weight,
		.generation = profile_control.generation,
		.source = source,
		.flags = profile_control.everywhere >> source & 1 ? TALLY_EVERYWHERE : 0,
	};
	return recording;
}

/* Takes the thread's open calls and its stack. */
static __always_inline void locate(struct recording *recording, struct task_struct *task,
				   const struct thread *thread, bool in_user_mode, bool is_running)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	struct call_stack *stack = profile_settings.has_regions ? open_calls(task, thread) : NULL;
	struct stack_walk *walk = &recording->walk;

	recording->hit.trampoline = thread->trampoline ?: stack ? trampoline_of(task) : 0;
	if (stack)
		find_open_calls(walk, task, stack, &recording->hit);
	refresh_areas(&walk->areas, task);
	if (profile_settings.profiled) {
		__builtin_memcpy(walk->key.comm, task->group_leader->comm, sizeof(walk->key.comm));
		if (!in_user_mode)
			walk->key.doing = thread->memory && SYSTEM_CALL(registers) >= 0
						  ? SYSTEM_CALL(registers)
						  : DOING_KERNEL;
	}
	/* In the middle of execve or exit too, the registers say nothing of the target. */
	if (settings.can_stop_threads &&
	    program_of(task, task->real_parent->tgid) == profile_control.tool_program) {
		walk->key.doing = DOING_LAUNCH;
	} else if (thread->memory && walk->areas.age.memory == (__u64)thread->memory) {
		walk_stack(walk, task, recording->hit.trampoline);
		add_python_frames(walk, task, is_running, recording->context);
	}
}

GLOBAL locate_running(struct recording *recording, const struct thread *thread, bool in_user_mode)
{
	REQUIRE(recording);
	REQUIRE(thread);
	locate(recording, bpf_get_current_task_btf(), thread, in_user_mode, true);
	return 0;
}

static __always_inline void add_tally(struct recording *recording)
{
	const struct profile_tally *event = &recording->event;
	struct stack_walk *walk = &recording->walk;
	struct profile_tally *tally;

	if (!walk->callers.count && !walk->callers.open_count)
		walk->key.callers = 0;
	tally = bpf_map_lookup_elem(&tallies, &walk->key);
	if (!tally) {
		if (walk->key.callers && !bpf_map_lookup_elem(&caller_lists, &walk->key.callers))
			bpf_map_update_elem(&caller_lists, &walk->key.callers, &walk->callers,
					    BPF_NOEXIST);
		if (!bpf_map_update_elem(&tallies, &walk->key, event, BPF_NOEXIST)) {
			ADD(profile_control.tallies_made, 1);
			return;
		}
		tally = bpf_map_lookup_elem(&tallies, &walk->key);
	}
	if (!tally) {
		ADD(profile_control.drops[PROFILE_DROP_TALLY], 1);
		return;
	}
	ADD(tally->observed, 1);
	if (event->amount)
		ADD(tally->amount, event->amount);
	if (event->second)
		ADD(tally->second, event->second);
	if (event->longest_ns > tally->longest_ns)
		tally->longest_ns = event->longest_ns;
}

/* Like a probe's, the cost is taken out of the running thread's times. */
static __always_inline void end_recording(struct recording *recording, struct thread *thread)
{
	__u64 cost_ns;

	add_tally(recording);
	cost_ns = pay(recording->walk.key.source, recording->began_ns);
	recording->ended_ns = recording->began_ns + cost_ns;
	ADD(thread->probe_ns, cost_ns);
	thread->sampled_probe_ns += cost_ns;
	recording->is_busy = false;
}
