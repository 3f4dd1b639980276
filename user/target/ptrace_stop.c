#include "target/ptrace_stop.h"

#include "base/cleanup.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

int ptrace_stop_seize(pid_t tid, bool stops_at_exit)
{
	long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
		       PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD |
		       (stops_at_exit ? PTRACE_O_TRACEEXIT : 0);

	return ptrace(PTRACE_SEIZE, tid, nullptr, options) ? -errno : 0;
}

int ptrace_stop_seize_process(pid_t pid, bool stops_at_exit)
{
	AUTO_CLOSEDIR DIR *tasks = nullptr;
	int status = ptrace_stop_seize(pid, stops_at_exit);
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = status ? nullptr : opendir(path);
	for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(entry->d_name, nullptr, 10);

		if (tid > 0 && tid != pid)
			ptrace_stop_seize(tid, stops_at_exit);
	}
	return status;
}

void ptrace_stop_kill(pid_t pid)
{
	int status;

	kill(pid, SIGKILL);
	/* Its traced threads must be reaped before it can be. */
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
		if (status >> 16 == PTRACE_EVENT_EXIT)
			ptrace(PTRACE_DETACH, tid, nullptr, nullptr);
		else if (tid == pid && !WIFSTOPPED(status))
			return;
	}
}

bool ptrace_stop_next_event(struct child_event *event)
{
	int status, stop_signal, stop_event;
	pid_t tid = waitpid(-1, &status, __WALL | WUNTRACED | WNOHANG);
	unsigned long message;

	if (tid <= 0)
		return false;
	*event = (struct child_event){.change = CHILD_ENDED, .tid = tid, .wait_status = status};
	if (!WIFSTOPPED(status))
		return true;
	stop_signal = WSTOPSIG(status);
	stop_event = status >> 16;
	if (stop_event == PTRACE_EVENT_STOP) {
		event->change = stop_signal == SIGTRAP ? CHILD_BORN : CHILD_SUSPENDED;
	} else if (stop_signal == (SIGTRAP | 0x80)) {
		event->change = CHILD_IN_CALL;
	} else if (stop_event) {
		event->change = stop_event == PTRACE_EVENT_EXIT ? CHILD_EXITING : CHILD_PAUSED;
	} else if (ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &message)) {
		event->change = CHILD_STOPPED;
	} else {
		event->change = CHILD_SIGNALLED;
		event->signal = stop_signal;
	}
	return true;
}

bool ptrace_stop_signal_is_from_kernel(const struct child_event *event)
{
	siginfo_t signal;

	return ptrace(PTRACE_GETSIGINFO, event->tid, nullptr, &signal) == 0 &&
	       signal.si_code == SI_KERNEL;
}

void ptrace_stop_resume(const struct child_event *event, enum resumption how)
{
	if (how == RESUME_RELEASED)
		ptrace(PTRACE_DETACH, event->tid, nullptr, (long)event->signal);
	else if (event->change == CHILD_SUSPENDED)
		ptrace(PTRACE_LISTEN, event->tid, nullptr, nullptr);
	else
		ptrace(how == RESUME_TO_CALL ? PTRACE_SYSCALL : PTRACE_CONT, event->tid, nullptr,
		       (long)event->signal);
}

enum interruption ptrace_stop_interrupt(pid_t tid)
{
	bool was_untraced = ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) == 0;

	if (ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr))
		return NOT_INTERRUPTED;
	return was_untraced ? INTERRUPTED_UNTRACED : INTERRUPTED_TRACED;
}

void ptrace_stop_release(pid_t tid, bool reaps)
{
	waitid(P_PID, tid, &(siginfo_t){}, WSTOPPED | WEXITED | WNOWAIT | __WALL);
	if (ptrace(PTRACE_DETACH, tid, nullptr, nullptr) && reaps)
		waitpid(tid, nullptr, WNOHANG | __WALL);
}
