/* What every source of a profile does with an event: whether it counts, where, and its tally. */
#pragma once

#include "bpf/stacks/walk.h"

enum {
	/* Each such step of debt halves the share of events that are recorded. */
	DEBT_STEP_NS = 50 * 1000 * 1000,
	HALVING_LIMIT = 16,
	STALE_FRAME_LIMIT = 64,
};

static const __u64 SAVINGS_NS = 2000000000;

/* An event, while it is recorded. The hooks run with preemption off, and one kind at a time. */
struct recording {
	struct stack_walk walk;
	struct hit hit;
	__u64 began_ns, weight;
};

MAP(recordings, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct recording, 1, 0);
MAP(profile_hits, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, __u64, 1, 0);
HASH(caller_lists, __u64, struct callers, CALLERS_LIMIT);
HASH(tallies, struct tally_key, struct profile_tally, TALLY_LIMIT);

/* The running thread, for just as long as `stat` counts it; else NULL. */
static __always_inline struct thread *counted_thread(struct task_struct *task)
{
	struct thread *thread = thread_of(task);
	__u64 *hits;

	if (!thread || thread->stopped || thread->flushed[SLOT_WALL] < profile_control.from_ns)
		return NULL;
	hits = bpf_map_lookup_elem(&profile_hits, &(__u32){0});
	if (hits)
		++*hits;
	return thread;
}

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
GLOBAL is_running(const struct hit *hit, const struct frame *frame)
{
	__u64 word = 0;

	REQUIRE(hit);
	REQUIRE(frame);
	if (is_void(frame))
		return false;
	if (frame->flags & FRAME_SPAN)
		return !(frame->flags & FRAME_NESTS) || height_of(hit, frame) >= -SPAN_SLACK;
	return height_of(hit, frame) >= 0 &&
	       (bpf_probe_read_user(&word, sizeof(word),
				    (void *)frame->position + frame->return_slot) ||
		is_intact(hit, frame, word));
}

GLOBAL innermost_region(struct call_stack *stack, struct hit *hit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	__u32 number;

	REQUIRE(stack);
	REQUIRE(hit);
	hit->position = registers->sp;
	hit->link_register = LINK_REGISTER(registers);
	hit->signal_stack = task->sas_ss_sp;
	hit->signal_stack_size = task->sas_ss_size;
	number = stack->top;
	for (int skipped = 0; skipped < STALE_FRAME_LIMIT; skipped++) {
		const struct frame *frame = frame_at(stack, number);

		if (!frame)
			break;
		/* A goroutine's stack moves, and the runtime works for it on another. */
		if (stack->is_goroutine ? !is_void(frame) : is_running(hit, frame))
			return region_index_of(frame->region);
		number = frame->below;
	}
	return NO_REGION;
}

/*
 * How many events this one stands for; 0 if it is to be skipped. The chance is fixed before the
 * draw, so the weighted sums are unbiased however the rate changes.
 */
static __always_inline __u64 draw_weight(__u64 now_ns)
{
	__s64 debt_ns = (__s64)(profile_control.paid_ns - now_ns - SAVINGS_NS);
	__u64 halvings = debt_ns > 0 ? (__u64)debt_ns / DEBT_STEP_NS : 0;
	__u64 one_in = (__u64)profile_settings.one_in
		       << (halvings < HALVING_LIMIT ? halvings : HALVING_LIMIT);

	if (halvings && !profile_control.over_budget)
		profile_control.over_budget = true;
	if (one_in == 1 || bpf_get_prandom_u32() % one_in == 0)
		return one_in * profile_control.weight;
	if (!profile_control.skipped)
		profile_control.skipped = true;
	return 0;
}

/* Takes the running thread's region and stack. False if the event does not count, or is skipped. */
GLOBAL begin_recording(struct recording *recording, const struct thread *thread, bool in_user_mode)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	struct call_stack *stack = NULL;
	struct tally_key *key;
	__u32 region = NO_REGION;

	REQUIRE(recording);
	REQUIRE(thread);
	if (profile_settings.has_regions) {
		stack = open_calls(task, thread);
		REQUIRE(stack);
	}
	recording->began_ns = bpf_ktime_get_ns();
	recording->weight = draw_weight(recording->began_ns);
	if (!recording->weight)
		return false;
	recording->hit.trampoline = thread->trampoline ?: stack ? trampoline_of(task) : 0;
	if (stack && (region = innermost_region(stack, &recording->hit)) == NO_REGION)
		return false;
	key = &recording->walk.key;
	*key = (struct tally_key){
		.region = region, .doing = DOING_USER, .is_thinned = recording->weight > 1};
	__builtin_memcpy(key->comm, task->group_leader->comm, sizeof(key->comm));
	refresh_areas(&recording->walk.areas, task);
	if (!in_user_mode)
		key->doing = thread->memory && SYSTEM_CALL(registers) >= 0 ? SYSTEM_CALL(registers)
									   : DOING_KERNEL;
	/* In the middle of execve or exit too, the registers say nothing of the target. */
	if (program_of(task, task->real_parent->tgid) == profile_control.tool_program)
		key->doing = DOING_LAUNCH;
	else if (thread->memory && recording->walk.areas.age.memory == (__u64)thread->memory)
		walk_stack(&recording->walk, recording->hit.trampoline);
	return true;
}

static __always_inline struct recording *start_recording(const struct thread *thread,
							 bool in_user_mode)
{
	struct recording *recording = bpf_map_lookup_elem(&recordings, &(__u32){0});

	return recording && begin_recording(recording, thread, in_user_mode) ? recording : NULL;
}

/* Returns whether it is the key's first event. */
static __always_inline bool add_tally(const struct tally_key *key, __u64 value, __u64 time_ns)
{
	struct profile_tally *tally = find_or_create(&tallies, key);

	if (!tally) {
		ADD(profile_control.drops[PROFILE_DROP_TALLY], 1);
		return false;
	}
	ADD(tally->value, value);
	ADD(tally->time_ns, time_ns);
	return !__sync_fetch_and_add(&tally->observed, 1);
}

static __always_inline void store_callers(const struct stack_walk *walk)
{
	if (walk->key.callers && !bpf_map_lookup_elem(&caller_lists, &walk->key.callers))
		bpf_map_update_elem(&caller_lists, &walk->key.callers, &walk->callers, BPF_NOEXIST);
}

/* Returns what the recording has cost. */
static __always_inline __u64 pay(const struct recording *recording)
{
	__u64 now_ns = bpf_ktime_get_ns(), cost_ns = now_ns - recording->began_ns;

	if (profile_control.price) {
		if (profile_control.paid_ns < now_ns)
			profile_control.paid_ns = now_ns;
		ADD(profile_control.paid_ns, cost_ns * profile_control.price);
	}
	return cost_ns;
}

/* Like a probe's, the cost is taken out of the times that `stat` gives. */
static __always_inline void count_recording(const struct recording *recording,
					    struct thread *thread, __u64 value, __u64 time_ns)
{
	if (add_tally(&recording->walk.key, value * recording->weight, time_ns * recording->weight))
		store_callers(&recording->walk);
	ADD(thread->probe_ns, pay(recording));
}
