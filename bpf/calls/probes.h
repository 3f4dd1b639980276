/* The program behind every uprobe and uretprobe. */
#pragma once

#include "bpf/calls/hit_costs.h"
#include "bpf/calls/matching.h"
#include "bpf/calls/retry.h"
#include "bpf/calls/split.h"
#include "bpf/calls/trap_costs.h"
#include "bpf/totals/reading.h"
#include "bpf/totals/work.h"

enum {
	GOROUTINE_STACK_TOP = 8
}; /* the offset of stack.hi in Go's `g` */

/*
 * One trap runs this program once for each site and link at its address, the newest link first.
 * Links overlap while one replaces another. Returns false for a site that has acted already.
 */
static __always_inline bool enter_trap(struct call_stack *stack, const struct pt_regs *registers,
				       __u64 cookie)
{
	bool same_place = stack->trap.ip == registers->ip && stack->trap.sp == registers->sp;
	__u64 site_bit = 1ULL << (cookie & 63);
	bool acted = stack->trap.sites & site_bit;
	__u32 link = cookie >> 32;

	if (same_place && acted && link < stack->trap.link)
		return false;
	stack->hit.same_trap = same_place && !acted && link <= stack->trap.link;
	if (!stack->hit.same_trap) {
		stack->trap.ip = registers->ip;
		stack->trap.sp = registers->sp;
		stack->trap.link = link;
		stack->trap.sites = 0;
		stack->trap.called = 0;
	}
	stack->trap.sites |= site_bit;
	return true;
}

static __always_inline void describe_hit(struct call_stack *stack, const struct pt_regs *registers,
					 const struct probe_site *site, struct task_struct *task,
					 const struct thread *thread)
{
	struct hit *hit = &stack->hit;
	__u64 position = registers->sp + site->action.stack_moved;

	hit->role = site->action.role == SITE_CALL ? SITE_ENTRY : site->action.role;
	hit->flags = site->action.flags;
	hit->region = site->region;
	hit->key = KEY_ID_NONE;
	hit->return_group = site->return_group;
	hit->has_jumped = false;
	hit->returned_position = 0;
	hit->load_bias = registers->ip - site->address;
	if (stack->top || (hit->flags & SITE_KEEPS_REGISTERS))
		hit->preserved = hash_preserved(registers);
	hit->return_slot = site->action.return_slot;
	hit->return_address = hit->link_register = LINK_REGISTER(registers);
	if (settings.has_markers && (hit->flags & SITE_MARKED))
		hit->return_address = registers->ip;
	if (hit->role == SITE_URETPROBE)
		position -= RETURN_POPS;
	hit->position = position - hit->stack_base;
	if (stack->top && !stack->is_goroutine) {
		hit->trampoline = thread->trampoline ?: trampoline_of(task);
		hit->signal_stack = task->sas_ss_sp;
		hit->signal_stack_size = task->sas_ss_size;
	}
	if (site->action.call_length) {
		hit->return_address = registers->ip + site->action.call_length;
		return;
	}
	/* A hooked call's slot is about to hold the trampoline, so its old word is rarely needed.
	 */
	if (RETURN_POPS != 0 && hit->role == SITE_ENTRY &&
	    (stack->top || !(hit->flags & SITE_HOOKED)) &&
	    bpf_probe_read_user(&hit->return_address, sizeof(__u64), (void *)position))
		hit->return_slot = RETURN_SLOT_UNKNOWN; /* as while the kernel moves the page */
}

GLOBAL read_in_full(struct call_stack *stack, const struct thread *thread)
{
	REQUIRE(stack);
	REQUIRE(thread);
	read_totals(bpf_get_current_task_btf(), thread, stack->now, true);
	return advance(stack);
}

/* Brings the stack up to this moment. The clock was read first, so any switch before it shows. */
static __always_inline void catch_up(struct call_stack *stack, struct task_struct *task,
				     const struct thread *thread, __u64 now_ns)
{
	if (stack->is_goroutine) {
		stack->now[SLOT_WALL] = bpf_ktime_get_ns();
		stack->now[SLOT_PROBE] = stack->probe_ns;
	} else if (settings.layout.counter_count) {
		read_in_full(stack, thread);
		return;
	} else {
		__u64 activity;

		stack->now[SLOT_WALL] = now_ns - thread->ptrace_stop_ns;
		stack->now[SLOT_PROBE] = thread->probe_ns;
		asm volatile("" ::: "memory");
		activity = activity_of(task, thread);
		if (activity != stack->activity) {
			stack->activity = activity;
			read_in_full(stack, thread);
			return;
		}
	}
	advance_slots(stack, frame_at(stack, stack->top), CLOCK_SLOTS);
}

