/* Why a thread has blocked. */
#pragma once

#include "bpf/base/state.h"
#include "vmlinux/system_calls.h"

/* What a thread that blocks in this call waits for. `first` and `second` are its arguments. */
GLOBAL cause_of_call(int call, __u32 first, __u32 second)
{
	switch (call) {
	case CALL_FUTEX:
	case CALL_FUTEX_WAITV:
	case CALL_FUTEX_WAIT:
	case CALL_FLOCK:
	case CALL_FCNTL:
	case CALL_SEMOP:
	case CALL_SEMTIMEDOP:
		return WAIT_LOCK;
	case CALL_NANOSLEEP:
	case CALL_CLOCK_NANOSLEEP:
	case CALL_PAUSE:
		return WAIT_SLEEP;
	case CALL_FSYNC:
	case CALL_FDATASYNC:
	case CALL_SYNC:
	case CALL_SYNCFS:
	case CALL_SYNC_FILE_RANGE:
	case CALL_MSYNC:
	case CALL_FALLOCATE:
	case CALL_FTRUNCATE:
	case CALL_PREAD64:
	case CALL_PWRITE64:
	case CALL_PREADV:
	case CALL_PWRITEV:
	case CALL_IO_GETEVENTS:
	case CALL_IO_PGETEVENTS:
		return WAIT_DISK;
	case CALL_EPOLL_WAIT:
	case CALL_EPOLL_PWAIT:
	case CALL_EPOLL_PWAIT2:
	case CALL_IO_URING_ENTER:
	case CALL_ACCEPT:
	case CALL_ACCEPT4:
	case CALL_CONNECT:
	case CALL_RECVFROM:
	case CALL_RECVMSG:
	case CALL_RECVMMSG:
	case CALL_SENDTO:
	case CALL_SENDMSG:
	case CALL_SENDMMSG:
	case CALL_MSGRCV:
	case CALL_MSGSND:
	case CALL_MQ_TIMEDRECEIVE:
	case CALL_MQ_TIMEDSEND:
	case CALL_READ:
	case CALL_READV:
	case CALL_PREADV2:
	case CALL_WRITE:
	case CALL_WRITEV:
	case CALL_PWRITEV2:
	case CALL_SENDFILE:
	case CALL_SPLICE:
	case CALL_TEE:
	case CALL_VMSPLICE:
		return WAIT_POLL;
	/* With no descriptors, these are sleeps. */
	case CALL_POLL:
	case CALL_PPOLL:
		return second ? WAIT_POLL : WAIT_SLEEP;
	case CALL_SELECT:
	case CALL_PSELECT6:
		return first ? WAIT_POLL : WAIT_SLEEP;
	default:
		return WAIT_OTHER;
	}
}

static __always_inline enum wait_cause cause_of_block(struct task_struct *task,
						      struct thread *thread, unsigned state)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	int call = system_call_of(registers);
	enum wait_cause cause;

	if (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
		return WAIT_DISK;
	/* A call that a stop has interrupted goes on under this number. */
	if (call == CALL_RESTART_SYSCALL && (state & TASK_INTERRUPTIBLE))
		return thread->interruptible_cause;
	cause = cause_of_call(call, first_call_argument(registers),
			      second_call_argument(registers));
	if (state & TASK_INTERRUPTIBLE) {
		thread->interruptible_cause = cause;
		return cause;
	}
	/* Locks, polls and sleeps can be interrupted, so this wait is for something on the way. */
	return cause == WAIT_DISK && (state & TASK_UNINTERRUPTIBLE) ? WAIT_DISK : WAIT_OTHER;
}
