/*
 * Before Linux 6.16 a thread's memory is gone at the exit tracepoint, and with it the proof that
 * its last call was abandoned. A kprobe comes early enough, where the kernel has kprobes.
 */
#pragma once

#include "kernel/kernel.h"

/* Best effort. The probe stays until the kernel is closed. */
void early_exit_attach(struct kernel *kernel);
