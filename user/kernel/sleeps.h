/* When the threads that the tool traces went to sleep. */
#pragma once

#include "bpf/traced_sleep.h"
#include "kernel/kernel.h"

/* Starts to record, until the kernel is closed. */
int sleeps_watch(struct kernel *kernel);

/* Takes the sleep that the thread's stop has ended; a zeroed one if there is none. */
struct traced_sleep sleeps_take(struct kernel *kernel, pid_t tid);
