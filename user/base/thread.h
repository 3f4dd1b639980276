#pragma once

#include <pthread.h>
#include <stdint.h>

/* For a thread that works briefly and must be on time, even where every CPU is busy. */
void thread_wake_promptly(void);

/*
 * For while hot probes are attached. Any other thread may lose a busy CPU for several ticks, even
 * at the highest priority. A real-time one does not look for an idle CPU when it wakes, so it is
 * not that for long. Without the right to, this does nothing.
 */
void thread_set_real_time(bool is_real_time);

/* Of a thread that has not been joined. */
uint64_t thread_cpu_ns(pthread_t thread);

/* With a small stack, since the default one takes much of a low ulimit -v. */
static inline int thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *),
			       void *context)
{
	pthread_attr_t attributes;
	int status;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_size);
	status = -pthread_create(thread, &attributes, run, context);
	pthread_attr_destroy(&attributes);
	return status;
}
