/*
 * Functions that the verifier checks apart from their callers. The compiler would see through such
 * a call and drop a test that it can prove, which the verifier then cannot. These macros keep the
 * compiler from knowing more than the verifier.
 */
#pragma once

#include "bpf/shared.h"

#include <bpf/bpf_helpers.h>

/*
 * A function that the verifier checks once, not at each call, which keeps loading fast. It is weak,
 * so that its callers assume nothing about its result or its use of arguments. Its pointers count
 * as possibly NULL, so it must test them, one at a time: clang would merge two tests into a bitwise
 * OR, which the verifier rejects. Linux 6.1 does not take what they point to as a map's key or
 * value.
 */
#define GLOBAL_OF(type) __weak __noinline type
#define GLOBAL GLOBAL_OF(int)
#define REQUIRE(pointer)                                                                           \
	do {                                                                                       \
		if (!(pointer))                                                                    \
			return 0;                                                                  \
		asm volatile("");                                                                  \
	} while (0)

/* The verifier must see that a callback returns 0 or 1. */
static __always_inline long zero_or_one(long result)
{
	result = result != 0;
	asm volatile("%0 &= 1" : "+r"(result));
	return result;
}

/* Defines a body for LOOP, with its two parameters. A result other than 0 ends the loop. */
#define LOOP_BODY(name, ...)                                                                       \
	static __always_inline long name(__VA_ARGS__);                                             \
	static long name##_callback(__u64 index, void *context)                                    \
	{                                                                                          \
		return zero_or_one(name(index, context));                                          \
	}                                                                                          \
	static __always_inline long name(__VA_ARGS__)
#define LOOP(limit, body, context) bpf_loop(limit, body##_callback, context, 0)

/* The same for MAP_LOOP. The parameters are the map, a key, its value and the context. */
#define MAP_LOOP_BODY(name, ...)                                                                   \
	static __always_inline long name(__VA_ARGS__);                                             \
	static long name##_callback(void *map, void *key, void *value, void *context)              \
	{                                                                                          \
		return zero_or_one(name(map, key, value, context));                                \
	}                                                                                          \
	static __always_inline long name(__VA_ARGS__)
#define MAP_LOOP(map, body, context) bpf_for_each_map_elem(map, body##_callback, context, 0)
