/*
 * Calls that only a probe in their caller can see end. User space lists the return addresses that
 * have such a probe, and is asked for those that have none.
 */
#pragma once

#include "bpf/process/stop_signal.h"
#include "bpf/totals/spending.h"

#define ASK_AGAIN_NS 100000000ULL
/* About what it costs to take a site out and to put it back. */
#define IDLE_SITE_NS 2000000ULL

HASH(return_sites, struct return_key, struct return_answer, SITE_LIMIT);
MAP(awaited_returns, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct awaited_returns,
    AWAITED_RETURNS_COUNT, 0);
/* When each return address was last asked for. */
MAP(return_requests, BPF_MAP_TYPE_LRU_HASH, struct return_key, __u64, 512, 0);

enum {
	ADDRESS_BITS = 48 /* above them, arm64 signs a return address */
};

static __always_inline __u64 plain_address(__u64 address)
{
	return address & ((1ULL << ADDRESS_BITS) - 1);
}

/* NULL if user space has not answered. Callers in the region's own file hold for every process. */
static __always_inline const struct return_answer *answer_for(const struct call_stack *stack,
							      const struct frame *frame)
{
	struct return_key key = {frame->return_key, frame->return_group, 0};
	const struct return_answer *answer = bpf_map_lookup_elem(&return_sites, &key);

	if (answer)
		return answer;
	key.pid = stack->pid;
	return bpf_map_lookup_elem(&return_sites, &key);
}

static __always_inline const struct return_site *return_site_of(const struct call_stack *stack,
								const struct frame *frame)
{
	const struct return_answer *answer = answer_for(stack, frame);

	return answer && answer->is_probed ? &answer->site : NULL;
}

/* Returns whether the thread will stop until the answer is there, as a launched one can. */
static __always_inline bool ask_for_return_site(const struct call_stack *stack,
						const struct frame *frame)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct return_key key = {frame->return_key, frame->return_group, stack->pid};
	const __u64 *asked_ns = bpf_map_lookup_elem(&return_requests, &key);
	__u32 signal =
		is_ptraced(task) && !control.has_too_many_callers ? stop_signal_for(task) : 0;
	struct thread *thread = thread_of(task);
	__u64 now_ns = bpf_ktime_get_ns();

	if (!signal && asked_ns && now_ns - *asked_ns < ASK_AGAIN_NS)
		return false;
	bpf_map_update_elem(&return_requests, &key, &now_ns, BPF_ANY);
	if (signal && bpf_send_signal_thread(signal))
		signal = 0;
	if (thread)
		thread->stopping_ns = signal ? now_ns : 0;
	send_event(&(struct ring_event){.kind = RING_CALLER,
					.pid = stack->pid,
					.tid = stack->tid,
					.detail = signal,
					.caller = key});
	return signal;
}

/* NULL if return sites are never taken out for being idle. */
static __always_inline struct awaited_returns *awaited_returns_of(const struct frame *frame)
{
	__u32 index = awaited_returns_index(frame->return_address);

	return settings.can_stop_threads ? bpf_map_lookup_elem(&awaited_returns, &index) : NULL;
}

/* Marks the call as one that a return site will end, or else as one that cannot be timed. */
GLOBAL await_return(const struct call_stack *stack, struct frame *frame)
{
	const struct return_answer *answer;
	struct awaited_returns *awaited;

	REQUIRE(stack);
	REQUIRE(frame);
	/* The count comes first, so that the tool sees it or this call sees `is_idle`. */
	awaited = awaited_returns_of(frame);
	if (awaited)
		ADD(awaited->begun, 1);
	frame->return_key = plain_address(frame->return_address) - stack->hit.load_bias;
	frame->return_group = stack->hit.return_group;
	answer = answer_for(stack, frame);
	if (answer && !answer->is_idle ? answer->is_probed : ask_for_return_site(stack, frame))
		frame->flags |= FRAME_AWAITS_RETURN;
	else
		frame->flags |= FRAME_UNTIMED;
	return 0;
}

/* For a frame that is being removed. */
static __always_inline void stop_awaiting(const struct frame *frame)
{
	struct awaited_returns *awaited = frame->flags & (FRAME_AWAITS_RETURN | FRAME_UNTIMED)
						  ? awaited_returns_of(frame)
						  : NULL;

	if (awaited)
		ADD(awaited->ended, 1);
}

/* A return site has ended no call. The more that a site costs, the more often it is reported. */
GLOBAL note_idle_site(__u32 site, __u64 cost_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_totals *cpu = cpu_totals_here();

	REQUIRE(cpu);
	cpu->idle_sites_ns += cost_ns;
	if (cpu->idle_sites_ns < IDLE_SITE_NS)
		return 0;
	cpu->idle_sites_ns = 0;
	if (is_ptraced(task) && stop_signal_for(task))
		notify(RING_IDLE_SITE, 0, 0, site);
	return 0;
}

/* A byte for each callee-saved register. They tell a call from a later one at the same place. */
static __always_inline __u64 hash_preserved(const struct pt_regs *registers)
{
	const __u64 *preserved = (const __u64 *)registers + FIRST_PRESERVED;
	__u64 bytes = 0;

#pragma unroll
	for (int i = 0; i < PRESERVED_COUNT; i++)
		bytes |= preserved[i] * 0x9e3779b97f4a7c15 >> 56 << 8 * i;
	return bytes;
}

/* Whether they are as at the call's start, but for those that have a bit in `changed`. */
static __always_inline bool has_its_registers(const struct hit *hit, const struct frame *frame,
					      __u8 changed)
{
	/* Spreads the bits to one in each byte. */
	__u64 bits = changed * 0x0101010101010101ULL & 0x8040201008040201ULL;
	__u64 ignored = ((bits + 0x7f7f7f7f7f7f7f7fULL) >> 7 & 0x0101010101010101ULL) * 0xff;

	return !(frame->flags & FRAME_KEEPS_REGISTERS) ||
	       !((hit->preserved ^ frame->preserved) & ~ignored);
}
