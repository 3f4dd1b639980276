/* Intel's CET: a second stack of return addresses, which the CPU checks at each return. */
#pragma once

#include <sys/types.h>

/*
 * Whether the process has one, or this host could give one to any process. The loader turns it on
 * at a program's start, when the probes may already be in.
 */
bool shadow_stacks_are_possible(pid_t pid);
