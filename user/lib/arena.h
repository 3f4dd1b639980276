/* Memory that a signal handler may allocate, and whose use causes no page fault. */
#pragma once

#include <stddef.h>

/* A zeroed one is empty. A forked child finds all that was allocated zeroed. */
struct arena {
	struct arena_block *newest;
};

/* Zeroed. NULL without memory. */
void *arena_allocate(struct arena *arena, size_t size);
char *arena_copy(struct arena *arena, const char *text);

/* Takes the arena by value, since it may lie in its own memory. */
void arena_free(struct arena arena);
