/*
 * Stops the command with ptrace when it starts a process or loads a library, until that is probed.
 * A parent does not see these stops, and the kernel ends them if the tool dies.
 */
#pragma once

#include <sys/types.h>

enum child_change {
	CHILD_ENDED,
	CHILD_STOPPED, /* by job control, while not traced */
	/* The others are stops under ptrace, which ptrace_stop_resume ends. */
	CHILD_SUSPENDED, /* by job control */
	CHILD_BORN,	 /* or continued */
	CHILD_PAUSED,	 /* at a fork or an exec */
	CHILD_EXITING,	 /* it still has its memory */
	CHILD_SIGNALLED,
	CHILD_IN_CALL, /* at the start or the end of a system call */
};

struct child_event {
	enum child_change change;
	pid_t tid;
	int wait_status;
	int signal; /* for CHILD_SIGNALLED: what ptrace_stop_resume will deliver */
};

/* Traces a thread, and all that it starts. */
int ptrace_stop_seize(pid_t tid, bool stops_at_exit);

/* The same for every thread of a running process. */
int ptrace_stop_seize_process(pid_t pid, bool stops_at_exit);

/* Kills a child, and waits until it has gone. */
void ptrace_stop_kill(pid_t pid);

/* Takes the next change of a child or a traced thread. False if there is none. */
bool ptrace_stop_next_event(struct child_event *event);

/* Whether the signal came from the kernel, as does the one that BPF sends to ask for a stop. */
bool ptrace_stop_signal_is_from_kernel(const struct child_event *event);

enum resumption {
	RESUME_TRACED,
	RESUME_TO_CALL, /* it stops at the next start or end of a system call too */
	RESUME_RELEASED,
};

void ptrace_stop_resume(const struct child_event *event, enum resumption how);

enum interruption {
	NOT_INTERRUPTED,
	INTERRUPTED_TRACED, /* its stop will come from ptrace_stop_next_event */
	INTERRUPTED_UNTRACED,
};

/* Makes one thread stop before it next runs in user mode. */
enum interruption ptrace_stop_interrupt(pid_t tid);

/* Resumes an INTERRUPTED_UNTRACED thread. If it has exited instead and `reaps` is set, reaps it. */
void ptrace_stop_release(pid_t tid, bool reaps);
