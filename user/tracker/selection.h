/* A request's targets -> the selectors that the BPF programs match tasks against. */
#pragma once

#include "kernel/kernel.h"
#include "request/request.h"

/* A restart of its service makes a cgroup anew, with another ID. */
struct named_cgroup {
	const char *path;
	uint64_t id; /* the last that it had; 0 if it has not been there */
};

struct selection {
	ARRAY(struct named_cgroup) cgroups;
	ARRAY(struct selector) selectors;
	uint32_t kinds;	    /* a bit for each enum selector_kind */
	ARRAY(int) pid_fds; /* of the PIDs that were named and are still running */
};

/* Fails on a PID or container that is not there; and on such a cgroup, unless it is a service. */
int selection_make(const struct request *request, struct selection *selection, struct error *error);
void selection_free(struct selection *selection);

/* Selects the cgroups that have been made since the last time, and returns their number. */
int selection_renew_cgroups(struct selection *selection, struct kernel *kernel);

/* Whether every process that can run a file is a target. In a container, -a is not the host. */
bool selection_is_everything(const struct selection *selection);

static inline bool selection_has_only_pids(const struct selection *selection)
{
	return selection->kinds == 1U << SELECT_PID;
}

/* Readable when one of the PIDs that were named has ended; -1 if none is left. */
static inline int selection_end_fd(const struct selection *selection)
{
	return selection->pid_fds.count ? selection->pid_fds.items[selection->pid_fds.count - 1]
					: -1;
}

/* Whether only PIDs were named, and all of them have ended. */
bool selection_has_ended(struct selection *selection);
