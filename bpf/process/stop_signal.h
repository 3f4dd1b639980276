/* Makes a thread that the tool traces stop, until its probes are up to date. */
#pragma once

#include "bpf/base/state.h"

enum {
	SIGCHLD = 17,
	SIGURG = 23,
	SIGWINCH = 28
};

/* A signal that would stop a traced thread, and that does nothing if the tool has died. */
static __always_inline __u32 stop_signal_for(struct task_struct *task)
{
	__u64 open = ~task->blocked.sig[0] << 1;

	/* Go sends SIGURG to its threads, and never again if one merges with ours and is dropped.
	 */
	if (open >> SIGWINCH & 1)
		return SIGWINCH;
	if (open >> SIGURG & 1)
		return SIGURG;
	return open >> SIGCHLD & 1 ? SIGCHLD : 0;
}
