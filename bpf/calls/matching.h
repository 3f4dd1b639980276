/*
 * Decides which open calls have ended. longjmp, exceptions and stack switches leave no trace but
 * the stack pointer and the overwritten return addresses, so each hit checks the calls above it.
 */
#pragma once

#include "bpf/calls/frames.h"
#include "bpf/calls/slowest.h"
#include "bpf/nesting.h"

enum {
	SPAN_SLACK = 128, /* a span may begin while arguments are on the stack */
};

static __always_inline bool same_address(__u64 a, __u64 b)
{
	return b && !plain_address(a ^ b);
}

static __always_inline __u64 return_slot_of(const struct call_stack *stack,
					    const struct frame *frame)
{
	return stack->hit.stack_base + frame->position + frame->return_slot;
}

/* Whether `word`, read from the frame's return slot, is still the call's own. */
static __always_inline bool is_intact(const struct hit *hit, const struct frame *frame, __u64 word)
{
	return frame->return_slot == RETURN_SLOT_UNKNOWN ||
	       same_address(word, frame->return_address) || same_address(word, hit->trampoline) ||
	       same_address(hit->link_register, frame->return_address) ||
	       same_address(hit->link_register, hit->trampoline);
}

/* For the running thread. A slot that cannot be read proves nothing. */
GLOBAL looks_intact(const struct call_stack *stack, const struct frame *frame)
{
	__u64 word = 0;

	REQUIRE(stack);
	REQUIRE(frame);
	return bpf_probe_read_user(&word, sizeof(word), (void *)return_slot_of(stack, frame)) ||
	       is_intact(&stack->hit, frame, word);
}

/* Positive if the frame lies above the hit, as an enclosing call does. */
static __always_inline __s64 height_of(const struct hit *hit, const struct frame *frame)
{
	bool hit_in_handler = hit->position - hit->signal_stack < hit->signal_stack_size;
	bool frame_in_handler = frame->position - hit->signal_stack < hit->signal_stack_size;

	if (hit_in_handler != frame_in_handler)
		return hit_in_handler ? 1 : -(1LL << 32);
	return frame->position - hit->position;
}

/* Notes the return address of the call in which a span begins, if that is to anchor it. */
static __always_inline void read_anchor(struct hit *hit)
{
	if (!(hit->flags & SITE_ANCHORED) ||
	    bpf_probe_read_user(&hit->return_address, sizeof(__u64),
				(void *)(hit->stack_base + hit->position + hit->return_slot)))
		hit->return_slot = RETURN_SLOT_UNKNOWN;
}

static __always_inline enum verdict judge_span(const struct call_stack *stack,
					       const struct frame *frame, __s64 height)
{
	const struct hit *hit = &stack->hit;
	bool nests = frame->flags & FRAME_NESTS;
	bool is_anchored = frame->return_slot != RETURN_SLOT_UNKNOWN;

	/* A marker's `return_address` tells its site. */
	if (nests && (hit->flags & SITE_MARKED))
		return judge_marker(hit->role == SITE_END, frame->region == hit->region,
				    frame->return_address == hit->return_address, height);
	/* An inner span that longjmp has left must not take the end of the one around it. */
	if (frame->region == hit->region && hit->role == SITE_END)
		return is_anchored && height < 0 && !(frame->flags & FRAME_OUTERMOST) ? ABANDON
										      : COMPLETE;
	if (frame->region == hit->region && hit->role == SITE_BEGIN)
		return height > 0 && (is_anchored ? looks_intact(stack, frame) : nests)
			       ? KEEP_AND_STOP
			       : ABANDON;
	return nests && hit->role == SITE_ENTRY && height < -SPAN_SLACK ? ABANDON : KEEP;
}

/* Whether the return address is still where a return takes it from. */
static __always_inline bool has_just_returned(const struct call_stack *stack,
					      const struct frame *frame)
{
	return RETURN_POPS != 0 ? looks_intact(stack, frame)
				: same_address(stack->hit.link_register, frame->return_address);
}

/* For a call that awaits its return site. KEEP if that has nothing to say about this hit. */
GLOBAL judge_return(const struct call_stack *stack, const struct frame *frame, __s64 height)
{
	const struct return_site *site;
	bool is_on_the_way;
	__u64 distance;
	__s64 moved;

	REQUIRE(stack);
	REQUIRE(frame);
	distance = stack->trap.ip - plain_address(frame->return_address);
	if (height > 0 && distance >= RETURN_SITE_REACH)
		return KEEP;
	site = return_site_of(stack, frame);
	/* The thread stops for the answer only once this trap is over. */
	if (!site)
		return stack->hit.same_trap ? KEEP : ABANDON;
	moved = stack->trap.sp - stack->hit.stack_base - RETURN_POPS - frame->position;
	/* Another region's site may lie on the way that the return site has slid. */
	is_on_the_way =
		distance < site->distance && moved >= 0 && (!moved || moved <= site->stack_change);
	if (!is_on_the_way && (distance != site->distance || moved != site->stack_change))
		return KEEP;
	/* After an exception or a longjmp, another call or path may have led here. */
	return has_its_registers(&stack->hit, frame, site->changed_registers) &&
			       (!site->is_joined || has_just_returned(stack, frame))
		       ? COMPLETE
		       : ABANDON;
}

