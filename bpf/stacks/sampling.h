/* Which events get a stack, so that each source keeps to its part of the budget. */
#pragma once

#include "bpf/stacks/areas.h"

enum {
	SAVINGS_NS = 250 * 1000 * 1000,
	/* Each such step of debt halves the share of events that are recorded. */
	DEBT_STEP_NS = 25 * 1000 * 1000,
	HALVING_LIMIT = 16,
	SIZE_CLASSES = 8,
};

/*
 * Events come in blocks, and one at a random place in each is recorded. The size is fixed before
 * the draw, so weighted sums are unbiased however it changes.
 */
struct block {
	__u32 size, left, chosen;
	__u32 step; /* a block from a storm must not last into the calm after it */
};

MAP(stack_costs, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct stack_costs, 1, 0);
MAP(blocks, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct block, STACK_SOURCE_COUNT *SIZE_CLASSES, 0);

static __always_inline bool is_profiled(__u32 source)
{
	return profile_settings.profiled >> source & 1;
}

static __always_inline struct stack_costs *costs_here(void)
{
	return bpf_map_lookup_elem(&stack_costs, &(__u32){0});
}

/* 0 below 1 << `bits`, and one more for each doubling. */
static __always_inline __u32 size_class_of(__u64 size, int bits)
{
	__u32 size_class = 0;

#pragma unroll
	for (int doubling = 0; doubling < SIZE_CLASSES - 1; doubling++) {
		__u64 negated = -(size >> (bits + doubling));

		asm volatile(""
			     : "+r"(negated)); /* or the verifier would follow a branch for each */
		size_class += negated >> 63;
	}
	return size_class;
}

static __always_inline __u32 block_size(__u64 source, __u32 size_class)
{
	__u64 paid_ns = profile_control.accounts[source].paid_ns;
	__u64 debt_ns = paid_ns ? positive(paid_ns - bpf_ktime_get_ns() - SAVINGS_NS) : 0;
	__u64 halvings = positive(debt_ns / DEBT_STEP_NS - size_class);
	__u32 size = 1U << (halvings < HALVING_LIMIT ? halvings : HALVING_LIMIT);

	return is_profiled(source) && source != STACKS_LONG_WAITS ? size * profile_settings.one_in
								  : size;
}

/* How many events this one stands for; 0 if it is skipped. Each size class doubles its chance. */
GLOBAL draw_weight(__u64 source, __u32 size_class)
{
	struct block *block =
		bpf_map_lookup_elem(&blocks, &(__u32){source * SIZE_CLASSES + size_class});
	struct stack_costs *costs = costs_here();

	REQUIRE(block);
	REQUIRE(costs);
	if (!BELOW(source, STACK_SOURCE_COUNT))
		return 0;
	costs->hits[source]++;
	if (!block->left || block->step != profile_control.step) {
		block->step = profile_control.step;
		block->left = block->size = block_size(source, size_class);
		block->chosen = block->size > 1 ? bpf_get_prandom_u32() % block->size : 0;
	}
	return --block->left == block->chosen ? (int)block->size : 0;
}

/* Returns what the recording has cost. */
static __always_inline __u64 pay(__u64 source, __u64 began_ns)
{
	__u64 now_ns = bpf_ktime_get_ns(), cost_ns = now_ns - began_ns;
	struct stack_costs *costs = costs_here();

	if (costs)
		costs->recording_ns += cost_ns;
	if (BELOW(source, STACK_SOURCE_COUNT) && profile_control.accounts[source].price) {
		__u64 *paid_ns = &profile_control.accounts[source].paid_ns;

		*paid_ns = now_ns + positive(*paid_ns - now_ns) +
			   cost_ns * profile_control.accounts[source].price;
	}
	return cost_ns;
}
