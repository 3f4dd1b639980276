/*
 * A thread that has BPF take the stacks of each Go process's parked goroutines, at random times and
 * as often as its part of the budget pays for.
 */
#pragma once

#include "base/array.h"
#include "kernel/stack_sampler.h"
#include "symbols/elf_file.h"

#include <pthread.h>

/* Fill in the first four fields. */
struct goroutine_poller {
	struct stack_sampler *stack_sampler;
	double budget; /* 0 if there is none */
	pthread_mutex_t lock;
	pthread_cond_t change;

	ARRAY(struct polled_process) processes;
	pthread_t thread;
	_Atomic bool has_processes; /* for those who do not hold the lock */
	_Atomic double stacks_rate; /* 0 until the budget has told */
	bool has_thread, is_polling, is_closing;
};

/*
 * Call it whenever a process has new files. `variables` is as for goroutine_list_find, and empty
 * for a process that is not to be polled.
 */
int goroutine_poller_watch(struct goroutine_poller *poller, pid_t pid, struct code_range variables);

/* `rate` is what the hooks leave for stacks. Returns that of the others. Any thread may call it. */
double goroutine_poller_take_share(struct goroutine_poller *poller, double rate);

/* The CPU time that polls may take for each ns. */
double goroutine_poller_rate(const struct goroutine_poller *poller);

void goroutine_poller_start(struct goroutine_poller *poller);

/* Polls each process now, so that the interval has all of its time. */
void goroutine_poller_end_interval(struct goroutine_poller *poller, bool is_last);
void goroutine_poller_close(struct goroutine_poller *poller);
