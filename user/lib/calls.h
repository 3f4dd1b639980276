/* Divides a thread's totals among its open calls, as bpf/calls/frames.h does for the tool. */
#pragma once

#include "bpf/nesting.h"
#include "lib/recorder.h"

#include <string.h>
#include <sys/param.h>

/* With `slot_count` a constant, the loops for a run that has only the time are unrolled. */
#define HOT static inline __attribute__((always_inline))
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define EACH_SLOT(slot) for (unsigned slot = 0; slot < slot_count; slot++)

static inline struct call *top_call(const struct recorder *recorder)
{
	return recorder->depth ? recorder_call(recorder, recorder->depth - 1) : nullptr;
}

/* What was used since the last reading belongs to the innermost call. No total goes back. */
HOT void advance(struct recorder *recorder, uint64_t *reading, unsigned slot_count)
{
	struct call *top = top_call(recorder);

	reading[SLOT_PROBE] = recorder->probe_ns;
	EACH_SLOT(slot) {
		uint64_t used = MAX((int64_t)(reading[slot] - recorder->last[slot]), 0);

		recorder->last[slot] += used;
		if (top)
			top->slots[slot].self += used;
	}
}

HOT void count_completed(const struct recorder *recorder, const struct call *call,
			 unsigned slot_count)
{
	struct region_sums *region = call->region;
	int64_t ns = (int64_t)(recorder->last[SLOT_WALL] - call->slots[SLOT_WALL].start -
			       (recorder->last[SLOT_PROBE] - call->slots[SLOT_PROBE].start));
	uint64_t latency_ns = MAX(ns, 0);

	EACH_SLOT(slot)
		region->total[slot] += recorder->last[slot] - call->slots[slot].start;
	region->min_ns = MIN(region->min_ns, latency_ns);
	region->max_ns = MAX(region->max_ns, latency_ns);
	region->buckets[bucket_of(latency_ns)]++;
	region->completed++;
}

HOT void end_call(struct recorder *recorder, size_t depth, enum verdict verdict,
		  unsigned slot_count)
{
	struct call *call = recorder_call(recorder, depth);
	struct region_sums *region = call->region;

	region->open_calls--;
	if (verdict == ABANDON) {
		region->abandoned++;
		for (unsigned slot = 0; depth && slot < slot_count; slot++)
			recorder_call(recorder, depth - 1)->slots[slot].self +=
				call->slots[slot].self;
	} else {
		EACH_SLOT(slot)
			region->self[slot] += call->slots[slot].self;
		if (call->is_outermost)
			count_completed(recorder, call, slot_count);
		else
			region->inner++;
	}
	if (depth < --recorder->depth)
		memmove(call, recorder_call(recorder, depth + 1),
			(recorder->depth - depth) * recorder->call_size);
}

/* Ends the calls that the marker shows to be over. */
HOT void unwind(struct recorder *recorder, const struct passing *passing,
		const struct region_sums *region, unsigned slot_count)
{
	for (size_t depth = recorder->depth; region->open_calls && depth--;) {
		const struct call *call = recorder_call(recorder, depth);
		/* Calls of the functions come from any depth, and only ever nest. */
		long long height =
			call->stack_pointer && passing->stack_pointer
				? (long long)(call->stack_pointer - passing->stack_pointer)
				: 1;
		enum verdict verdict = judge_marker(passing->is_end, call->region == region,
						    call->site == passing->mark, height);

		if (verdict == COMPLETE || verdict == ABANDON)
			end_call(recorder, depth, verdict, slot_count);
		if (verdict == COMPLETE || verdict == KEEP_AND_STOP)
			return;
	}
}
