/* What signals mean for the run, and for its command. */
#include "engine/run.h"

#include "base/clock.h"

#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* How long a command gets to end by itself, after a signal that was passed on to it. */
static constexpr uint64_t GRACE_NS = NS_PER_S;

int signals_take_over(struct inheritance *inheritance)
{
	static const int HANDLED[] = {SIGINT,  SIGTERM, SIGHUP,	 SIGQUIT, SIGUSR1, SIGUSR2,
				      SIGTSTP, SIGTTIN, SIGTTOU, SIGCHLD, SIGURG};
	struct rlimit files;
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	for (size_t i = 0; i < LENGTH(HANDLED); i++) {
		struct sigaction action;

		/* As under nohup. A script's background job ignores SIGINT, yet is stopped by it.
		 */
		if (HANDLED[i] != SIGHUP || sigaction(SIGHUP, nullptr, &action) ||
		    action.sa_handler != SIG_IGN)
			sigaddset(&signals, HANDLED[i]);
	}
	fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		return -errno;
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, &inheritance->blocked);
	inheritance->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	getrlimit(RLIMIT_NOFILE, &inheritance->open_files);
	files = (struct rlimit){inheritance->open_files.rlim_max, inheritance->open_files.rlim_max};
	setrlimit(RLIMIT_NOFILE, &files);
	return fd;
}

/* A terminal signals the command too. Anyone else has reached only the tool, so it passes it on. */
static void take_signal(struct run *run, const struct signalfd_siginfo *signal)
{
	int number = (int)signal->ssi_signo;
	pid_t command = run->command.exit_status < 0 ? run->command.launch.pid : 0;
	bool forwards =
		command && signal->ssi_code != SI_KERNEL && (pid_t)signal->ssi_pid != command;

	run->wanted.check_writers |= number == SIGURG;
	if (number == SIGCHLD || number == SIGURG)
		return;
	if (forwards)
		kill(command, number);
	run->wanted.snapshot |= number == SIGUSR1;
	if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) {
		run->wanted.suspend = true;
		run->wanted.has_forwarded_suspend = forwards;
	} else if (number != SIGUSR1 && number != SIGUSR2) {
		run->is_last = true;
		if (forwards || !command)
			run->end_ns = MIN(run->end_ns,
					  command ? clock_ns(CLOCK_MONOTONIC) + GRACE_NS : 0);
	}
}

/* With a command, the tool stops only if the command does, so that a shell sees one job. */
static int suspend_if_due(struct run *run)
{
	int status;

	if (!run->wanted.suspend || (run->request->command && !run->command.is_stopped))
		return 0;
	status = run->is_measuring ? governor_suspend(run->governor) : 0;
	raise(SIGSTOP);
	if (run->wanted.has_forwarded_suspend)
		kill(run->command.launch.pid, SIGCONT);
	run->wanted.suspend = run->command.is_stopped = false;
	if (run->is_measuring)
		governor_resume(run->governor);
	return status;
}

int signals_handle(struct run *run)
{
	struct signalfd_siginfo signal;

	while (read(run->signal_fd, &signal, sizeof(signal)) > 0)
		take_signal(run, &signal);
	return stops_handle(run) ?: suspend_if_due(run);
}

bool signals_interrupt(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP) || sigismember(&pending, SIGQUIT);
}
