/* Learns of threads that may not read the time-stamp counter. See bpf/markers/tsc.h. */
#pragma once

#include "kernel/kernel.h"

/* Call it before any thread is adopted. */
int tsc_watch(struct kernel *kernel);
