// SPDX-License-Identifier: GPL-2.0
/*
 * The programs of `regionstat profile`. This object is given the maps of regionstat.bpf.c, from
 * which it learns which threads are targets, and in which regions they are.
 */
#include "bpf/stacks/faults.h"

/* The wait that a thread last began. */
struct last_wait {
	struct tally_key key;
	__u64 weight;	  /* 0 if it is not recorded */
	__u64 off_cpu_ns; /* the thread's total before it */
};

MAP(waits, BPF_MAP_TYPE_TASK_STORAGE, int, struct last_wait, 0, BPF_F_NO_PREALLOC);
MAP(own_areas, BPF_MAP_TYPE_ARRAY, __u32, struct areas, 1, 0);

/* The time comes from the thread's own total, so the profile and `stat` agree. */
static __always_inline void end_wait(struct last_wait *wait, const struct thread *thread)
{
	__u64 slot = settings.layout.of_source[SOURCE_OFF_CPU], total_ns = thread->off_cpu_ns;
	__u64 weight = __sync_lock_test_and_set(&wait->weight, 0);

	if (thread->finished && BELOW(slot, SLOT_LIMIT))
		total_ns = thread->flushed[slot];
	if (weight && total_ns > wait->off_cpu_ns)
		add_tally(&wait->key, (total_ns - wait->off_cpu_ns) * weight, 0);
}

/* Runs after on_switch, which was attached first, and has brought the total up to date. */
SEC("tp_btf/sched_switch")
int on_leaving_cpu(const __u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool is_preempted = arguments[0] || !arguments[3];
	struct thread *thread = thread_of(task);
	struct recording *recording;
	struct last_wait *wait;

	REQUIRE(thread);
	wait = bpf_task_storage_get(&waits, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!wait) {
		ADD(profile_control.drops[PROFILE_DROP_THREAD], 1);
		return 0;
	}
	end_wait(wait, thread);
	if (thread->in_ptrace_stop || !counted_thread(task))
		return 0;
	recording = start_recording(thread, false);
	REQUIRE(recording);
	wait->key = recording->walk.key;
	wait->key.cause = is_preempted ? CAUSE_PREEMPTED : CAUSE_BLOCKED;
	if (is_preempted && wait->key.doing == DOING_KERNEL && wait->key.has_leaf)
		wait->key.doing = DOING_USER;
	wait->off_cpu_ns = thread->off_cpu_ns;
	wait->weight = recording->weight;
	store_callers(&recording->walk);
	pay(recording);
	return 0;
}

SEC("iter/task")
int end_last_wait(struct bpf_iter__task *iteration)
{
	struct task_struct *task = iteration->task;
	const struct thread *thread;
	struct last_wait *wait;

	REQUIRE(task);
	thread = thread_of(task);
	REQUIRE(thread);
	wait = bpf_task_storage_get(&waits, task, 0, 0);
	if (wait)
		end_wait(wait, thread);
	return 0;
}

/* Whether the kernel is at work on one of the tool's probes. */
static __always_inline bool is_in_probe(struct task_struct *task, const struct thread *thread,
					bool in_user_mode)
{
	const struct call_stack *stack = bpf_task_storage_get(&stacks, task, 0, 0);
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);

	if (thread->probing ||
	    (thread->trampoline && registers->ip - thread->trampoline < PAGE_SIZE_LEAST))
		return true;
	/* On x86-64 the trap leaves the instruction pointer one byte on. */
	return !in_user_mode && stack && registers->sp == stack->trap.sp &&
	       registers->ip - stack->trap.ip <= 1;
}

/* This may run in an NMI, so it creates no task storage. */
SEC("perf_event")
int on_sample(struct bpf_perf_event_data *event)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = counted_thread(task);
	bool in_user_mode = IN_USER_MODE(&event->regs);
	struct recording *recording;

	REQUIRE(thread);
	if (profile_settings.has_regions && is_in_probe(task, thread, in_user_mode))
		return 0;
	recording = start_recording(thread, in_user_mode || profile_settings.only_user_mode);
	if (recording && recording->walk.key.leaf.file != CODE_PROBE)
		count_recording(recording, thread, event->sample_period, 0);
	return 0;
}

/*
 * The tool maps a file and runs this on that address, to learn the number that the hooks give it.
 * With no file, it still learns which process the tool is.
 */
SEC("raw_tp")
int identify_file(const __u64 *arguments)
{
	const struct vm_area_struct *vma;
	struct mapped_file *listed;
	const struct file *file;
	struct areas *areas = bpf_map_lookup_elem(&own_areas, &(__u32){0});

	REQUIRE(areas);
	refresh_areas(areas, bpf_get_current_task_btf());
	profile_control.tool_program = areas->age.program;
	vma = search_tree(&areas->copy, areas->age.memory, arguments[0]);
	file = BPF_CORE_READ(vma, vm_file);
	if (!file || BPF_CORE_READ(vma, vm_start) != arguments[0])
		return 0;
	listed = list_file(file);
	REQUIRE(listed);
	listed->has_table |= arguments[1] != 0;
	return (int)listed->id;
}

char program_license[] SEC("license") = "GPL";
