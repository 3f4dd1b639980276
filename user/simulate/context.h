/* callgrind's names for the code that ran. */
#pragma once

#include <stddef.h>

/*
 * A context is a function's symbol, then "'2" if it is inside another call of itself, then
 * "'SYMBOL" for each caller that callgrind was asked to tell apart, from the innermost.
 */
struct context {
	const char *symbol;
	size_t length;
};

struct context context_begin(const char *text);
bool context_is_recursive(struct context context);

/* Past the last caller, it has no symbol. */
struct context context_caller(struct context context);

/* How many callers it names. */
size_t context_depth(struct context context);
