/* The maps, and the types that only the BPF programs see. */
#pragma once

#include "bpf/base/functions.h"
#include "vmlinux/registers.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* Makes the compiler test and use one register, so that the verifier sees the bound. */
#define BELOW(index, limit)                                                                        \
	({                                                                                         \
		asm volatile("" : "+r"(index));                                                    \
		(index) < (limit);                                                                 \
	})

#define ADD(target, amount) ((void)__sync_fetch_and_add(&(target), amount))
#define FRESH(field) (*(volatile __typeof__(field) *)&(field))
#define EACH_SLOT_IN(slot, first, end)                                                             \
	for (__u64 slot = (first), end_ = (end); slot < SLOT_LIMIT && slot < end_; slot++)
#define EACH_SLOT(slot) EACH_SLOT_IN(slot, 0, settings.layout.slot_count)

enum {
	CLOCK_SLOTS = 2, /* SLOT_WALL and SLOT_PROBE: all that moves between most hits */
	INLINE_FRAMES = 6,
	DEEP_FRAME_LIMIT = 1 << 17,
	GOROUTINE_LIMIT = 1 << 14,
	ENTRY_COUNTERS = 16,
	OPEN_REGION_LIMIT = 96
};

struct counter_total {
	__u64 value, running, missed;
	struct bpf_perf_event_value base; /* the CPU's counter when the totals were last right */
};

/* The wait that a thread is in, or was last in. */
struct wait {
	__u64 began_ns;
	__u64 run_delay_ns, migrations; /* the kernel's totals when it began */
	__u8 cause;			/* enum wait_cause */
	bool is_voluntary;
	bool is_own; /* the tool has stopped the thread */
};

struct entry_counter {
	__u32 region, key, calls;
};

/* See slowdown.h and hit_costs.h. */
struct hit_timing {
	__u64 last_hit_ns;
	/* Of the preambles that follow each class of hit: moving averages, or 0 until known. */
	__u32 slowdowns[2 * TRAP_KIND_COUNT], last_class;
	__u32 cold_hits;		    /* that are still to be timed */
	__u32 coldness[HANDLER_KIND_COUNT]; /* what a trap last lost after a pause, over its cost */
};

/* See trap_costs.h. */
struct trap_timing {
	struct trap_cost {
		__u64 ns, measured_ns;
	} costs[2];	  /* of an emulated instruction, and of a single-stepped one */
	__u64 charged_ns; /* for the hits that were measured, since the last flush */
	/* The last hit, if it was an entry. */
	__u64 entry_ended_ns;
	__u32 entry_region, entry_cost_ns, entry_flags;
};

struct thread {
	__u64 aggregate;
	__u32 pid, tid;
	__u64 probe_ns, off_cpu_ns, off_since_ns, arrived_ns;
	struct hit_timing timing;
	struct trap_timing traps;
	__u64 calibrated_probe_ns, trampoline_entries, trampoline_exits;
	struct wait wait;
	__u64 waits_ns[WAIT_CAUSE_COUNT], divided_ns; /* the waits before that one, and their sum */
	__u8 interruptible_cause;		      /* of the last wait that a signal could end */
	__u64 user_traps, kernel_traps, fault_ns, fault_began_ns, last_fault_ns;
	/* How far stacks have accounted for it: the wait that began then, up to then; and so on. */
	__u64 sampled_wait_ns, sampled_until_ns, sampled_probe_ns, sampled_read, sampled_written;
	/* What the tool caused: faults in the kernel's trampoline, and ptrace stops. */
	__u64 own_faults, own_fault_number, own_switches, own_preemptions, ptrace_stop_ns;
	/* Since when it has been on a CPU only to stop for the tool, which may preempt it first. */
	__u64 stopping_ns;
	const struct mm_struct *memory;
	__u64 code_pages, trampoline; /* as last seen in `memory` */
	__u32 changes;	/* of the fields above by a hook; a reading is retaken if this moved */
	__u32 flushing; /* a lock on `flushed` */
	__u32 stopped;	/* its probes and hooks count no more */
	bool finished;	/* and all that it counted is flushed */
	bool in_ptrace_stop, probing, folding, hit_since_stop;
	__u64 flushed_cpu_ns, flushed_switches, flushed_faults;
	__u32 window; /* as in `struct control` */
	struct entry_counter entries[ENTRY_COUNTERS];
	__u64 counted_ns; /* when the counters were last folded, or the thread adopted */
	struct counter_total counters[COUNTER_LIMIT];
	__u64 flushed[SLOT_LIMIT], scratch[SLOT_LIMIT];
};

