/*
 * A traced thread is woken even by a signal that it ignores, and epoll_wait and the like then fail
 * with EINTR. This restarts such a call, and ends it when its first timeout would have.
 */
#pragma once

#include "base/array.h"
#include "bpf/traced_sleep.h"
#include "target/ptrace_stop.h"

#include <stdint.h>

struct restart;

struct restarts {
	ARRAY(struct restart) all;
};

/* Call it at each event, before the thread resumes. True if its system calls must now be traced. */
bool restarts_take_event(struct restarts *restarts, const struct child_event *event,
			 const struct traced_sleep *sleep);

/* Interrupts the calls whose time is up. Gives the time at which to call it again. */
uint64_t restarts_expire(struct restarts *restarts);
void restarts_free(struct restarts *restarts);
