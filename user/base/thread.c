#include "base/thread.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's struct sched_attr, which older C libraries lack. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t slice_ns, deadline_ns, period_ns;
};

/* From Linux 6.12 on, it takes a shorter slice as well as a higher priority to preempt others. */
void thread_wake_promptly(void)
{
	struct scheduling scheduling = {};

	prctl(PR_SET_TIMERSLACK, 1);
	if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) ||
	    scheduling.policy != SCHED_OTHER)
		return;
	scheduling.slice_ns = 100'000;
	syscall(SYS_sched_setattr, 0, &scheduling, 0);
	setpriority(PRIO_PROCESS, gettid(), PRIO_MIN);
}

uint64_t thread_cpu_ns(pthread_t thread)
{
	clockid_t clock;

	return pthread_getcpuclockid(thread, &clock) ? 0 : clock_ns(clock);
}

void thread_set_real_time(bool is_real_time)
{
	static thread_local bool is_raised;

	if (is_real_time == is_raised ||
	    (is_real_time && (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) != SCHED_OTHER))
		return;
	if (!sched_setscheduler(0, (is_real_time ? SCHED_FIFO : SCHED_OTHER) | SCHED_RESET_ON_FORK,
				&(struct sched_param){is_real_time}))
		is_raised = is_real_time;
}