/* For an entry at the frame's own position: whether it is a part of that call, and no new one. */
static __always_inline bool has_come_by_jump(const struct hit *hit, const struct frame *frame)
{
	bool may_jump = frame->flags & FRAME_TAILING ||
			(frame->flags & FRAME_NO_EXITS && frame->region != hit->region);

	return hit->same_trap || same_address(hit->return_address, hit->trampoline) ||
	       (may_jump && has_its_registers(hit, frame, 0) &&
		(frame->return_slot == RETURN_SLOT_UNKNOWN ||
		 same_address(hit->return_address, frame->return_address)));
}

/* Several calls may share the position. The newest one jumps, and the site is for any of them. */
static __always_inline enum verdict judge_tail(struct call_stack *stack, struct frame *frame)
{
	struct hit *hit = &stack->hit;

	if (!hit->has_jumped)
		frame->flags |= FRAME_TAILING;
	hit->has_jumped = true;
	if (!(hit->flags & SITE_NO_EXITS))
		return KEEP_AND_STOP;
	if (frame->region != hit->region)
		return KEEP;
	if (!(frame->flags & FRAME_AWAITS_RETURN))
		await_return(stack, frame);
	return frame->flags & FRAME_UNTIMED ? ABANDON : KEEP_AND_STOP;
}

static __always_inline enum verdict judge_call(struct call_stack *stack, struct frame *frame,
					       __s64 height)
{
	const struct hit *hit = &stack->hit;
	enum verdict verdict;
	bool by_jump;

	if (stack->cursor == stack->trap.called)
		return KEEP;
	verdict = frame->flags & FRAME_AWAITS_RETURN ? judge_return(stack, frame, height) : KEEP;
	if (verdict == COMPLETE)
		stack->hit.returned_position = frame->position;
	if (verdict != KEEP)
		return verdict;
	/* A call that jumped to the one which has just returned ends with it. */
	if (stack->matched && frame->position == hit->returned_position)
		return COMPLETE;
	if (height < 0)
		return ABANDON;
	/* A span's other end may lie below any number of calls. */
	if (hit->role == SITE_BEGIN || hit->role == SITE_END)
		return hit->same_trap || looks_intact(stack, frame) ? KEEP : ABANDON;
	if (height > 0)
		return stack->matched || looks_intact(stack, frame) ? KEEP_AND_STOP : ABANDON;
	switch (hit->role) {
	case SITE_ENTRY:
		by_jump = has_come_by_jump(hit, frame);
		frame->flags &= ~FRAME_TAILING;
		return by_jump ? KEEP_AND_STOP : ABANDON;
	case SITE_TAIL:
		return judge_tail(stack, frame);
	case SITE_RETURNED:
		return KEEP_AND_STOP;
	case SITE_EXIT:
		/* Another function may share this exit, after the call was abandoned. */
		return hit->same_trap || looks_intact(stack, frame) ? COMPLETE : ABANDON;
	default:
		return COMPLETE;
	}
}

/* Judges the frame at the cursor. Returns nonzero when the walk is over. */
GLOBAL match_step(struct call_stack *stack)
{
	enum verdict verdict = ABANDON;
	struct frame *frame;
	bool is_span;

	if (!stack)
		return 1;
	frame = frame_at(stack, stack->cursor);
	if (!frame)
		return 1;
	is_span = frame->flags & FRAME_SPAN;
	if (!is_void(frame)) {
		__s64 height = height_of(&stack->hit, frame);

		verdict = is_span ? judge_span(stack, frame, height)
				  : judge_call(stack, frame, height);
	}
	if (verdict == KEEP_AND_STOP)
		return 1;
	if (settings.split_string && verdict == COMPLETE && frame->key == KEY_ID_UNREADABLE)
		read_key_again(stack, frame);
	if (settings.slowest && verdict == COMPLETE && (frame->flags & FRAME_OUTERMOST))
		keep_if_slow(stack, frame);
	if (verdict == KEEP)
		pass_frame(stack, frame);
	else
		pop_frame(stack, frame,
			  verdict == COMPLETE ? OUTCOME_COMPLETED : OUTCOME_ABANDONED);
	stack->matched |= verdict == COMPLETE;
	return !stack->cursor || (is_span && verdict == COMPLETE);
}

LOOP_BODY(match_next, __u32 step __attribute__((unused)), struct call_stack **stack)
{
	return match_step(*stack);
}

/* Ends the calls that the hit shows to be over. Sets stack->matched if one completed. */
static __always_inline void end_calls(struct call_stack *stack)
{
	if (stack->hit.role == SITE_BEGIN)
		read_anchor(&stack->hit);
	start_walk(stack);
	if (stack->top && !match_step(stack))
		LOOP(WALK_LIMIT, match_next, &stack);
}
