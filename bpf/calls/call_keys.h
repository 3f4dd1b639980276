/*
 * What an open call keeps of its key besides the ID: the address of a string that could not be read
 * yet, and with --slowest the value, since the table of keys may be full or may drop it.
 */
#pragma once

#include "bpf/calls/split.h"

HASH(call_keys, struct frame_key, struct key_value, CALL_KEY_LIMIT);

/* Given on first use. */
static __always_inline __u64 id_of(struct call_stack *stack)
{
	if (!stack->id)
		stack->id = __sync_fetch_and_add(&control.stacks_made, 1) + 1;
	return stack->id;
}

static __always_inline bool may_keep_key(const struct frame *frame)
{
	return settings.split &&
	       (settings.slowest ? frame->key != KEY_ID_NONE : frame->key == KEY_ID_UNREADABLE);
}

/* For the top frame, which the hit has just opened. */
GLOBAL keep_key(struct call_stack *stack)
{
	struct key_value *kept;

	REQUIRE(stack);
	kept = find_or_create(&call_keys, &(struct frame_key){id_of(stack), stack->top});
	REQUIRE(kept);
	*kept = stack->key;
	return 0;
}

/* Of the frame at the cursor, as in the functions below. NULL if it has none. */
static __always_inline struct key_value *kept_key(const struct call_stack *stack)
{
	return settings.split ? bpf_map_lookup_elem(&call_keys,
						    &(struct frame_key){stack->id, stack->cursor})
			      : NULL;
}

static __always_inline void drop_key(const struct call_stack *stack)
{
	bpf_map_delete_elem(&call_keys, &(struct frame_key){stack->id, stack->cursor});
}

/* BPF cannot bring a page in, but by its end the call has most likely done so. */
GLOBAL read_key_again(const struct call_stack *stack, struct frame *frame)
{
	struct key_value *kept;

	REQUIRE(stack);
	REQUIRE(frame);
	kept = kept_key(stack);
	if (!kept || kept->form != KEY_UNREAD || !kept->unread.address)
		return 0;
	frame->key = number_key(kept, kept->unread.address, kept->unread.length, KEY_UNREAD);
	if (!may_keep_key(frame))
		drop_key(stack);
	return 0;
}
