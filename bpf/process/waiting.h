/*
 * Keeps the running thread in the kernel until the tool has acted. No helper can put a thread to
 * sleep, so it spins: this is only for a thread that a probe is about to kill.
 */
#pragma once

#include "bpf/base/state.h"

enum {
	WAIT_ROUNDS = 1 << 16
};

/* By ID in the tool's namespace. The tool deletes a thread's entry to let it go on. */
MAP(waiting_threads, BPF_MAP_TYPE_HASH, __u32, __u8, 256, 0);

struct tool_wait {
	__u64 until_ns;
	__u32 tid;
};

static __always_inline bool is_over(struct tool_wait *wait)
{
	return !bpf_map_lookup_elem(&waiting_threads, &wait->tid) ||
	       bpf_ktime_get_ns() > wait->until_ns;
}

LOOP_BODY(spin_once, __u32 round __attribute__((unused)), struct tool_wait *wait)
{
	return is_over(wait);
}

LOOP_BODY(spin, __u32 round __attribute__((unused)), struct tool_wait *wait)
{
	LOOP(WAIT_ROUNDS, spin_once, wait);
	return is_over(wait);
}

/* Call it before telling the tool. */
static __always_inline bool begin_wait(__u32 tid)
{
	return !bpf_map_update_elem(&waiting_threads, &tid, &(__u8){0}, BPF_ANY);
}

/* Returns whether the tool has answered in time. */
GLOBAL await_tool(__u32 tid, __u64 patience_ns)
{
	struct tool_wait wait = {bpf_ktime_get_ns() + patience_ns, tid};

	LOOP(WAIT_ROUNDS, spin, &wait);
	return bpf_map_delete_elem(&waiting_threads, &tid) != 0;
}
