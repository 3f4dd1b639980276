/* The fields that tell of an exec. A ___suffix adds fields to a type of types.h. */
#pragma once

#include "vmlinux/types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct signal_struct___exec {
	struct task_struct *group_exec_task;
};

#pragma clang attribute pop
