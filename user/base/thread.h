#pragma once

#include <pthread.h>

/* For a thread that works briefly and must be on time, even where every CPU is busy. */
void thread_wake_promptly(void);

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
