/* The timeouts of the system calls that a signal ends with EINTR, even if nothing handles it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct system_call {
	long number;
	uint64_t arguments[6];
};

struct call_timeout {
	uint64_t ns; /* 0 if it has none */
	long result; /* what the call returns when the time is up */
};

struct call_timeout call_timeout_of(pid_t pid, pid_t tid, const struct system_call *call);
