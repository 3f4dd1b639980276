/* Threads are born, exec and end; so does the measurement. */
#pragma once

#include "bpf/calls/closing.h"
#include "bpf/calls/goroutines.h"
#include "bpf/process/mapped_files.h"
#include "bpf/totals/hook_costs.h"
#include "vmlinux/exec.h"

static __always_inline bool is_ended_by_exec(struct task_struct *task)
{
	const struct signal_struct___exec *signal = (void *)BPF_CORE_READ(task, signal);

	return BPF_CORE_READ(signal, group_exec_task);
}

/* An event's `tid`: that of a thread which will stop for the tool, else 0. */
static __always_inline __u32 tid_if_ptraced(struct task_struct *task, const struct thread *thread)
{
	return is_ptraced(task) ? thread->tid : 0;
}

static __always_inline bool is_leader(const struct task_struct *task)
{
	return task->pid == task->tgid;
}

/* A task is selected as its parent is, with few exceptions. Others need not pay for a search. */
static __always_inline bool may_be_selected_alone(const struct task_struct *child)
{
	return control.is_adopting || selects(SELECT_ALL) ||
	       (is_leader(child) && (control.skips_threads || selects(SELECT_CGROUP_ID) ||
				     selects(SELECT_CGROUP_NAME)));
}

/* `creator` is NULL if it was skipped itself. */
static __always_inline int skip_thread(const struct thread *creator)
{
	struct aggregate *aggregate =
		creator ? bpf_map_lookup_elem(&aggregates, &creator->aggregate) : NULL;

	if (aggregate && !aggregate->has_skipped_threads)
		aggregate->has_skipped_threads = true;
	count_drop(DROP_SKIPPED_THREAD);
	return 0;
}

static __always_inline bool was_skipped(struct task_struct *task)
{
	__u64 key = aggregate_key(BPF_CORE_READ(task, group_leader));
	const struct aggregate *aggregate = bpf_map_lookup_elem(&aggregates, &key);

	return aggregate && aggregate->has_skipped_threads;
}

SEC("tp_btf/task_newtask")
int on_new_task(const __u64 *arguments)
{
	struct task_struct *parent = bpf_get_current_task_btf(), *child = (void *)arguments[0];
	const struct thread *known = thread_of(parent);
	__u32 parent_pid = known ? known->pid : 0;
	const struct thread *thread;
	bool wanted = known;

	if ((__u32)parent->tgid == control.tool_tgid)
		wanted = control.adopt_next;
	else if (!known)
		wanted = may_be_selected_alone(child) && is_selected(child);
	if (!wanted)
		return 0;
	if (control.skips_threads && !is_leader(child))
		return skip_thread(known);
	TIME_HOOK(is_leader(child) ? HOOKS_LIFETIME : HOOKS_THREAD);
	thread = adopt(child, true);
	if (thread && settings.has_regions && is_leader(child) && thread->memory)
		notify(RING_FORK, thread->pid, tid_if_ptraced(child, thread), parent_pid);
	return 0;
}

/* Whether it has neither other threads nor children, as most do at an exec. */
static __always_inline bool is_alone(struct task_struct *task)
{
	return BPF_CORE_READ(task, signal, live.counter) == 1 &&
	       BPF_CORE_READ(task, children.next) == &task->children;
}

/* A running process may become a target. This thread counts at once; a task iteration finds its
 * others. */
static __always_inline void select_late(struct task_struct *task)
{
	struct thread *thread = adopt(task, false);

	if (thread && task == bpf_get_current_task_btf())
		counters_fold_running(thread);
	if (thread && is_alone(task)) {
		if (settings.has_regions)
			notify(RING_FORK, thread->pid, 0, 0);
		return;
	}
	control.is_adopting = true;
	notify(RING_SELECTED, visible_id(BPF_CORE_READ(task, group_leader)), 0, 0);
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(const __u64 *arguments)
{
	struct task_struct *task = (void *)arguments[2];

	if (!thread_of(task) && !(task->flags & PF_EXITING) && is_selected(task))
		select_late(task);
	return 0;
}

SEC("tp_btf/task_rename")
int on_rename(const __u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];

	if (is_leader(task) && (__u32)task->tgid != control.tool_tgid && !thread_of(task) &&
	    has_name(SELECT_COMM, (void *)arguments[1]))
		select_late(task);
	return 0;
}

/* It has paid for any system-wide probes in its program, although it may never hit them. */
static __always_inline int note_untraced_exec(struct task_struct *task)
{
	struct ring_event event = {.kind = RING_UNTRACED_EXEC};

	if (!settings.has_regions || !control.system_wide_programs)
		return 0;
	event.program = program_of(task);
	if (control.system_wide_programs & PROGRAM_BIT(event.program.inode))
		send_event(&event);
	return 0;
}

