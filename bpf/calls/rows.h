/* Adds a call that has ended to its row. */
#pragma once

#include "bpf/base/contention.h"
#include "bpf/calls/spare_rows.h"

enum {
	EXTREME_TRIES = 4
};

static __always_inline struct row *row_for(const struct row_key *key)
{
	struct row_key copy = *key; /* Linux 6.1 takes no GLOBAL function's argument as a key */
	struct row *row = find_or_create(&rows, &copy);

	if (!row && free_spare_row())
		row = find_or_create(&rows, &copy);
	if (!row)
		count_drop(DROP_ROW);
	return row;
}

static __always_inline struct row *row_for_cpu(const struct row_key *key)
{
	struct row *row = row_for(key);
	struct row_key own = *key;

	if (!row)
		return NULL;
	return copy_for_cpu(&rows, &own, &own.copy, &row->contention, &control.row_copy_room)
		       ?: row;
}

/* Counts a call, or an end, that has no figures. */
GLOBAL count_bare(const struct row_key *key)
{
	struct row *row;

	REQUIRE(key);
	row = row_for(key);
	if (row)
		ADD(row->calls, 1);
	return 0;
}

GLOBAL raise_to(__u64 *extreme, __u64 value)
{
	REQUIRE(extreme);
	for (int try = 0; try < EXTREME_TRIES; try++) {
		__u64 known = FRESH(*extreme);

		if (value <= known || __sync_val_compare_and_swap(extreme, known, value) == known)
			break;
	}
	return 0;
}

/* The call's wall time so far, less what the probes took, and never below zero. */
static __always_inline __u64 latency_of(const struct call_stack *stack, const struct frame *frame)
{
	__s64 ns = stack->now[SLOT_WALL] - frame->slots[SLOT_WALL].start -
		   (stack->now[SLOT_PROBE] - frame->slots[SLOT_PROBE].start);

	return ns & ~(ns >> 63);
}

static __always_inline void add_latency(struct row *row, __u64 wall_ns)
{
	__u64 bucket = bucket_of(wall_ns);

	if (wall_ns > row->max_ns)
		raise_to(&row->max_ns, wall_ns);
	if (~wall_ns > row->inverse_min_ns)
		raise_to(&row->inverse_min_ns, ~wall_ns);
	if (BELOW(bucket, BUCKET_COUNT))
		ADD(row->buckets[bucket], 1);
}

/* Most totals do not move in most calls, and an atomic add costs more than the test. */
static __always_inline void add_slots(struct row *row, const struct call_stack *stack,
				      const struct frame *frame, __u64 first, __u64 end)
{
	EACH_SLOT_IN(slot, first, end)
	{
		__u64 total = stack->now[slot] - frame->slots[slot].start;
		__u64 self = frame->slots[slot].self;

		if (!total)
			continue;
		ADD(row->slots[slot].self, self);
		if (total != self)
			ADD(row->slots[slot].children, total - self);
	}
}

/* For a call that completed or is still open, as of the stack's reading. */
GLOBAL count_call(const struct call_stack *stack, const struct frame *frame,
		  const struct row_key *key)
{
	struct row *row;

	REQUIRE(stack);
	REQUIRE(frame);
	REQUIRE(key);
	row = row_for_cpu(key);
	REQUIRE(row);
	add_slots(row, stack, frame, 0, CLOCK_SLOTS);
	if (!(frame->flags & FRAME_STILL))
		add_slots(row, stack, frame, CLOCK_SLOTS, settings.layout.slot_count);
	if (key->outcome != OUTCOME_COMPLETED) {
		ADD(row->calls, 1);
		return 0;
	}
	add_latency(row, latency_of(stack, frame));
	return 0;
}
