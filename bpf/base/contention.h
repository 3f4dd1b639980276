/*
 * A map entry that several CPUs keep writing gets a copy for each of them, and user space adds the
 * copies up. Rows are too large for all of them to be per-CPU.
 */
#pragma once

#include "bpf/base/state.h"

enum {
	HANDOVER_BATCH = 64,
	CONTENDED_GAP_NS = 200000 /* between writes from different CPUs, on average */
};

GLOBAL count_handover(struct contention *contention, __u32 cpu)
{
	__u64 now_ns;

	REQUIRE(contention);
	contention->cpu = cpu;
	if (++contention->handovers % HANDOVER_BATCH)
		return 0;
	now_ns = bpf_ktime_get_ns();
	contention->is_contended =
		now_ns - contention->batch_ns < HANDOVER_BATCH * CONTENDED_GAP_NS;
	contention->batch_ns = now_ns;
	return 0;
}

/*
 * This CPU's copy of an entry, or NULL if the entry itself is to be written. `key_copy` is the
 * `copy` field of `key`, and `room` is how many more copies the map may have.
 */
static __always_inline void *copy_for_cpu(void *map, const void *key, __u8 *key_copy,
					  struct contention *contention, __s64 *room)
{
	__u32 cpu = bpf_get_smp_processor_id();
	void *copy;

	if (!contention->is_contended) {
		if (contention->cpu != cpu)
			count_handover(contention, cpu);
		return NULL;
	}
	*key_copy = 1 + cpu % 255;
	copy = bpf_map_lookup_elem(map, key);
	/* A new copy serves from the next call on. */
	if (!copy && *room > 0 && !bpf_map_update_elem(map, key, blank, BPF_NOEXIST))
		ADD(*room, -1);
	return copy;
}
