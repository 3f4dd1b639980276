/* Tells the end of a process from the end of one of its threads. */
#pragma once

#include <sys/types.h>

/* For a thread that ptrace has stopped at its exit: its process if that ends with it; else 0. */
pid_t exiting_process(pid_t tid);