enum frame_flag {
	FRAME_SPAN = 1 << 0,
	FRAME_NESTS = 1 << 1,
	FRAME_OUTERMOST = 1 << 2,
	FRAME_TAILING = 1 << 3,
	/* Only the clocks have moved since it began, and only their slots are set. It is the top.
	 */
	FRAME_STILL = 1 << 4,
	FRAME_LEFT = 1 << 5, /* its goroutine is no longer in it */
	FRAME_HOOKED = 1 << 6,
	FRAME_SAMPLED = 1 << 7,
	FRAME_NO_EXITS = 1 << 8, /* nor are its tail jumps probed */
	FRAME_AWAITS_RETURN = 1 << 9,
	FRAME_UNTIMED = 1 << 10,
	FRAME_KEEPS_REGISTERS = 1 << 11,
	FRAME_SPARED = 1 << 12, /* it is not among its region's counts */
};

/* Frames are numbered from 1 and linked, since a span may outlive the call that began it. */
struct frame {
	__u64 position, return_address;
	__u64 return_key, preserved; /* see return_sites.h */
	__s32 return_slot;
	__u32 pid, below, epoch, hook_generation;
	__u32 region, caller, key;
	__u16 flags, return_group;
	__u8 open_index;
	struct {
		__u64 start, self;
	} slots[SLOT_LIMIT];
};

/* The hit that is being handled. */
struct hit {
	__u64 position, return_address, link_register, trampoline;
	__u64 stack_base; /* added to a position, gives an address; not 0 for a goroutine */
	__u64 signal_stack, signal_stack_size;
	__u64 load_bias, preserved;
	__u64 returned_position; /* of the call that this hit has seen come back, or 0 */
	__s32 return_slot;
	__u32 region, key;
	__u16 flags, return_group;
	__u8 role;
	bool has_jumped; /* a tail jump has found the call that makes it */
	bool same_trap;	 /* another site at this address has just acted */
};

/* A probed instruction that faulted, and will run again if the signal handler returns. */
struct retry {
	__u64 ip, fingerprint, address;
	__u32 top;
	bool has_come, skipped_call;
};

/* A thread's or goroutine's open calls. */
struct call_stack {
	__u64 id, aggregate;
	__u32 pid, tid;
	__u32 top, spare, frames_made;
	__u32 cursor, above; /* of a walk: the next frame, and the one that links to it */
	bool matched, is_goroutine;
	bool is_spared; /* as of the last hit */
	__u64 probe_ns; /* of a goroutine */
	__u64 activity; /* the thread's, just before `now` was last read in full */
	struct {
		__u64 ip, sp, sites;
		__u32 link;
		__u32 called; /* the frame of a call that the instruction is about to make */
	} trap;
	struct retry retry;
	struct hit hit;
	__u32 open_count;
	__u64 open[OPEN_REGION_LIMIT]; /* region and key of each outermost frame; 0 if free */
	__u64 now[SLOT_LIMIT], last[SLOT_LIMIT];
	__u64 outside[SLOT_LIMIT]; /* `last` less what frames have used */
	__u64 flushed_inside[SLOT_LIMIT];
	struct key_value key;
	struct frame frames[INLINE_FRAMES];
};

_Static_assert(sizeof(struct call_stack) <= CALL_STACK_SIZE_MOST,
	       "a stack fits an 8 KiB allocation");

struct frame_key {
	__u64 stack, number;
};

struct goroutine_key {
	__u64 pid, goroutine;
};

struct slow_walls {
	__u64 ns[SLOWEST_LIMIT];
};

const volatile struct settings settings;
struct control control;
char blank[8000]; /* the value of a new map entry, which is too large for the BPF stack */

#define MAP(name, map_type, key_type, value_type, limit, flags)                                    \
	struct {                                                                                   \
		__uint(type, map_type);                                                            \
		__uint(max_entries, limit);                                                        \
		__uint(map_flags, flags);                                                          \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	} name SEC(".maps")
#define HASH(name, key, value, limit)                                                              \
	MAP(name, BPF_MAP_TYPE_HASH, key, value, limit, BPF_F_NO_PREALLOC)

