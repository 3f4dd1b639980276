/* The empty functions that calibration probes, and the thread that calls them. */
#pragma once

#include "kernel/control.h"

#include <pthread.h>

typedef void sample_body(void *context);

/* Those that take `inside` call it with the context, unless it is NULL. */
typedef void sample_function(void *context, sample_body *inside);

/* Runs a function to its end, in a new thread that is a target. Returns 0 or a negative errno. */
static inline int run_as_target(struct kernel *kernel, void *(*function)(void *), void *context)
{
	pthread_t thread;
	int status;

	control_adopt_next(kernel, true);
	status = -pthread_create(&thread, nullptr, function, context);
	control_adopt_next(kernel, false);
	return status ?: -pthread_join(thread, nullptr);
}
