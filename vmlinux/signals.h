/* The fields that tell of pending signals. A ___suffix adds fields to a type of types.h. */
#pragma once

#include "vmlinux/types.h"

#define JOBCTL_TRAP_MASK (3 << 19)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct sigpending {
	sigset_t signal;
};

struct task_struct___signals {
	unsigned long jobctl;
	struct sigpending pending;
};

struct signal_struct___signals {
	struct sigpending shared_pending;
};

#pragma clang attribute pop
