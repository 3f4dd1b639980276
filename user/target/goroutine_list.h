/* Finds Go's list of all goroutines in a running process, stripped or not. */
#pragma once

#include "bpf/go_runtime.h"
#include "symbols/elf_file.h"

#include <sys/types.h>

/*
 * Sets the poll's `list` and `has_late_status`. `variables` is the program's .bss, at the process's
 * addresses. -ENOENT if the runtime has not started yet, or keeps its goroutines in an unknown way.
 */
int goroutine_list_find(pid_t pid, struct code_range variables, struct goroutine_poll *poll);