/* Whether the kernel will put a uretprobe on the call that is starting. */
static __always_inline bool takes_return_hook(const struct call_stack *stack)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return !stack->top || BPF_CORE_READ(task, utask, depth) < MAX_URETPROBE_DEPTH;
}

/* For the call that has just begun. */
GLOBAL await_or_drop(struct call_stack *stack)
{
	struct frame *frame;

	REQUIRE(stack);
	frame = frame_at(stack, stack->top);
	REQUIRE(frame);
	await_return(stack, frame);
	if (frame->flags & FRAME_UNTIMED) {
		start_walk(stack);
		pop_frame(stack, frame, OUTCOME_ABANDONED);
	}
	return 0;
}

/* While a region moves from a uretprobe to its exits, a call passes the entries of both plans. */
static __always_inline bool is_second_entry(struct call_stack *stack)
{
	const struct hit *hit = &stack->hit;
	struct frame *top = frame_at(stack, stack->top);

	if (!top || top->position != hit->position || top->region != hit->region ||
	    (top->flags & (FRAME_TAILING | FRAME_SPAN)) ||
	    !(top->flags & FRAME_HOOKED) == !(hit->flags & SITE_HOOKED))
		return false;
	/* A hooked entry has not read the return address, and the uretprobe may be out. */
	top->return_slot = RETURN_SLOT_UNKNOWN;
	return true;
}

static __always_inline void act(struct call_stack *stack, struct gate *gate, bool accepts,
				bool is_call_instruction)
{
	__u32 below;

	if (stack->top && stack->hit.role == SITE_ENTRY && is_second_entry(stack))
		return;
	end_calls(stack);
	/* While the budget samples a region, an end may belong to a begin that was ignored. */
	if (stack->hit.role == SITE_END && !stack->matched && !gate->epoch && !gate->closed &&
	    !control.paused && !(stack->hit.flags & SITE_NESTS))
		count_hit(stack, OUTCOME_UNMATCHED_END);
	if (!accepts)
		return;
	if ((stack->hit.flags & SITE_HOOKED) && !takes_return_hook(stack)) {
		count_drop(DROP_RETURN_DEPTH);
		count_hit(stack, OUTCOME_UNSEEN);
		return;
	}
	below = stack->top;
	push_frame(stack, gate);
	if (stack->top != below && (stack->hit.flags & SITE_NO_EXITS))
		await_or_drop(stack);
	if (stack->top != below && is_call_instruction)
		stack->trap.called = stack->top;
}

/* Go moves stacks, so a goroutine's positions are taken from the top of its stack. */
static __always_inline struct call_stack *goroutine_stack(const struct goroutine_key *key)
{
	struct call_stack *stack;
	__u64 top = 0;

	if (bpf_probe_read_user(&top, sizeof(top), (void *)key->goroutine + GOROUTINE_STACK_TOP))
		return NULL;
	stack = find_or_create(&goroutines, key);
	if (!stack)
		return NULL;
	stack->hit.stack_base = top;
	stack->is_goroutine = true;
	if (!control.has_goroutines)
		control.has_goroutines = true;
	return stack;
}

static __always_inline void charge(struct call_stack *stack, struct thread *thread, __u64 cost_ns)
{
	thread->probe_ns += cost_ns;
	if (stack)
		stack->probe_ns += cost_ns;
}

/* This cost lies before the reading that has just been taken, so it belongs in that. */
GLOBAL charge_arrival(struct call_stack *stack, struct thread *thread,
		      const struct probe_site *site)
{
	__u64 cost_ns;

	REQUIRE(stack);
	REQUIRE(thread);
	REQUIRE(site);
	cost_ns = cold_arrival_ns(&thread->timing, site);
	charge(stack, thread, cost_ns);
	spend(site->region, cost_ns);
	stack->now[SLOT_PROBE] += cost_ns;
	advance_slots(stack, frame_at(stack, stack->top), CLOCK_SLOTS);
	return 0;
}

static __always_inline bool counts_trampolines(void)
{
	return settings.layout.of_source[SOURCE_TRAMPOLINE_ENTRIES] != SLOT_NONE;
}

static __always_inline void handle(struct pt_regs *registers, __u64 cookie,
				   const struct probe_site *site, struct gate *gate,
				   struct task_struct *task, struct thread *thread, __u64 began_ns)
{
	__u64 now_ns = bpf_ktime_get_ns();
	struct goroutine_key goroutine = {thread->pid, registers->goroutine};
	__u64 cost_ns = site->cost_ns + gate->links_ns, nested_ns = 0;
	bool starts = role_starts_call(site->action.role), is_free, acts, is_idle;
	bool spares = is_spared(thread->pid);
	bool accepts = starts && (!gate->closed || spares) && !control.paused;
	bool counts = starts && !accepts && counts_calls(gate, thread);
	bool calibrates = site->action.role == SITE_CALIBRATION;
	struct hit_timer timer = {0};
	__u64 measured_ns = 0;
	struct call_stack *stack;

