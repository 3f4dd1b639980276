/*
 * Outside a uretprobe, the kernel answers this system call with SIGILL. So that signal shows that
 * the call exists, and that it got past every filter. A child makes it, as a filter stays for good.
 */
#include "kernel/seccomp_trial.h"

#include "base/array.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static constexpr unsigned URETPROBE_CALL = 335;

static volatile sig_atomic_t was_signalled;

static void note_signal(int)
{
	was_signalled = true;
}

static bool call_arrives(void)
{
	was_signalled = false;
	syscall(URETPROBE_CALL);
	return was_signalled;
}

static bool try_in_child(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, URETPROBE_CALL, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {LENGTH(rules), rules};
	sigset_t illegal;

	sigemptyset(&illegal);
	sigaddset(&illegal, SIGILL);
	sigprocmask(SIG_UNBLOCK, &illegal, nullptr);
	sigaction(SIGILL, &(struct sigaction){.sa_handler = note_signal}, nullptr);
	if (!call_arrives())
		return prctl(PR_GET_SECCOMP) > 0;
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || !call_arrives();
}

bool seccomp_filters_uretprobes(void)
{
	/* As fork, but the child's end sends no SIGCHLD. */
	pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
	int status = -1;

	if (!child)
		_exit(try_in_child());
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL));
	return status != 0;
}
