/* Whether a seccomp filter sees the system call that a uretprobe makes on x86-64. */
#pragma once

/* True too if a filter on this process makes it impossible to tell. */
bool seccomp_filters_uretprobes(void);