	if (site->action.flags & SITE_GOROUTINE)
		stack = goroutine_stack(&goroutine);
	else
		stack = create_storage(&stacks, task);
	if (!stack) {
		count_drop(DROP_STACK);
		spend(site->region, site->cost_ns);
		return;
	}
	if (!enter_trap(stack, registers, cookie))
		return;
	is_free = stack->hit.same_trap;
	if (!is_free)
		follow_preamble(&thread->timing, site, began_ns, now_ns);
	if (counts_trampolines() && !is_free && site->action.role == SITE_URETPROBE)
		thread->trampoline_entries++;
	if (stack->tid != thread->tid) {
		now_ns = bpf_ktime_get_ns(); /* making its storage is no part of a call */
		if (!thread->probe_ns) {
			charge(stack, thread, first_hit_ns(thread));
			spend(site->region, first_hit_ns(thread));
		}
		stack->aggregate = thread->aggregate;
		stack->pid = thread->pid;
		stack->tid = thread->tid;
	}
	stack->is_spared = spares;
	stack->matched = false;
	acts = !calibrates && !is_retry(stack, registers, accepts) &&
	       (site->action.condition == CONDITION_ALWAYS ||
		condition_holds(registers, site->action.condition));
	if ((site->action.flags & SITE_ONLY_COUNTS) && !counts) {
		if (acts && accepts) /* in a spared process too, which may not stay so */
			count_in_region(site->region);
	} else if (acts && (accepts || counts || stack->top || site->action.role == SITE_END)) {
		/* A call that is only counted comes this way too, to cost what was calibrated. */
		catch_up(stack, task, thread, now_ns);
		timer = start_hit_timer(&thread->timing, task,
					stack->now[SLOT_WALL] +
						(stack->is_goroutine ? 0 : thread->ptrace_stop_ns));
		if (timer.follows_pause)
			charge_arrival(stack, thread, site);
		describe_hit(stack, registers, site, task, thread);
		if (settings.split && (accepts || counts))
			stack->hit.key = key_of(registers, &site->action.argument, &stack->key);
		if (counts)
			count_entry(thread, site->region, stack->hit.key);
		nested_ns = accepts && stack->top ? control.nested_entry_ns : 0;
		act(stack, gate, accepts, site->action.call_length);
		nested_ns += stack->matched && stack->top ? control.nested_exit_ns : 0;
	}
	is_idle = site->action.role == SITE_RETURNED && !stack->matched;
	if (stack->is_goroutine && !stack->top) {
		free_frames(stack);
		bpf_map_delete_elem(&goroutines, &goroutine);
		stack = NULL;
	}
	if (counts || calibrates)
		measured_ns = measure_hit(thread, site, began_ns, is_free);
	if (!is_free) {
		cost_ns += nested_ns;
		if (settings.layout.counter_count)
			thread->calibrated_probe_ns += cost_ns;
		if (counts_trampolines())
			thread->trampoline_exits = thread->trampoline_entries;
		cost_ns = measured_ns ?: cost_in_place(&thread->timing, cost_ns);
		if (timer.began_ns && !measured_ns)
			cost_ns += stop_hit_timer(&timer, &thread->timing, site, nested_ns);
		charge(stack, thread, cost_ns);
		spend(spares ? SPARED_ACCOUNT : site->region, cost_ns);
		if (settings.can_stop_threads && is_idle)
			note_idle_site(cookie, cost_ns);
	}
}

static __always_inline void note_untraced_hit(__u32 site)
{
	if (!control.has_untraced_hit && !__sync_lock_test_and_set(&control.has_untraced_hit, 1))
		notify(RING_UNTRACED_HIT, 0, 0, site);
}

SEC("uprobe")
int on_site(struct pt_regs *registers)
{
	__u64 began_ns = bpf_ktime_get_ns();
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 cookie = bpf_get_attach_cookie(registers);
	struct thread *thread = thread_of(task);
	const struct probe_site *site = bpf_map_lookup_elem(&sites, &(__u32){cookie});
	struct gate *gate;

	REQUIRE(site);
	gate = gate_of(site->region);
	REQUIRE(gate);
	if (!thread) {
		spend(site->region, site->cost_ns);
		note_untraced_hit(cookie);
		return 0;
	}
	FRESH(thread->probing) = true;
	if (FRESH(thread->stopped))
		thread->hit_since_stop = true;
	else
		handle(registers, cookie, site, gate, task, thread, began_ns);
	FRESH(thread->probing) = false;
	return 0;
}
