/* Times are nanoseconds in 64 bits. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* How long it is until a moment of CLOCK_MONOTONIC; zero if that has passed. */
static inline struct timespec clock_until(uint64_t moment_ns)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC),
		 ns = moment_ns > now_ns ? moment_ns - now_ns : 0;

	return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
}