/* This and on_exit are raw, which evens out the two halves that are loaded side by side. */
SEC("raw_tp/sched_process_exec")
int on_exec(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);

	if (!thread) {
		thread = is_selected(task) ? adopt(task, false) : NULL;
		if (!thread)
			return note_untraced_exec(task);
	}
	if (thread->stopped)
		return 0;
	TIME_HOOK(HOOKS_LIFETIME);
	end_own_calls(task, thread, NO_EVIDENCE);
	if (settings.has_regions) {
		close_goroutines(thread->pid);
		thread->tid = thread->pid;
		note_memory(thread, task);
		send_event(&(struct ring_event){.kind = RING_EXEC,
						.pid = thread->pid,
						.tid = tid_if_ptraced(task, thread),
						.program = program_of(task)});
	}
	return 0;
}

/*
 * The fault hook sees a new library by the amount of code, which a library that replaces one of
 * its size leaves the same. Between the two, the loader looks for a free address.
 */
SEC("tp_btf/vm_unmapped_area")
int on_mapping(const __u64 *arguments __attribute__((unused)))
{
	struct thread *thread = thread_of(bpf_get_current_task_btf());
	const struct mm_struct *memory;

	REQUIRE(thread);
	TIME_HOOK(HOOKS_FAULT);
	memory = thread->memory;
	if (BPF_CORE_READ(memory, exec_vm) < thread->code_pages)
		thread->code_pages = 0;
	return 0;
}

/* For kernels on which on_exit comes too late to read the stack. */
SEC("kprobe")
int on_early_exit(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);

	if (thread && !thread->stopped)
		end_own_calls(task, thread, OWN_MEMORY);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);
	struct aggregate *aggregate;

	if (!thread || thread->stopped)
		return 0;
	TIME_HOOK(is_leader(task) ? HOOKS_LIFETIME : HOOKS_THREAD);
	end_own_calls(task, thread, OWN_MEMORY);
	aggregate = bpf_map_lookup_elem(&aggregates, &thread->aggregate);
	if (aggregate)
		describe_aggregate(aggregate, task);
	if (settings.has_regions && !BPF_CORE_READ(task, signal, live.counter)) {
		inspect_own_goroutines(thread->pid);
		close_goroutines(thread->pid);
		notify(RING_EXIT, thread->pid, thread->tid, 0);
	} else if (settings.has_regions && is_leader(task) &&
		   !(BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT)) {
		notify(RING_LEADER_EXIT, thread->pid, thread->tid, is_ended_by_exec(task));
	}
	if (!control.watches_switches)
		leave_aggregate(thread);
	return 0;
}

/* After a flush: whether the thread is on a CPU, if the switch hook has not seen it since its
 * return. */
static __always_inline void resync_thread(struct task_struct *task, struct thread *thread)
{
	__u64 slot = settings.layout.of_source[SOURCE_OFF_CPU];
	__u64 off_since_ns = FRESH(thread->off_since_ns);

	if (!BELOW(slot, SLOT_LIMIT) || off_since_ns > control.switch_hook_ns ||
	    thread->arrived_ns > control.switch_hook_ns)
		return;
	if (__sync_val_compare_and_swap(&thread->off_since_ns, off_since_ns,
					task->on_cpu ? 0 : bpf_ktime_get_ns()) != off_since_ns)
		return;
	thread->off_cpu_ns = thread->flushed[slot];
	thread->arrived_ns = 0;
	if (thread->off_since_ns)
		note_wait(task, thread, task->__state, thread->off_since_ns);
	thread->changes++;
}

/* Does control.iteration to every thread, or to those of one process. */
SEC("iter.s/task")
int visit_task(struct bpf_iter__task *iteration)
{
	struct task_struct *task = iteration->task;
	bool finishes = control.iteration == ITERATE_FINISH;
	struct thread *thread;

	if (control.iteration == ITERATE_IDENTIFY) {
		identify_tool();
		return 0;
	}
	if (!task) {
		if (finishes && settings.has_regions)
			close_goroutines(0);
		return 0;
	}
	thread = thread_of(task);
	if (!thread) {
		if (control.iteration == ITERATE_ADOPT && !(task->flags & PF_EXITING) &&
		    (is_selected(task) || was_skipped(task)))
			adopt(task, false);
		return 0;
	}
	if (control.iteration == ITERATE_ADOPT || thread->finished)
		return 0;
	if (finishes && settings.has_regions && is_leader(task) && !thread->stopped)
		inspect_goroutines(task, thread->pid);
	/* A full barrier, against a probe that is just starting on another CPU. */
	if (finishes)
		__sync_lock_test_and_set(&thread->stopped, true);
	if ((finishes && FRESH(thread->probing)) || !settle(task, thread, finishes, TASK_MEMORY))
		control.busy_threads++;
	else if (finishes)
		thread->finished = true;
	if (settings.budgeted && control.iteration == ITERATE_RESYNC)
		resync_thread(task, thread);
	return 0;
}
