#include "profiler/goroutine_poller.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/thread.h"
#include "profiler/sources.h"
#include "target/goroutine_list.h"

#include <math.h>
#include <signal.h>

/* Of what stacks may cost; or of a CPU, without a budget. */
static constexpr double BUDGET_SHARE = 0.3;
static constexpr double UNBUDGETED_SHARE = 0.05;
static constexpr double SHORTEST_PAUSE_NS = NS_PER_MS;
static constexpr size_t STACK_SIZE = 256 << 10;
/* The pause follows the mean cost of about so many polls, and not what the last one found. */
static constexpr double POLLS_IN_MEAN = 8;

struct polled_process {
	pid_t pid;
	struct code_range variables;
	struct goroutine_poll poll;
	uint64_t polled_ns;
};

/* False if the process has gone. */
static bool poll_process(struct goroutine_poller *poller, struct polled_process *process)
{
	uint64_t now_ns;

	if (kill(process->pid, 0) && errno == ESRCH)
		return false;
	if (!process->poll.list &&
	    goroutine_list_find(process->pid, process->variables, &process->poll))
		return true;
	now_ns = clock_ns(CLOCK_MONOTONIC);
	process->poll.elapsed_ns = now_ns - TAKE_OR(process->polled_ns, now_ns);
	process->poll.turn++;
	stack_sampler_poll_goroutines(poller->stack_sampler, process->pid, process->poll);
	return true;
}

static void forget(struct goroutine_poller *poller, struct polled_process *process)
{
	*process = poller->processes.items[--poller->processes.count];
	poller->has_processes = poller->processes.count;
}

static void poll_or_forget(struct goroutine_poller *poller, size_t index)
{
	if (!poll_process(poller, &poller->processes.items[index]))
		forget(poller, &poller->processes.items[index]);
}

static void pause_for(struct goroutine_poller *poller, double ns)
{
	uint64_t until_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)ns;
	struct timespec until = {(time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S)};

	while (!poller->is_closing &&
	       !pthread_cond_clockwait(&poller->change, &poller->lock, CLOCK_MONOTONIC, &until))
		;
}

static void *run(void *context)
{
	struct goroutine_poller *poller = context;
	double cost_ns = 0;
	unsigned short seed[3] = {(unsigned short)clock_ns(CLOCK_MONOTONIC)};
	uint64_t used_ns;

	/* A thread that waited for a free CPU would find goroutines parked too often. */
	thread_wake_promptly();
	used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	LOCKED(&poller->lock);
	for (size_t turn = 0; !poller->is_closing; turn++) {
		uint64_t now_ns;

		if (!poller->is_polling || !poller->processes.count) {
			pthread_cond_wait(&poller->change, &poller->lock);
			continue;
		}
		poll_or_forget(poller, turn % poller->processes.count);
		now_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		cost_ns += ((double)(now_ns - TAKE_OR(used_ns, now_ns)) - cost_ns) / POLLS_IN_MEAN;
		pause_for(poller, fmax(cost_ns / goroutine_poller_rate(poller), SHORTEST_PAUSE_NS) *
					  (0.5 + erand48(seed)));
	}
	return nullptr;
}

int goroutine_poller_watch(struct goroutine_poller *poller, pid_t pid, struct code_range variables)
{
	LOCKED(&poller->lock);
	int status;

	ARRAY_EACH(process, &poller->processes) {
		if (process->pid != pid)
			continue;
		if (process->variables.address == variables.address &&
		    process->variables.size == variables.size)
			return 0;
		forget(poller, process);
		break;
	}
	if (!variables.size)
		return 0;
	status = ARRAY_ADD(&poller->processes,
			   {pid, variables, .polled_ns = clock_ns(CLOCK_MONOTONIC)});
	poller->has_processes = poller->processes.count;
	if (!status && !poller->has_thread) {
		status = thread_start(&poller->thread, STACK_SIZE, run, poller);
		poller->has_thread = !status;
	}
	pthread_cond_signal(&poller->change);
	return status;
}

double goroutine_poller_take_share(struct goroutine_poller *poller, double rate)
{
	poller->stacks_rate = fmin(rate, poller->budget);
	return poller->has_processes ? rate * (1 - BUDGET_SHARE) : rate;
}

double goroutine_poller_rate(const struct goroutine_poller *poller)
{
	if (!(poller->budget > 0))
		return UNBUDGETED_SHARE;
	return BUDGET_SHARE * STACKS_SUM_SHARE * (poller->stacks_rate ?: poller->budget);
}

void goroutine_poller_start(struct goroutine_poller *poller)
{
	LOCKED(&poller->lock);

	ARRAY_EACH(process, &poller->processes)
		process->polled_ns = clock_ns(CLOCK_MONOTONIC);
	poller->is_polling = true;
	pthread_cond_signal(&poller->change);
}

void goroutine_poller_end_interval(struct goroutine_poller *poller, bool is_last)
{
	LOCKED(&poller->lock);

	for (size_t i = poller->processes.count; poller->is_polling && i--;)
		poll_or_forget(poller, i);
	poller->is_polling &= !is_last;
}

void goroutine_poller_close(struct goroutine_poller *poller)
{
	if (poller->has_thread) {
		pthread_mutex_lock(&poller->lock);
		poller->is_closing = true;
		pthread_cond_signal(&poller->change);
		pthread_mutex_unlock(&poller->lock);
		pthread_join(poller->thread, nullptr);
	}
	ARRAY_FREE(&poller->processes);
}
