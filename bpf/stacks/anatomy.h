/*
 * The anatomy of a fault. The kernel does not say what it did to serve one, so that is inferred
 * from the access, the mapping, and which of the process's page counts moved meanwhile.
 */
#pragma once

#include "bpf/stacks/record.h"

enum presence {
	PRESENCE_UNKNOWN,
	PAGE_ABSENT,
	PAGE_PRESENT
};

/* The fault that a thread is in. */
struct fault {
	__u64 address, began_ns, numa_faults;
	__u64 page; /* the address of the struct page that it has allocated */
	struct cached_counts {
		int of[NR_MM_COUNTERS];
	} cached;
	__u8 moved; /* a bit for each of the page counts */
	__u8 access, presence;
	__u8 order; /* of that allocation */
};

MAP(faults, BPF_MAP_TYPE_TASK_STORAGE, int, struct fault, 0, BPF_F_NO_PREALLOC);

static __always_inline __u64 numa_faults_of(const struct task_struct___memory *task)
{
	if (!bpf_core_field_exists(task->numa_faults_locality))
		return 0;
	return task->numa_faults_locality[0] + task->numa_faults_locality[1];
}

static __always_inline int begin_fault(__u64 address, enum access access, enum presence presence)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct task_struct___memory *counts = (void *)task;
	struct fault *fault = bpf_task_storage_get(&faults, task, 0, 0);

	if (!fault && thread_of(task))
		fault = bpf_task_storage_get(&faults, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	REQUIRE(fault);
	*fault = (struct fault){.address = address,
				.numa_faults = numa_faults_of(counts),
				.access = access,
				.presence = presence};
	/* Past the threshold, this fault will begin by handing the thread's counts over. */
	if (bpf_core_field_exists(counts->rss_stat) &&
	    counts->rss_stat.events <= TASK_RSS_EVENTS_THRESH)
		bpf_core_read(&fault->cached, sizeof(fault->cached), &counts->rss_stat.count);
	if (!profile_settings.tracks_growth)
		fault->began_ns = bpf_ktime_get_ns();
	return 0;
}

#if defined(__TARGET_ARCH_x86)

static __always_inline int begin_x86_fault(__u64 address, __u64 error_code)
{
	enum {
		PROTECTION = 1,
		WRITE = 2,
		INSTRUCTION = 16
	};

	return begin_fault(address,
			   error_code & INSTRUCTION ? ACCESS_EXECUTE
			   : error_code & WRITE	    ? ACCESS_WRITE
						    : ACCESS_READ,
			   error_code & PROTECTION ? PAGE_PRESENT : PAGE_ABSENT);
}

SEC("tp_btf/page_fault_user")
int on_user_trap(const __u64 *arguments)
{
	return begin_x86_fault(arguments[0], arguments[2]);
}

SEC("tp_btf/page_fault_kernel")
int on_kernel_trap(const __u64 *arguments)
{
	return begin_x86_fault(arguments[0], arguments[2]);
}

#else

/* arm64 keeps the fault's syndrome from BPF, so the instruction has to tell. */
static __always_inline enum access access_of(__u32 code)
{
	bool loads = code >> 22 & 1;

	if ((code & 0xffffffe0) == 0xd50b7420) /* dc zva */
		return ACCESS_WRITE;
	if ((code & 0x0a000000) != 0x08000000 || (code & 0x3b200c00) == 0x19000400)
		return ACCESS_OTHER;	       /* no load or store, or a whole memcpy */
	if ((code & 0x3b200c00) == 0x38200000) /* atomics, but for ldapr */
		return (code & 0xfc00) == 0xc000 ? ACCESS_READ : ACCESS_WRITE;
	if ((code & 0x3fa00000) == 0x08a00000) /* cas */
		return ACCESS_WRITE;
	if ((code & 0x3b000000) == 0x18000000) /* a literal */
		return ACCESS_READ;
	if ((code & 0x3c000000) == 0x38000000) /* with sign extension, too */
		loads = code >> 22 & 3;
	return loads ? ACCESS_READ : ACCESS_WRITE;
}

SEC("perf_event")
int on_trap_event(struct bpf_perf_event_data *event)
{
	__u64 address = event->addr, pc = event->regs.ip;
	__u32 code = 0;

	REQUIRE(thread_of(bpf_get_current_task_btf()));
	if (address == pc)
		return begin_fault(address, ACCESS_EXECUTE, PRESENCE_UNKNOWN);
	if (IN_USER_MODE(&event->regs))
		bpf_probe_read_user(&code, sizeof(code), (void *)pc);
	else
		bpf_probe_read_kernel(&code, sizeof(code), (void *)pc);
	return begin_fault(address, access_of(code), PRESENCE_UNKNOWN);
}

