/*
 * Light markers: each record of a log is replayed as the probe hit that it stands for.
 *
 * A hook replays before whatever it announces can move a total. So all that the totals have gained
 * since the last replay belongs to the calls that were open then, and from one record to the next
 * only the clocks move.
 */
#pragma once

#include "bpf/calls/probes.h"
#include "bpf/markers/light_logs.h"
#include "vmlinux/time.h"

enum {
	REPLAY_STEP_LIMIT = 1 << 20,
	LEAVES_AT_ONCE = 3,
	COUNTED_MARK_NS = 60, /* for replaying a begin alone; otherwise its end pays for both */
	LOG_SKEW_NS = 1000,   /* each log turns the time-stamp counter into time by itself */
};

/* On the thread's own clock: never before `floor_ns`, and never in the future. */
static __always_inline __u64 time_of(const struct light *light, __u64 ns, __u64 floor_ns)
{
	ns -= light->clock_offset_ns;
	if ((__s64)(ns - light->now_ns) > 0)
		ns = light->now_ns;
	return (__s64)(ns - floor_ns) > 0 ? ns : floor_ns;
}

static __always_inline bool takes_calls(const struct gate *gate)
{
	return !gate->closed && !control.paused;
}

/* Brings the stack up to a record's time. */
static __always_inline void advance_to(struct light *light, struct call_stack *stack, __u64 ns)
{
	__u64 off_cpu = settings.layout.of_source[SOURCE_OFF_CPU];
	__u64 floor_ns = stack->last[SLOT_WALL];

	/* The marker may have lost its CPU between reading the clock and writing the record. */
	if (light->is_first && BELOW(off_cpu, SLOT_LIMIT))
		floor_ns += stack->now[off_cpu] - stack->last[off_cpu];
	stack->now[SLOT_WALL] = time_of(light, ns, floor_ns);
	if (light->is_first)
		advance(stack);
	else
		advance_slots(stack, frame_at(stack, stack->top), CLOCK_SLOTS);
	light->is_first = false;
}

struct leaves {
	struct light *light;
	struct row *row;
};

/* Returns true if the run is over. */
static __always_inline bool count_leaf(const struct leaves *leaves)
{
	struct light *light = leaves->light;
	struct leaf_run *run = &light->run;
	const struct regionstat_record_v1 *pair;
	__u64 at = light->at, began_ns;
	__s64 ns;

	if (at + 1 >= light->end || !BELOW(at, REGIONSTAT_LOG_SIZE - 1))
		return true;
	pair = &light->batch[at];
	if (pair[0].place != run->begin || pair[1].place != run->end ||
	    pair[1].ns > light->until_ns)
		return true;
	began_ns = time_of(light, pair[0].ns, run->last_ns);
	run->last_ns = time_of(light, pair[1].ns, began_ns);
	run->wall_ns += run->last_ns - began_ns;
	run->calls++;
	light->at += 2;
	ns = run->last_ns - began_ns - run->cost_ns;
	add_latency(leaves->row, ns & ~(ns >> 63));
	return false;
}

/* A call costs as much as a leaf does. */
LOOP_BODY(count_some_leaves, __u32 step __attribute__((unused)), const struct leaves *leaves)
{
#pragma unroll
	for (int i = 0; i < LEAVES_AT_ONCE; i++)
		if (count_leaf(leaves))
			return 1;
	return 0;
}

/* Only as far as a few tests can tell. */
static __always_inline bool is_surely_closed(const struct call_stack *stack, __u32 region)
{
	__u64 wanted = open_entry(region, KEY_ID_NONE);

	return !stack->open_count ||
	       (stack->open_count <= 4 && stack->open[0] != wanted && stack->open[1] != wanted &&
		stack->open[2] != wanted && stack->open[3] != wanted);
}

/*
 * The usual case, in bulk: a begin that its end follows at once, perhaps many times over. These
 * need no frame. `begin` is the mark of the batch's next record. Returns 0 if it took none.
 */
GLOBAL count_leaves(struct light *light, struct call_stack *stack, const struct known_mark *begin)
{
	struct leaves leaves = {.light = light};
	const struct known_mark *end;
	__u64 at, region, begin_ns, end_ns;
	struct region_counts *counts;
	struct leaf_run *run;
	struct frame *top;
	struct gate *gate;

	REQUIRE(light);
	REQUIRE(stack);
	REQUIRE(begin);
	at = light->at;
	region = begin->region;
	begin_ns = begin->cost_ns;
	run = &light->run;
	if (at + 1 >= light->end || !is_surely_closed(stack, region) ||
	    !BELOW(at, REGIONSTAT_LOG_SIZE - 1))
		return 0;
	*run = (struct leaf_run){light->batch[at].place, light->batch[at + 1].place, begin_ns,
				 .last_ns = stack->last[SLOT_WALL]};
	end = mark_at(light, run->end);
	end_ns = end->cost_ns;
	gate = gate_of(region);
	top = frame_at(stack, stack->top);
	if (!end->is_end || end->region != region || !gate || !takes_calls(gate) ||
	    (top && is_void(top)))
		return 0;
	leaves.row = row_for_cpu(&(struct row_key){stack->aggregate, region,
						   top ? top->region : NO_CALLER, KEY_ID_NONE,
						   OUTCOME_COMPLETED, gate->is_sampled, 0});
	REQUIRE(leaves.row);
	LOOP(REGIONSTAT_LOG_SIZE / 2, count_some_leaves, &leaves);
	ADD(leaves.row->slots[SLOT_WALL].self, run->wall_ns);
	ADD(leaves.row->slots[SLOT_PROBE].self, run->calls * begin_ns);
	counts = counts_of(region);
	if (counts) {
		ADD(counts->begun, run->calls);
		ADD(counts->ended, run->calls);
	}
	spend(region, run->calls * (begin_ns + end_ns));
	/* The enclosing call keeps the time between them. */
	stack->last[SLOT_WALL] += run->wall_ns;
	stack->last[SLOT_PROBE] += run->calls * begin_ns;
	stack->now[SLOT_WALL] = run->last_ns;
	stack->now[SLOT_PROBE] += run->calls * (begin_ns + end_ns);
	advance_slots(stack, top, CLOCK_SLOTS);
	return run->calls != 0;
}

