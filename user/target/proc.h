/* Reading /proc. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

/* Open /proc/PID/NAME, and fail as open and fopen do. */
int proc_open(pid_t pid, const char *name, int flags);
FILE *proc_fopen(pid_t pid, const char *name);

/* The rest of the first line that starts with `field`, malloc'd; or NULL. Closes `file`, if any. */
char *proc_take_field(FILE *file, const char *field);
