/* The contract between the BPF programs and user space: settings, maps and ring buffer events. */
#pragma once

#include "bpf/buckets.h"
#include "bpf/file_id.h"
#include "bpf/site.h"
#include "bpf/slots.h"
#include "bpf/work_record.h"

#include <linux/types.h>
#include <stdbool.h>

enum {
	SITE_LIMIT = 1 << 16,
	COMPACT_SITE_LIMIT = 1 << 13,
	REGION_LIMIT = 1 << 14,
	ROW_LIMIT = 1 << 16,
	AGGREGATE_LIMIT = 1 << 16,
	KEY_LIMIT = 10000, /* values of --split that are in use, over all regions */
	KEY_TEXT_SIZE = 256,
	CALL_KEY_LIMIT = 1 << 15,
	SPARED_LIMIT = 256,
	SLOWEST_LIMIT = 100,
	AWAITED_RETURNS_COUNT = 251,
	CACHE_LINE_MOST = 128,
	CALL_STACK_SIZE_MOST = 8000, /* to fit an 8 KiB allocation */
	DRAIN_BATCH = 512,	     /* user space is woken after this many aggregates have ended */
};

enum selector_kind {
	SELECT_PID,	    /* with its descendants */
	SELECT_COMM,	    /* `name` */
	SELECT_CGROUP_ID,   /* with the cgroups below */
	SELECT_CGROUP_NAME, /* the last part of its path, with the cgroups below */
	SELECT_ALL,
};

struct selector {
	__u64 kind;
	union {
		__u64 number;
		char name[120];
	};
};

/* Fixed at load, so that the verifier removes what a run does not need. */
struct settings {
	struct slot_layout layout;
	__u32 selector_kinds;		  /* a bit for each enum selector_kind in use */
	__u32 cpu_count, per_cpu_regions; /* see region_counts_index */
	__u32 slowest;
	bool has_regions, budgeted, by_thread, has_counter_times;
	bool split, split_string, split_sql;
	bool has_markers, light_markers;
	bool can_stop_threads; /* the targets are launched, so a thread can wait for a probe */
	bool is_compact;       /* the largest maps are smaller, for an agent that always runs */
};

enum drop {
	DROP_THREAD,
	DROP_SKIPPED_THREAD,
	DROP_AGGREGATE,
	DROP_TOTALS,
	DROP_ROW,
	DROP_STACK,
	DROP_FRAME,
	DROP_RETURN_DEPTH,
	DROP_RETURN_SITE,
	DROP_HOOK_RETURN,
	DROP_SWITCH,
	DROP_READING,
	DROP_SLOW_CALL,
	DROP_KEY,
	DROP_LOG,
	DROP_RECORDS,
	DROP_WORK,
	DROP_STRAY_TRAP,
	DROP_COUNT,
};

enum iteration {
	ITERATE_IDENTIFY, /* learn the tool's own PID and namespace */
	ITERATE_ADOPT,	  /* start to watch the threads that are selected */
	ITERATE_FLUSH,	  /* add what each thread has used to its aggregate */
	ITERATE_RESYNC,	  /* the same, and repair what was missed without the switch hook */
	ITERATE_FINISH,	  /* flush for the last time, with its open calls */
};

/* Kept under a budget, of every target, and even while hooks are dropped. */
struct work_totals {
	__u64 all_cpu_ns, switches, faults;
};

#define PROGRAM_BIT(inode) (1ULL << (inode) % 64)

/* What calibration has found: see slowdown.h and hit_costs.h. */
struct hit_times {
	__u32 handler_ns[HANDLER_KIND_COUNT]; /* from the reading to the program's end */
	__u32 preamble_ns[TRAP_KIND_COUNT];   /* of the hit that follows one of this kind */
};

/* What it reads for that. */
struct timed_hits {
	__u32 handler_ns[HANDLER_KIND_COUNT]; /* the latest, while `times_all_hits` */
	__u32 preambles_ns;		      /* a running sum */
};

