/* The stack of open calls: pushing, popping, and dividing a thread's totals among them. */
#pragma once

#include "bpf/calls/call_keys.h"
#include "bpf/calls/return_sites.h"
#include "bpf/calls/rows.h"
#include "bpf/totals/spending.h"

enum {
	WALK_LIMIT = DEEP_FRAME_LIMIT + INLINE_FRAMES
};

/* NULL for number 0. */
static __always_inline struct frame *frame_at(struct call_stack *stack, __u32 number)
{
	__u64 index = (__u64)number - 1;

	if (BELOW(index, INLINE_FRAMES))
		return &stack->frames[index];
	if (!number)
		return NULL;
	return bpf_map_lookup_elem(&deep_frames, &(struct frame_key){stack->id, number});
}

static __always_inline void begin_slots(const struct call_stack *stack, struct frame *frame,
					__u64 first, __u64 end)
{
	EACH_SLOT_IN(slot, first, end)
	{
		frame->slots[slot].start = stack->last[slot];
		frame->slots[slot].self = 0;
	}
}

/* Sets the slots that a still frame left out. */
GLOBAL wake_frame(const struct call_stack *stack, struct frame *frame)
{
	REQUIRE(stack);
	REQUIRE(frame);
	begin_slots(stack, frame, CLOCK_SLOTS, settings.layout.slot_count);
	frame->flags &= ~FRAME_STILL;
	return 0;
}

/* Whatever was used since the last reading belongs to the innermost call. */
static __always_inline void advance_slots(struct call_stack *stack, struct frame *top, __u64 end)
{
	if (top)
		EACH_SLOT_IN(slot, 0, end)
		{
			top->slots[slot].self += stack->now[slot] - stack->last[slot];
			stack->last[slot] = stack->now[slot];
		}
	else
		EACH_SLOT_IN(slot, 0, end)
		{
			stack->outside[slot] += stack->now[slot] - stack->last[slot];
			stack->last[slot] = stack->now[slot];
		}
}

GLOBAL advance(struct call_stack *stack)
{
	struct frame *top;

	REQUIRE(stack);
	top = frame_at(stack, stack->top);
	if (top && (top->flags & FRAME_STILL))
		wake_frame(stack, top);
	advance_slots(stack, top, settings.layout.slot_count);
	return 0;
}

static __always_inline __u64 open_entry(__u32 region, __u32 key)
{
	return (region + 1ULL) << 32 | key;
}

struct open_search {
	const struct call_stack *stack;
	__u64 wanted;
	__u32 free_index;
	bool found;
};

LOOP_BODY(search_open, __u64 index, struct open_search *search)
{
	index = (__u32)index;
	if (!BELOW(index, OPEN_REGION_LIMIT))
		return 1;
	if (!search->stack->open[index])
		search->free_index = index;
	search->found = search->stack->open[index] == search->wanted;
	return search->found;
}

/* Marks the frame as outermost unless its region is open already. False if there is no room. */
static __always_inline bool claim_region(struct call_stack *stack, struct frame *frame)
{
	struct open_search search = {
		.stack = stack,
		.wanted = open_entry(frame->region, frame->key),
		.free_index = stack->open_count,
	};
	__u64 index;

	if (stack->open_count)
		LOOP(stack->open_count, search_open, &search);
	if (search.found)
		return true;
	index = search.free_index;
	if (!BELOW(index, OPEN_REGION_LIMIT))
		return false;
	stack->open[index] = search.wanted;
	stack->open_count += index == stack->open_count;
	frame->open_index = index;
	frame->flags |= FRAME_OUTERMOST;
	return true;
}

static __always_inline void release_region(struct call_stack *stack, const struct frame *frame)
{
	__u64 index = frame->open_index;

	if (!(frame->flags & FRAME_OUTERMOST) || !BELOW(index, OPEN_REGION_LIMIT))
		return;
	stack->open[index] = 0;
	if (index + 1 == stack->open_count)
		stack->open_count = index;
}

/* Makes sure that stack->spare is a free frame. */
GLOBAL make_spare(struct call_stack *stack)
{
	__u32 number;

	REQUIRE(stack);
	number = stack->frames_made + 1;
	if (number <= INLINE_FRAMES ||
	    find_or_create(&deep_frames, &(struct frame_key){id_of(stack), number}))
		stack->spare = stack->frames_made = number;
	return 0;
}

/* Counts the hit's call, or end, without figures. */
static __always_inline void count_hit(struct call_stack *stack, enum outcome outcome)
{
	const struct frame *top = frame_at(stack, stack->top);
	const struct gate *gate = settings.budgeted ? gate_of(stack->hit.region) : NULL;

	count_bare(&(struct row_key){stack->aggregate, stack->hit.region,
				     top ? top->region : NO_CALLER, stack->hit.key, outcome,
				     gate && gate->is_sampled && !stack->is_spared, 0});
}