#endif

SEC("tp_btf/rss_stat")
int on_page_count(const __u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct task_struct___memory *counts = (void *)task;
	struct fault *fault = bpf_task_storage_get(&faults, task, 0, 0);

	REQUIRE(fault);
	if (bpf_core_field_exists(counts->rss_stat) &&
	    counts->rss_stat.events > TASK_RSS_EVENTS_THRESH + 1)
		return 0;
	fault->moved |= 1 << (arguments[1] % NR_MM_COUNTERS);
	return 0;
}

static __always_inline void note_cached_counts(struct fault *fault,
					       const struct task_struct___memory *task)
{
	struct cached_counts now;

	if (!bpf_core_field_exists(task->rss_stat))
		return;
	bpf_core_read(&now, sizeof(now), &task->rss_stat.count);
	for (int i = 0; i < NR_MM_COUNTERS; i++)
		fault->moved |= (now.of[i] != fault->cached.of[i]) << i;
}

/* Without swap, x86-64's error code tells as much as the hook on page counts, and for less. */
static __always_inline __u8 presume_moved(const struct fault *fault, const struct area *area)
{
	if (fault->presence != PAGE_ABSENT)
		return 0;
	if (fault->access == ACCESS_WRITE && !area->is_shared)
		return 1 << MM_ANONPAGES;
	return area->memory == MEMORY_FILE ? 1 << MM_FILEPAGES : 0;
}

static __always_inline enum cause cause_of(const struct fault *fault, const struct area *area,
					   bool is_major)
{
	bool writes = fault->access == ACCESS_WRITE, is_own = fault->moved >> MM_ANONPAGES & 1;
	bool is_file = area->memory == MEMORY_FILE;

	if (area->memory == MEMORY_OTHER)
		return CAUSE_OTHER;
	/* A major fault may reclaim memory, which moves any count. */
	if (is_major)
		return is_file && !(is_own && fault->moved >> MM_SWAPENTS & 1) ? CAUSE_FILE_READ
									       : CAUSE_SWAP;
	if (fault->moved >> MM_SWAPENTS & 1)
		return CAUSE_SWAP;
	/* Another process may or may not have touched shared memory first. */
	if (area->memory == MEMORY_SHARED)
		return CAUSE_OTHER;
	if (is_file && is_own)
		return CAUSE_COPY;
	if (is_file && fault->moved)
		return CAUSE_FILE_CACHED;
	if (is_own)
		return CAUSE_FIRST_TOUCH;
	if (writes && !area->is_shared && fault->presence != PAGE_ABSENT)
		return CAUSE_COPY;
	/* A read of untouched memory maps the page of zeros, which is in no count. */
	return !is_file && !writes && fault->presence == PAGE_ABSENT ? CAUSE_FIRST_TOUCH
								     : CAUSE_OTHER;
}

/* A thread's stack has its thread descriptor on top, where the kernel clears the ID at exit. */
static __always_inline bool is_own_stack(const struct area *area,
					 const struct task_struct___memory *task)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs((void *)task);

	return area->memory == MEMORY_ANONYMOUS && area_holds(area, registers->sp) &&
	       (__u64)BPF_CORE_READ(task, clear_child_tid) - registers->sp <
		       area->end - registers->sp;
}

/* Fills in the key, and returns the time that the fault took. */
GLOBAL_OF(__u64) dissect_fault(struct recording *recording, __u64 address, bool is_major)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct fault *fault = bpf_task_storage_get(&faults, task, 0, 0);
	const struct area *area;
	struct tally_key *key;
	bool is_mapped;

	REQUIRE(recording);
	key = &recording->walk.key;
	area = &recording->walk.areas.found;
	key->cause = CAUSE_OTHER;
	key->access = ACCESS_OTHER;
	key->memory = MEMORY_OTHER;
	is_mapped = find_area(&recording->walk.areas, address);
	if (is_mapped) {
		key->memory = is_own_stack(area, (void *)task) ? MEMORY_STACK : area->memory;
		key->memory_file = area->memory == MEMORY_FILE ? area->file : 0;
	}
	/* It may have begun before the hooks were in. */
	if (!fault || (fault->address ^ address) >= PAGE_SIZE_LEAST)
		return 0;
	key->access = fault->access;
	if (profile_settings.watches_page_counts)
		note_cached_counts(fault, (void *)task);
	else
		fault->moved = presume_moved(fault, area);
	if (is_mapped && fault->numa_faults == numa_faults_of((void *)task))
		key->cause = cause_of(fault, area, is_major);
	return recording->began_ns - fault->began_ns;
}