/* Shared memory that both sides change while the programs run. */
struct control {
	__u32 tool_tgid, tool_level, tool_namespace;
	__u32 iteration;    /* enum iteration: what the task iterator does */
	__u32 busy_threads; /* threads that it found in mid-probe and left for another pass */
	__u32 adopt_next;   /* the tool's next thread or child is a target */
	__u32 watches_switches;
	__u32 paused;		/* no region takes new calls */
	__u32 finishing;	/* no more threads are adopted */
	__u32 has_untraced_hit; /* set with RING_UNTRACED_HIT, so that it is sent once */
	__u32 events_dropped;
	__u32 has_too_many_callers; /* some get no answer, so no thread stops for one */
	__u32 markers_trap, has_adopted_no_tsc;
	__u64 no_tsc_flag;  /* among a thread's flags */
	__u32 records_work; /* each flush of a thread leaves a work_record */
	__u32 window;	  /* and moves the thread into this counting window, or with 0 out of one */
	__u32 has_spared; /* some process is, or was */
	__u32 hook_generation; /* grows when hooks that were dropped return */
	__u32 has_goroutines;
	__u32 samples_stacks; /* in and outside of calls */
	__u32 is_adopting;    /* a target may have threads that no task iteration has found yet */
	__u32 skips_threads;  /* new threads cost too much, and wait for a task iteration */
	__u32 batches_events; /* events of processes do not wake user space */
	__u32 new_thread_ns, new_process_ns; /* what the first hit in each costs more */
	__u64 system_wide_programs; /* the PROGRAM_BIT of each program that maps system-wide probes
				     */
	__u32 nested_entry_ns, nested_exit_ns; /* what a hit costs more inside another region */
	__u32 emulated_hit_ns;
	struct hit_times usual_hits;
	__u32 times_all_hits;
	struct timed_hits timed_hits;
	__u64 switch_hook_ns;	  /* when that hook was last attached again */
	__u64 scheduler_clock_ns; /* add it to the scheduler's clock to get ours; 0 until known */
	__s64 row_copy_room, band_copy_room; /* see contention.h */

	/* Every hit reads the fields above, so those that change often keep off their lines. */
	char padding[CACHE_LINE_MOST];
	__u64 aggregates_ended, stacks_made;
	__u32 key_count, keys_made; /* those in the map, and all that ever were */
	__u64 spent_ns, alarm_ns; /* about all hits' cost; passing `alarm_ns` wakes the governor */
	__u64 drops[DROP_COUNT];
	struct work_totals work;
};

/*
 * A region's index is reused once its file is gone, and a call may outlive that. So the programs
 * know a region by an ID, which adds a generation to the index.
 */
static inline __u32 region_index_of(__u32 id)
{
	return id % REGION_LIMIT;
}

/* A probe's cookie. Later links have higher serials. */
#define COOKIE(site, link_serial) ((__u64)(link_serial) << 32 | (site))

/* A light marker: the site that hands over its file's logs, and its number in their records. */
#define MARK_KEY(hand_over, mark) ((__u64)((hand_over) + 1) << 32 | (mark))

struct probe_site {
	struct site_action action;
	__u64 address; /* ELF */
	__u32 region;
	__u32 return_group; /* see `struct return_key` */
	__u32 cost_ns;	    /* of a hit, from its reading to the next one's */
};

/*
 * A return address of a group's calls. A group is a region, or with no budget all those of one
 * file, and is named by the region that owns its return sites.
 */
struct return_key {
	__u64 address; /* less the load bias of the region's file */
	__u32 group;
	__u32 pid; /* 0 for an address in that file, which means the same in every process */
};

struct return_answer {
	struct return_site site;
	__u32 site_number;
	bool is_probed; /* else it cannot be */
	bool is_idle;	/* it is detached, or about to be: a new call must ask for it again */
};

/* Calls that have awaited a return site, on one CPU. Return addresses share these by a hash. */
struct awaited_returns {
	__u64 begun, ended;
};

/* The same for an ELF address and for where it is loaded. */
static inline __u32 awaited_returns_index(__u64 return_address)
{
	return (__u32)(return_address & 0xfff) % AWAITED_RETURNS_COUNT;
}

/* One for each region. Hits only read it. */
struct gate {
	bool closed; /* new calls are ignored */
	bool counts; /* or only counted */
	bool is_sampled;
	__u32 epoch;	/* grows when the exits are detached, which voids the calls in flight */
	__u64 links_ns; /* what each hit costs beyond its site's calibrated cost */
	__u64 slow_floor_ns; /* the least of the slowest calls */
};

/* Kept under a budget. */
struct region_counts {
	__u64 spent_ns;
	__u64 begun, ended, counted; /* of its calls */
};

/* Each CPU has a block for the first `per_cpu_regions`. Any further regions follow, once each. */
static inline __u32 region_counts_index(__u32 per_cpu_regions, __u32 cpu_count, __u32 region,
					__u32 cpu)
{
	return (region < per_cpu_regions ? cpu : cpu_count - 1) * per_cpu_regions + region;
}

/* A process, or a thread with --by thread. Its key is made of its ID and start time. */
struct aggregate {
	__u32 pid, tid; /* in the tool's namespace */
	__u64 started_ns, cgroup_id;
	__u64 watched_from_ns, ended_ns;
	__s64 live_threads;
	__u64 has_skipped_threads;
	char comm[16];
	__u64 total[SLOT_LIMIT];
	__u64 inside[SLOT_LIMIT];      /* the part that was used in regions, open calls included */
	__u64 with_stacks[SLOT_LIMIT]; /* the part that was used while all stacks were sampled */
};