/*
 * Whether another log's next record only seems later than this end: it may end an inner call that
 * is still open, or is at the same inner depth as the last record.
 */
static __always_inline bool ends_too_soon(const struct light *light, struct call_stack *stack,
					  __u32 region, const struct regionstat_record_v1 *end)
{
	const struct frame *top = frame_at(stack, stack->top);
	__u64 next_depth = light->until_place >> REGIONSTAT_MARK_BITS;

	return top && light->until_ns != ~0ULL && light->until_ns - end->ns < LOG_SKEW_NS &&
	       (top->region != region || (next_depth == light->last_place >> REGIONSTAT_MARK_BITS &&
					  next_depth < end->place >> REGIONSTAT_MARK_BITS));
}

/* Makes the batch's next record the stack's hit. False if there is nothing to do for it. */
static __always_inline bool take_record(struct light *light, struct call_stack *stack)
{
	const struct regionstat_record_v1 *record;
	struct known_mark mark;
	__u64 at = light->at;

	if (!BELOW(at, REGIONSTAT_LOG_SIZE))
		return false;
	record = &light->batch[at];
	mark = *mark_at(light, record->place);
	if (mark.is_measured && mark.is_end && ends_too_soon(light, stack, mark.region, record)) {
		light->yields = true;
		light->end = light->at;
		return false;
	}
	light->last_place = record->place;
	if (mark.is_measured && !mark.is_end && !light->is_first && !settings.slowest &&
	    count_leaves(light, stack, &mark))
		return false;
	light->at++;
	if (!mark.is_measured)
		return false;
	advance_to(light, stack, record->ns);
	stack->hit.position = record->place >> REGIONSTAT_MARK_BITS << REGIONSTAT_PLACE_SHIFT;
	stack->hit.return_address = mark.site;
	stack->hit.region = mark.region;
	stack->hit.role = mark.is_end ? SITE_END : SITE_BEGIN;
	stack->hit.flags = SITE_NESTS | SITE_MARKED;
	light->run.cost_ns = mark.cost_ns;
	start_walk(stack);
	return true;
}

static __always_inline void count_mark(struct light *light, const struct gate *gate, __u32 region)
{
	struct thread *thread = thread_of(bpf_get_current_task_btf());

	if (!thread || !counts_calls(gate, thread))
		return;
	count_entry(thread, region, KEY_ID_NONE);
	light->run.cost_ns += COUNTED_MARK_NS;
}

/* One small step, since a loop within a loop would pass the limit on call depth. 1 at the end. */
GLOBAL replay_step(struct light *light, struct call_stack *stack)
{
	struct frame *top;
	struct gate *gate;
	__u64 at;

	if (!light)
		return 1;
	asm volatile("");
	if (!stack)
		return 1;
	at = light->at;
	if (light->has_gap) { /* the ends of the open calls may be among what was lost */
		start_walk(stack);
		top = frame_at(stack, stack->top);
		light->has_gap = top;
		return top ? pop_frame(stack, top, OUTCOME_UNSEEN) & 0 : 0;
	}
	if (!light->is_unwinding) {
		if (!BELOW(at, REGIONSTAT_LOG_SIZE) || at >= light->end ||
		    (at && light->batch[at].ns > light->until_ns))
			return !fill_batch(light);
		if (!take_record(light, stack))
			return 0;
	}
	light->is_unwinding = stack->cursor && !match_step(stack);
	gate = gate_of(stack->hit.region);
	if (light->is_unwinding || !gate)
		return 0;
	if (stack->hit.role == SITE_BEGIN && takes_calls(gate))
		push_frame(stack, gate);
	else if (settings.budgeted && stack->hit.role == SITE_BEGIN)
		count_mark(light, gate, stack->hit.region);
	stack->now[SLOT_PROBE] += light->run.cost_ns;
	spend(stack->hit.region, light->run.cost_ns);
	return 0;
}

struct replay {
	struct light *light;
	struct call_stack *stack;
};

LOOP_BODY(replay_next, __u32 step __attribute__((unused)), const struct replay *replay)
{
	return replay_step(replay->light, replay->stack);
}

GLOBAL take_reading(struct light *light, struct call_stack *stack, const struct thread *thread)
{
	struct task_struct *task = bpf_get_current_task_btf();

	REQUIRE(light);
	REQUIRE(stack);
	REQUIRE(thread);
	EACH_SLOT(slot)
		stack->now[slot] = light->reading[slot];
	light->now_ns = stack->now[SLOT_WALL];
	light->clock_offset_ns = thread->ptrace_stop_ns + clock_offset_of(task);
	light->is_first = true;
	stack->aggregate = thread->aggregate;
	stack->pid = thread->pid;
	stack->tid = thread->tid;
	stack->hit.signal_stack = task->sas_ss_sp;
	stack->hit.signal_stack_size = task->sas_ss_size;
	return 0;
}

/* Replays what was polled, as of light->reading. */
static __always_inline void replay(struct light *light, struct call_stack *stack,
				   struct thread *thread)
{
	struct replay replay = {light, stack};

	take_reading(light, stack, thread);
	LOOP(REPLAY_STEP_LIMIT, replay_next, &replay);
	thread->probe_ns = stack->now[SLOT_PROBE];
}
