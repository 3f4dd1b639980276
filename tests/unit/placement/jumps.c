/* Calls that leave the stack by tail jumps, and regions that are parts of a function. */
#include "lib/regionstat.h"

#include <stdlib.h>

#define WHOLE static __attribute__((noipa))
#define INLINED static inline __attribute__((always_inline))

typedef int command(int);
int library_function(int value);

static volatile int sink;
static command *volatile chosen;

/* Each is a function of its own that returns. */
#define LEAF(name)                                                                                 \
	WHOLE int name(int value)                                                                  \
	{                                                                                          \
		return sink + value;                                                               \
	}
#define JUMPS(name, to)                                                                            \
	WHOLE int name(int value)                                                                  \
	{                                                                                          \
		return to(value + sink);                                                           \
	}
#define CALLS(name, to)                                                                            \
	WHOLE int name(int value)                                                                  \
	{                                                                                          \
		return to(value) + sink;                                                           \
	}

/* clang-format off */
LEAF(worker) JUMPS(middle, worker) JUMPS(sole, middle)
LEAF(common) JUMPS(left, common) JUMPS(right, common) JUMPS(only_called, common)
LEAF(pointed_to) JUMPS(wrapper, pointed_to)
LEAF(back) JUMPS(front, back)
JUMPS(imports, library_function) JUMPS(passes_on, chosen)
CALLS(calls_sole, sole) CALLS(calls_left, left) CALLS(calls_worker, worker)
CALLS(calls_imports, imports) CALLS(calls_passes_on, passes_on) CALLS(calls_pointer, chosen)
CALLS(calls_library, library_function)

#define FOUR(each, name) each(name##0) each(name##1) each(name##2) each(name##3)
#define CROWD(each) FOUR(each, a) FOUR(each, b) FOUR(each, c) FOUR(each, d) FOUR(each, e)
#define JUMPS_TO_POPULAR(name) JUMPS(name, popular)
#define LISTED(name) name,
LEAF(popular) CROWD(JUMPS_TO_POPULAR)
LEAF(open) LEAF(close) LEAF(open_maybe) LEAF(close_maybe) LEAF(open_here) LEAF(close_there)
CALLS(closes, close_there)
	/* clang-format on */

	WHOLE int forks(int value)
{
	return sink ? middle(value) : worker(value + 1);
}

CALLS(calls_forks, forks)

WHOLE int may_pass_on(int value)
{
	return sink ? chosen(value) : 0;
}

WHOLE int has_cold_part(int value)
{
	if (value == 1) {
		sink = worker(value);
		abort();
	}
	return sink;
}

INLINED int inner(int value)
{
	return worker(value) + sink;
}

INLINED int outer(int value)
{
	sink = inner(value);
	return common(value) + sink;
}

CALLS(inlines, outer)

/* In each of these, only the call of `worker` is meant to be inside. */
WHOLE int paired(int value)
{
	common(value);
	open(value);
	if (sink)
		worker(value);
	close(value);
	return pointed_to(value) + sink;
}

WHOLE int marked(int value)
{
	common(value);
	REGIONSTAT_BEGIN("marked");
	worker(value);
	REGIONSTAT_END("marked");
	return pointed_to(value) + sink;
}

WHOLE int unclear(int value)
{
	if (sink)
		open_maybe(value);
	worker(value);
	close_maybe(value);
	open_here(value);
	return closes(value) + sink;
}

int main(int count, char **arguments)
{
	static command *const commands[] = {sole,
					    left,
					    right,
					    pointed_to,
					    wrapper,
					    imports,
					    passes_on,
					    may_pass_on,
					    calls_sole,
					    calls_left,
					    calls_worker,
					    calls_imports,
					    calls_passes_on,
					    calls_pointer,
					    calls_library,
					    calls_forks,
					    has_cold_part,
					    inlines,
					    paired,
					    marked,
					    unclear,
					    front,
					    back,
					    CROWD(LISTED)};

	(void)arguments;
	chosen = commands[count];
	return only_called(count) + sink;
}