enum outcome {
	OUTCOME_COMPLETED,
	OUTCOME_COMPLETED_INNER, /* within another call of its region */
	OUTCOME_OPEN,
	OUTCOME_OPEN_INNER,
	OUTCOME_ABANDONED,
	OUTCOME_UNSEEN,	 /* its end could not be observed */
	OUTCOME_UNTIMED, /* it had no return site, or a hook was missing for a part of it */
	OUTCOME_UNMATCHED_END,
};

enum {
	NO_CALLER = REGION_LIMIT - 1, /* no region has this index */
	SPARED_ACCOUNT = NO_CALLER    /* among the region_counts */
};
enum {
	KEY_ID_NONE,
	KEY_ID_UNREADABLE,
	KEY_ID_OTHER,
	KEY_ID_UNOBSERVED, /* only user space gives it */
	KEY_ID_FIRST
};

struct row_key {
	__u64 aggregate;
	__u32 region, caller, key;
	__u16 outcome;
	bool is_sampled; /* each of its calls stands for many */
	__u8 copy;	 /* 0, or which CPU's copy of the row it is */
};

/* How often a map entry passes from one CPU to another. */
struct contention {
	__u32 cpu;
	__u16 handovers;
	bool is_contended;
	__u64 batch_ns;
};

/* Every count only grows, so a reading at any moment is sound. */
struct row {
	struct contention contention;
	__u64 calls;		      /* but completed ones are counted by `buckets` alone */
	__u64 inverse_min_ns, max_ns; /* the least latency, with its bits flipped */
	struct row_slot {
		__u64 self, children;
	} slots[SLOT_LIMIT];
	__u64 buckets[BUCKET_COUNT];
};

enum key_form {
	KEY_UNREAD,
	KEY_UNSIGNED,
	KEY_SIGNED,
	KEY_STRING,
	KEY_STRING_START,
	KEY_FORM_COUNT
};

struct key_value {
	__u64 form;
	union {
		__u64 number;
		char text[KEY_TEXT_SIZE];
		struct {
			__u64 address; /* of a string, or 0 */
			__s64 length;
		} unread;
	};
};

struct slow_key {
	__u32 region, index;
	__u64 wall_ns;
};

struct slow_record {
	__u32 pid, tid, key;
	char comm[16];
	__u64 began_ns;
	__u64 slots[SLOT_LIMIT];
	struct key_value value; /* of `key`, unless it is KEY_UNREAD */
};

struct band_key {
	__u32 region;
	__u16 bucket;
	__u8 copy, unused; /* as in a row_key */
};

/* The sum of a region's calls in one latency bucket. */
struct band {
	struct contention contention;
	__u64 calls;
	__u64 slots[SLOT_LIMIT];
};

/* Of the hits that were for a target. */
struct hook_totals {
	__u64 hits, ns;
};

/* One for each CPU. */
struct cpu_totals {
	__u64 spent_ns, idle_sites_ns;
	struct hook_totals hooks[HOOK_GROUP_COUNT];
	__u64 arrived_pid, arrived_ns; /* the last switch, until the scheduler's clock is known */
};

enum ring_event_kind {
	RING_FORK,
	RING_EXEC,
	RING_UNTRACED_EXEC, /* of what may be one of the `system_wide_programs`; it has no `pid` */
	RING_MAPPED,	    /* its executable memory changed */
	RING_LEADER_EXIT,
	RING_EXIT,
	RING_SELECTED, /* a running process became a target; a task iteration adopts it */
	/* The kinds above are of processes. Those below are never batched. */
	RING_UNTRACED_HIT, /* a process that is no target hit the site `detail` */
	RING_NO_TSC,	/* it forbids itself the time-stamp counter; `detail` if SIGSTOP has stopped
			     it */
	RING_CALLER,	/* a call needs a return site */
	RING_IDLE_SITE, /* the return site `detail` is hit often by code that made no call */
	RING_DRAIN,
};

struct ring_event {
	__u64 time_ns;
	__u32 kind, pid, tid; /* FORK and EXEC have a `tid` only if the thread is ptraced */
	/* FORK: the parent. LEADER_EXIT: whether by an exec. MAPPED, CALLER: the signal that makes
	 * a ptraced thread stop, or 0. */
	__u32 detail;
	union {
		struct file_id program; /* of an EXEC */
		__u64 has_unloaded;	/* MAPPED: some code has gone since the last one */
		struct return_key caller;
	};
};

_Static_assert(sizeof(struct row_key) == 24, "no padding in a hashed key");
_Static_assert(sizeof(struct selector) == 128, "no padding in a hashed key");
_Static_assert(sizeof(struct row) <= 8000, "a row fits an 8 KiB allocation");
