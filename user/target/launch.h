/* Starts COMMAND as a shell would, with this process's stdin, environment and limits. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

enum {
	EXIT_NOT_EXECUTABLE = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL_BASE = 128
};

/* What the command must inherit, as it was before the tool changed it. */
struct inheritance {
	sigset_t blocked;
	bool ignores_children;
	struct rlimit open_files;
};

struct launch {
	pid_t pid;
	int go_fd, failure_fd;
};

/* Forks a child that waits. `user`, a name or a number, may be NULL. */
int launch_prepare(char *const *command, const char *user, const struct inheritance *inheritance,
		   struct launch *launch, struct error *error);

/* Lets the child exec. */
void launch_go(struct launch *launch);

/* After the child has ended: why it never became the command, as a negative errno, or 0. */
int launch_failure(const struct launch *launch);

/* A wait status as a shell reports it. */
int launch_exit_status(int wait_status);
void launch_close(struct launch *launch);