MAP(threads, BPF_MAP_TYPE_TASK_STORAGE, int, struct thread, 0, BPF_F_NO_PREALLOC);
MAP(stacks, BPF_MAP_TYPE_TASK_STORAGE, int, struct call_stack, 0, BPF_F_NO_PREALLOC);
MAP(sites, BPF_MAP_TYPE_ARRAY, __u32, struct probe_site, SITE_LIMIT, 0);
MAP(gates, BPF_MAP_TYPE_ARRAY, __u32, struct gate, REGION_LIMIT, BPF_F_MMAPABLE);
MAP(region_counts, BPF_MAP_TYPE_ARRAY, __u32, struct region_counts, 1, BPF_F_MMAPABLE);
MAP(cpu_totals, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct cpu_totals, 1, 0);
MAP(counters, BPF_MAP_TYPE_PERF_EVENT_ARRAY, __u32, __u32, 1, 0);
HASH(selectors, struct selector, __u8, 4096);
HASH(spared, __u32, __u8, SPARED_LIMIT);
HASH(aggregates, __u64, struct aggregate, AGGREGATE_LIMIT);
HASH(rows, struct row_key, struct row, ROW_LIMIT);
HASH(deep_frames, struct frame_key, struct frame, DEEP_FRAME_LIMIT);
HASH(goroutines, struct goroutine_key, struct call_stack, GOROUTINE_LIMIT);
HASH(keys, struct key_value, __u32, KEY_LIMIT);
HASH(slow_walls, __u32, struct slow_walls, REGION_LIMIT);
HASH(slow_calls, struct slow_key, struct slow_record, ROW_LIMIT);
HASH(bands, struct band_key, struct band, ROW_LIMIT);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 19);
} event_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 12);
} alarms SEC(".maps");

/* A difference, or 0 if it is negative. It has no branch for the verifier to follow. */
static __always_inline __u64 positive(__s64 difference)
{
	return difference & ~(difference >> 63);
}

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 19);
} work_ring SEC(".maps");

static __always_inline void count_drop(enum drop drop)
{
	ADD(control.drops[drop], 1);
}

static __always_inline void *find_or_create(void *map, const void *key)
{
	void *value = bpf_map_lookup_elem(map, key);

	if (value)
		return value;
	bpf_map_update_elem(map, key, blank, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

static __always_inline void send_event(struct ring_event *event)
{
	__u64 wakeup = 0;

	/* By default, the kernel wakes the reader only for an event that finds the buffer empty. */
	if (control.batches_events)
		wakeup = event->kind >= RING_UNTRACED_HIT ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
	event->time_ns = bpf_ktime_get_ns();
	if (bpf_ringbuf_output(&event_ring, event, sizeof(*event), wakeup))
		ADD(control.events_dropped, 1);
}

static __always_inline void notify(enum ring_event_kind kind, __u32 pid, __u32 tid, __u32 detail)
{
	send_event(&(struct ring_event){.kind = kind, .pid = pid, .tid = tid, .detail = detail});
}

/*
 * Pointers in a task are read with BPF_CORE_READ, and the hot ones are kept in `struct thread`.
 * For each direct read of one, the verifier searches all kernel types, which takes milliseconds.
 */

/* The kernel allocates here without waiting for a lock or for memory, so it can fail at first. */
static __always_inline void *create_storage(void *map, struct task_struct *task)
{
	void *storage = NULL;

#pragma nounroll
	for (int try = 0; try < 64 && !storage; try++)
		storage = bpf_task_storage_get(map, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	return storage;
}

/* NULL for a thread that is no target. */
static __always_inline struct thread *thread_of(struct task_struct *task)
{
	return bpf_task_storage_get(&threads, task, 0, 0);
}

static __always_inline struct gate *gate_of(__u32 region)
{
	return bpf_map_lookup_elem(&gates, &(__u32){region_index_of(region)});
}

/* Whether the tool is the thread's ptracer. */
static __always_inline bool is_ptraced(struct task_struct *task)
{
	return task->ptrace && (__u32)BPF_CORE_READ(task, parent, tgid) == control.tool_tgid;
}

/* The kernel's page for single steps and the uretprobe trampoline; 0 before the first hit. */
static __always_inline __u64 trampoline_of(struct task_struct *task)
{
	return BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
}
