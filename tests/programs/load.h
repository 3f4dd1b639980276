/*
 * Helpers for loads that are too hot to probe in full. Each prints its answer as a line of JSON:
 *
 *	{"regions": {NAME: FIGURES, ...}, "process": FIGURES, ...}
 *
 * FIGURES has `calls`, `cpu-time`, `off-cpu-time` and `minor-faults`, with times in ns. CPU time is
 * what the calls would take with no probes: it is timed on a twin, a copy that nothing probes.
 */
#pragma once

#include "truth.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Alignment gives a function and its twin the same speed. */
#define LOAD __attribute__((noipa, aligned(64)))

struct figures {
	double calls, cpu_ns, off_cpu_ns, faults;
};

/* `x` passes through every call, so that the CPU cannot overlap them. */
typedef uint64_t load_function(uint64_t x, long rounds);

static inline __attribute__((always_inline)) uint64_t spin(uint64_t x, long rounds)
{
	__asm__ volatile("nop"); /* the kernel emulates it */
	for (long i = 0; i < rounds; i++) {
		x *= x;
		__asm__ volatile("" : "+r"(x));
	}
	return x;
}

/* Defines NAME and twin_NAME, which return an expression of `x` and `rounds`. */
#define WITH_TWIN(name, expression)                                                                \
	LOAD uint64_t name(uint64_t x, long rounds)                                                \
	{                                                                                          \
		return expression;                                                                 \
	}                                                                                          \
	LOAD uint64_t twin_##name(uint64_t x, long rounds)                                         \
	{                                                                                          \
		return expression;                                                                 \
	}

static inline double rounds_per_ns(void)
{
	enum {
		ROUNDS = 100000
	};
	long least = INT32_MAX;

	for (int i = 0; i < 20; i++) {
		long began = now_ns(CLOCK_MONOTONIC), took;

		spin(began, ROUNDS);
		took = now_ns(CLOCK_MONOTONIC) - began;
		least = took < least ? took : least;
	}
	return (double)ROUNDS / (double)least;
}

struct stopwatch {
	long cpu_ns, wall_ns;
};

/* Reading the CPU clock invites preemption, so the wall clock is read within it. */
static inline struct stopwatch stopwatch_start(void)
{
	long cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);

	return (struct stopwatch){cpu_ns, now_ns(CLOCK_MONOTONIC)};
}

static inline struct figures stopwatch_read(struct stopwatch began)
{
	long wall_ns = now_ns(CLOCK_MONOTONIC) - began.wall_ns;
	long cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - began.cpu_ns;

	return (struct figures){.cpu_ns = (double)(cpu_ns < wall_ns ? cpu_ns : wall_ns),
				.off_cpu_ns = (double)(cpu_ns < wall_ns ? wall_ns - cpu_ns : 0)};
}

/* With whatever probes add. That is nothing much beside one long call. */
static inline struct figures time_calls(load_function *function, long rounds, long calls)
{
	struct stopwatch began = stopwatch_start();
	struct figures took;
	uint64_t x = 3;

	for (long i = 0; i < calls; i++)
		x = function(x, rounds);
	took = stopwatch_read(began);
	took.calls = (double)calls;
	return took;
}

/* The twin gets a quarter as many calls. */
static inline struct figures time_by_twin(load_function *function, load_function *twin, long rounds,
					  long calls)
{
	struct figures took = time_calls(function, rounds, calls);
	struct figures unprobed = time_calls(twin, rounds, calls / 4 + 1);

	took.cpu_ns = unprobed.cpu_ns * took.calls / unprobed.calls;
	return took;
}

#define TIME_BY_TWIN(name, rounds, calls) time_by_twin(name, twin_##name, rounds, calls)

static inline void figures_add(struct figures *sum, struct figures added)
{
	sum->calls += added.calls;
	sum->cpu_ns += added.cpu_ns;
	sum->off_cpu_ns += added.off_cpu_ns;
	sum->faults += added.faults;
}

/* Repeats a step for some time, and gives all that this thread used meanwhile. */
static inline struct figures repeat_for(double seconds, void (*step)(void))
{
	struct stopwatch began = stopwatch_start();
	long faults = minor_faults();
	struct figures used;

	while ((double)(now_ns(CLOCK_MONOTONIC) - began.wall_ns) < seconds * 1e9)
		step();
	used = stopwatch_read(began);
	used.faults = (double)(minor_faults() - faults);
	return used;
}

static inline void print_figures(const char *before, const char *name, struct figures figures)
{
	printf("%s\"%s\": {\"calls\": %.0f, \"cpu-time\": %.0f, \"off-cpu-time\": %.0f, "
	       "\"minor-faults\": %.0f}",
	       before, name, figures.calls, figures.cpu_ns, figures.off_cpu_ns, figures.faults);
}
