/*
 * Light markers read the time-stamp counter, which PR_SET_TSC and strict seccomp make fatal. A
 * thread that asks for either is stopped until the tool has made the markers trap instead.
 */
#pragma once

#include "bpf/process/stray_traps.h"

#define TSC_PATIENCE_NS 100000000ULL

enum {
	SIGSTOP = 19,
	/* Only x86-64 loads this program. */
	CALL_PRCTL = 157,
	CALL_SECCOMP = 317,
	PR_SET_SECCOMP = 22,
	PR_SET_TSC = 26,
	PR_TSC_SIGSEGV = 2,
	SECCOMP_MODE_STRICT = 1,
	SECCOMP_SET_MODE_STRICT = 0
};

static __always_inline bool forbids_tsc(__u64 call, __u32 first, __u32 second)
{
	if (call == CALL_SECCOMP)
		return first == SECCOMP_SET_MODE_STRICT;
	return (first == PR_SET_TSC && second == PR_TSC_SIGSEGV) ||
	       (first == PR_SET_SECCOMP && second == SECCOMP_MODE_STRICT);
}

/* An untraced process has the markers switched on too, if its program is probed system-wide. */
static __always_inline bool may_log(struct task_struct *task)
{
	struct file_id program = program_of(task);

	return !control.markers_trap &&
	       (thread_of(task) || bpf_map_lookup_elem(&probed_files, &program));
}

SEC("tp_btf/sys_enter")
int on_system_call(const __u64 *arguments)
{
	const struct pt_regs *registers;
	__u64 call = arguments[1];
	struct task_struct *task;
	__u32 pid, tid;
	bool forbids;

	if (call != CALL_PRCTL && call != CALL_SECCOMP)
		return 0;
	task = bpf_get_current_task_btf();
	registers = (void *)bpf_task_pt_regs(task);
	forbids =
		forbids_tsc(call, first_call_argument(registers), second_call_argument(registers));
	/* The kernel's flag has no fixed number, so the tool sets and clears its own to show it. */
	if ((__u32)task->tgid == control.tool_tgid) {
		if (call == CALL_PRCTL && (__u32)first_call_argument(registers) == PR_SET_TSC)
			control.no_tsc_flag &=
				forbids ? ~thread_flags_of(task) : thread_flags_of(task);
		return 0;
	}
	pid = visible_id(BPF_CORE_READ(task, group_leader));
	tid = visible_id(task);
	if (!forbids || !tid || !may_log(task))
		return 0;
	begin_wait(tid);
	notify(RING_NO_TSC, pid, tid, false);
	/* Unlike the tool's ptrace stop, this one can be seen by the process's parent. */
	if (!await_tool(tid, TSC_PATIENCE_NS)) {
		bpf_send_signal_thread(SIGSTOP);
		notify(RING_NO_TSC, pid, tid, true);
	}
	return 0;
}
