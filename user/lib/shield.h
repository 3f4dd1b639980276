/* Keeps the library's slow paths and the program from disturbing each other. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>

struct shield {
	sigset_t blocked;
	int cancel_state, error_number;
};

static inline void shield_raise(struct shield *shield)
{
	sigset_t all;

	shield->error_number = errno;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &shield->blocked);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shield->cancel_state);
}

static inline void shield_lower(const struct shield *shield)
{
	pthread_setcancelstate(shield->cancel_state, nullptr);
	pthread_sigmask(SIG_SETMASK, &shield->blocked, nullptr);
	errno = shield->error_number;
}
