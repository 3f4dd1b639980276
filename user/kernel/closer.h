/*
 * Closes probe links in the background. Closing takes the breakpoints out at once, and then waits
 * for tens of milliseconds until no CPU can be running the program.
 */
#pragma once

#include <stddef.h>

enum {
	CLOSER_WORKER_LIMIT = 1024
};

struct closer;

/* `in_parallel` where closes do not queue behind each other in the kernel. NULL without memory. */
struct closer *closer_new(bool in_parallel);
void closer_close(struct closer *closer, int fd);

/* As closer_close, but not before closer_free: for a link that costs the target nothing. */
void closer_close_at_end(struct closer *closer, int fd);

size_t closer_pending(struct closer *closer);
void closer_wait(struct closer *closer);

/* Without `wait`, a child process outlives the caller to close what is left. */
void closer_free(struct closer *closer, bool wait);