/* Opens a call of the hit's region. */
GLOBAL push_frame(struct call_stack *stack, struct gate *gate)
{
	struct region_counts *counts;
	struct frame *frame, *top;
	__u32 number;

	REQUIRE(stack);
	REQUIRE(gate);
	if (!stack->spare)
		make_spare(stack);
	number = stack->spare;
	frame = frame_at(stack, number);
	if (frame) {
		frame->region = stack->hit.region;
		frame->key = stack->hit.key;
		frame->flags =
			FRAME_STILL | (stack->hit.role == SITE_BEGIN ? FRAME_SPAN : 0) |
			(stack->hit.flags & SITE_NESTS ? FRAME_NESTS : 0) |
			(stack->hit.flags & SITE_HOOKED ? FRAME_HOOKED : 0) |
			(stack->hit.flags & SITE_NO_EXITS ? FRAME_NO_EXITS : 0) |
			(stack->hit.flags & SITE_KEEPS_REGISTERS ? FRAME_KEEPS_REGISTERS : 0);
	}
	if (!frame || !claim_region(stack, frame)) {
		count_drop(DROP_FRAME);
		count_hit(stack, OUTCOME_UNSEEN);
		return 0;
	}
	top = frame_at(stack, stack->top);
	if (top && (top->flags & FRAME_STILL))
		wake_frame(stack, top);
	frame->caller = top ? top->region : NO_CALLER;
	frame->position = stack->hit.position;
	frame->return_address = stack->hit.return_address;
	frame->return_slot = stack->hit.return_slot;
	frame->preserved = stack->hit.preserved;
	begin_slots(stack, frame, 0, CLOCK_SLOTS);
	if (settings.slowest)
		wake_frame(stack, frame);
	stack->spare = frame->below;
	frame->below = stack->top;
	stack->top = number;
	if (may_keep_key(frame))
		keep_key(stack);
	counts = counts_of(stack->hit.region);
	if (counts) {
		frame->flags |= stack->is_spared   ? FRAME_SPARED
				: gate->is_sampled ? FRAME_SAMPLED
						   : 0;
		frame->pid = stack->pid;
		frame->epoch = gate->epoch;
		frame->hook_generation = control.hook_generation;
		ADD(counts->begun, !stack->is_spared);
	}
	return 0;
}

/* What a call without a known end used itself goes to the enclosing call. */
GLOBAL hand_down(struct call_stack *stack, const struct frame *frame)
{
	struct frame *below;
	__u64 end;

	REQUIRE(stack);
	REQUIRE(frame);
	below = frame_at(stack, frame->below);
	end = frame->flags & FRAME_STILL ? CLOCK_SLOTS : settings.layout.slot_count;
	if (below)
		EACH_SLOT_IN(slot, 0, end)
	below->slots[slot].self += frame->slots[slot].self;
	else EACH_SLOT_IN(slot, 0, end) stack->outside[slot] += frame->slots[slot].self;
	return 0;
}

/* Whether the budget has taken the region's exits out since the call began. */
static __always_inline bool is_void(const struct frame *frame)
{
	const struct gate *gate = settings.budgeted ? gate_of(frame->region) : NULL;

	return gate && gate->epoch != frame->epoch && !is_spared(frame->pid);
}

/* Counts and removes `frame`, which is at the walk's cursor, and moves the cursor down. */
GLOBAL pop_frame(struct call_stack *stack, struct frame *frame, __u32 outcome)
{
	struct region_counts *counts;
	struct frame *above;
	struct row_key key;
	__u32 below;

	REQUIRE(stack);
	REQUIRE(frame);
	if (outcome == OUTCOME_ABANDONED &&
	    (frame->flags & FRAME_UNTIMED ||
	     (frame->flags & FRAME_AWAITS_RETURN && !return_site_of(stack, frame)))) {
		outcome = OUTCOME_UNTIMED;
		count_drop(DROP_RETURN_SITE);
	}
	if (settings.budgeted && (outcome == OUTCOME_COMPLETED || outcome == OUTCOME_OPEN) &&
	    frame->hook_generation != control.hook_generation) {
		outcome = OUTCOME_UNTIMED;
		count_drop(DROP_HOOK_RETURN);
	}
	counts = counts_of(frame->region);
	if (is_void(frame))
		outcome = OUTCOME_UNSEEN;
	else if (counts)
		ADD(counts->ended, !(frame->flags & FRAME_SPARED));
	key = (struct row_key){stack->aggregate,
			       frame->region,
			       frame->caller,
			       frame->key,
			       outcome,
			       frame->flags & FRAME_SAMPLED,
			       0};
	if (outcome == OUTCOME_COMPLETED || outcome == OUTCOME_OPEN) {
		key.outcome += !(frame->flags & FRAME_OUTERMOST);
		count_call(stack, frame, &key);
	} else {
		count_bare(&key);
		hand_down(stack, frame);
	}
	if (may_keep_key(frame))
		drop_key(stack);
	release_region(stack, frame);
	stop_awaiting(frame);
	below = frame->below;
	above = frame_at(stack, stack->above);
	if (above)
		above->below = below;
	else
		stack->top = below;
	frame->below = stack->spare;
	stack->spare = stack->cursor;
	stack->cursor = below;
	if (!stack->top)
		stack->open_count = 0;
	return 0;
}

static __always_inline void start_walk(struct call_stack *stack)
{
	stack->cursor = stack->top;
	stack->above = 0;
	stack->matched = false;
}

/* Moves the cursor down, and keeps `frame`. */
static __always_inline void pass_frame(struct call_stack *stack, const struct frame *frame)
{
	stack->above = stack->cursor;
	stack->cursor = frame->below;
}

LOOP_BODY(delete_deep_frame, __u32 index, const __u64 *stack_id)
{
	bpf_map_delete_elem(&deep_frames,
			    &(struct frame_key){*stack_id, INLINE_FRAMES + 1 + index});
	return 0;
}

/* For an empty stack that is done with. */
GLOBAL free_frames(struct call_stack *stack)
{
	__u64 id;

	REQUIRE(stack);
	id = stack->id;
	if (stack->frames_made > INLINE_FRAMES)
		LOOP(stack->frames_made - INLINE_FRAMES, delete_deep_frame, &id);
	for (int index = 0; index < INLINE_FRAMES; index++)
		stack->frames[index].below = 0;
	stack->frames_made = stack->spare = 0;
	return 0;
}
