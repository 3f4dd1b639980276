/* Breakpoints that are hit outside the probed files. The thread waits until it gets an answer. */
#pragma once

#include "bpf/stray_shared.h"
#include "kernel/kernel.h"

struct stray_traps;
typedef void stray_trap_handler(void *context, const struct stray_trap *trap);

/* `handle` runs in other threads, one call at a time, and must not wait for the kernel's RCU. */
int stray_traps_open(struct kernel *kernel, stray_trap_handler *handle, void *context,
		     struct stray_traps **opened);
void stray_traps_close(struct stray_traps *traps);

/* A breakpoint in a probed file is no stray one. */
int stray_traps_add_file(struct kernel *kernel, struct file_id file);

/* Ends the wait of bpf/process/waiting.h. False if the thread has given up. */
bool kernel_answer(struct kernel *kernel, pid_t tid);
