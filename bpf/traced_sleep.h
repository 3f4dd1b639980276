/* What ptrace cannot tell of a system call that a signal has interrupted. */
#pragma once

#include <linux/types.h>

struct traced_sleep {
	__u64 began_ns; /* 0 if it is not known */
	__u64 ip, sp;
	__u64 first_argument; /* on arm64 the result has replaced it */
};
