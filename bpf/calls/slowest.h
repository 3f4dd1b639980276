/* --slowest: each region's slowest calls, and the sums of its calls by latency. */
#pragma once

#include "bpf/calls/call_keys.h"
#include "bpf/calls/rows.h"

enum {
	SLOW_TRIES = 4
};

struct least {
	const struct slow_walls *walls;
	__u64 ns;
	__u32 index;
};

LOOP_BODY(find_least, __u64 index, struct least *least)
{
	index = (__u32)index;
	if (BELOW(index, SLOWEST_LIMIT) && least->walls->ns[index] < least->ns) {
		least->ns = least->walls->ns[index];
		least->index = index;
	}
	return 0;
}

/* Replaces the fastest of the slowest calls, without a lock. Returns its index plus 1, or 0. */
GLOBAL claim_index(__u32 region, __u64 wall_ns)
{
	struct slow_walls *walls = find_or_create(&slow_walls, &region);
	struct gate *gate = gate_of(region);

	REQUIRE(gate);
	for (int try = 0; walls && try < SLOW_TRIES; try++) {
		struct least least = {.walls = walls, .ns = ~0ULL};
		__u64 index;

		LOOP(settings.slowest, find_least, &least);
		gate->slow_floor_ns = least.ns;
		index = least.index;
		if (wall_ns <= least.ns || !BELOW(index, SLOWEST_LIMIT))
			return 0;
		if (__sync_val_compare_and_swap(&walls->ns[index], least.ns, wall_ns) == least.ns) {
			bpf_map_delete_elem(&slow_calls,
					    &(struct slow_key){region, index, least.ns});
			return index + 1;
		}
	}
	count_drop(DROP_SLOW_CALL);
	return 0;
}

GLOBAL keep_if_slow(const struct call_stack *stack, const struct frame *frame)
{
	__u64 wall_ns;
	const struct key_value *value;
	struct slow_record *record;
	struct band_key key;
	struct gate *gate;
	struct band *band;
	__u32 index;

	REQUIRE(stack);
	REQUIRE(frame);
	wall_ns = latency_of(stack, frame);
	key = (struct band_key){.region = frame->region, .bucket = bucket_of(wall_ns)};
	band = find_or_create(&bands, &key);
	if (band) {
		band = copy_for_cpu(&bands, &key, &key.copy, &band->contention,
				    &control.band_copy_room)
			       ?: band;
		ADD(band->calls, 1);
		EACH_SLOT(slot)
			ADD(band->slots[slot], stack->now[slot] - frame->slots[slot].start);
	} else {
		count_drop(DROP_SLOW_CALL);
	}
	gate = gate_of(frame->region);
	wall_ns++; /* 0 marks a free entry */
	index = gate && wall_ns > gate->slow_floor_ns ? claim_index(frame->region, wall_ns) : 0;
	if (!index)
		return 0;
	record = find_or_create(&slow_calls, &(struct slow_key){frame->region, index - 1, wall_ns});
	if (!record) {
		count_drop(DROP_SLOW_CALL);
		return 0;
	}
	EACH_SLOT(slot)
		record->slots[slot] = stack->now[slot] - frame->slots[slot].start;
	record->began_ns = bpf_ktime_get_ns() - record->slots[SLOT_WALL];
	record->key = frame->key;
	value = kept_key(stack);
	if (value)
		record->value = *value;
	record->tid = stack->tid;
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	record->pid = stack->pid;
	return 0;
}
