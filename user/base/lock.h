/* A mutex that is released at the end of its block. */
#pragma once

#include "base/cleanup.h"

#include <pthread.h>

static inline pthread_mutex_t *lock_take(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void lock_release(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define LOCKED(mutex)                                                                              \
	[[maybe_unused]] CLEANUP(lock_release) pthread_mutex_t *const locked_ = lock_take(mutex)
