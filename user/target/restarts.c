#include "target/restarts.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "target/call_timeouts.h"
#include "target/proc.h"

#include <elf.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

enum restart_state {
	RESTART_REWOUND,
	RESTART_RUNNING,
	RESTART_EXPIRED
};

struct restart {
	pid_t tid;
	enum restart_state state;
	struct user_regs_struct returned; /* as the call first returned */
	struct system_call call;
	uint64_t deadline_ns;
	long timeout_result;
};

#ifdef __x86_64__

#define RESULT rax

static struct system_call call_of(const struct user_regs_struct *registers,
				  const struct traced_sleep *)
{
	return (struct system_call){(long)registers->orig_rax,
				    {registers->rdi, registers->rsi, registers->rdx, registers->r10,
				     registers->r8, registers->r9}};
}

static bool is_from(const struct user_regs_struct *registers, const struct traced_sleep *sleep)
{
	return registers->rip == sleep->ip && registers->rsp == sleep->sp;
}

static struct user_regs_struct rewound(const struct restart *restart)
{
	struct user_regs_struct registers = restart->returned;

	registers.rax = restart->call.number;
	registers.rip -= 2;
	return registers;
}

#else

#define RESULT regs[0]

static bool is_from(const struct user_regs_struct *registers, const struct traced_sleep *sleep)
{
	return registers->pc == sleep->ip && registers->sp == sleep->sp;
}

static struct system_call call_of(const struct user_regs_struct *registers,
				  const struct traced_sleep *sleep)
{
	return (struct system_call){is_from(registers, sleep) ? (long)registers->regs[8] : -1,
				    {sleep->first_argument, registers->regs[1], registers->regs[2],
				     registers->regs[3], registers->regs[4], registers->regs[5]}};
}

static struct user_regs_struct rewound(const struct restart *restart)
{
	struct user_regs_struct registers = restart->returned;

	registers.regs[0] = restart->call.arguments[0];
	registers.pc -= 4;
	return registers;
}

#endif

/* A 32-bit thread has fewer registers. */
static bool has_failed_with_eintr(pid_t tid, struct user_regs_struct *registers)
{
	struct iovec set = {registers, sizeof(*registers)};

	return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) == 0 &&
	       set.iov_len == sizeof(*registers) && (long)registers->RESULT == -EINTR;
}

static void set_registers(pid_t tid, struct user_regs_struct registers)
{
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){&registers, sizeof(registers)});
}

static uint64_t status_field(pid_t tid, const char *name, int base)
{
	AUTO_FREE char *value = proc_take_field(proc_fopen(tid, "status"), name);

	return value ? strtoull(value, nullptr, base) : UINT64_MAX;
}

static bool runs_handler(const struct child_event *event)
{
	return event->signal && status_field(event->tid, "SigCgt:", 16) >> (event->signal - 1) & 1;
}

static struct restart *begin_restart(struct restarts *restarts, const struct child_event *event,
				     const struct traced_sleep *sleep)
{
	struct restart restart = {.tid = event->tid, .deadline_ns = UINT64_MAX};
	struct call_timeout timeout;

	if (!has_failed_with_eintr(event->tid, &restart.returned) || runs_handler(event))
		return nullptr;
	restart.call = call_of(&restart.returned, sleep);
	/* close has done its work even then. */
	if (restart.call.number < 0 || restart.call.number == SYS_close)
		return nullptr;
	timeout = call_timeout_of((pid_t)status_field(event->tid, "Tgid:", 10), event->tid,
				  &restart.call);
	restart.timeout_result = timeout.result;
	if (timeout.ns)
		restart.deadline_ns = timeout.ns + (is_from(&restart.returned, sleep)
							    ? sleep->began_ns
							    : clock_ns(CLOCK_MONOTONIC));
	return ARRAY_ADD(&restarts->all, restart) ? nullptr
						  : &restarts->all.items[restarts->all.count - 1];
}

/* The thread is just before or after its call. Returns false once the call has its result. */
static bool go_on(struct restart *restart, bool is_interrupted)
{
	bool goes_on = !is_interrupted && clock_ns(CLOCK_MONOTONIC) < restart->deadline_ns;

	if (!goes_on && !is_interrupted)
		restart->returned.RESULT = restart->timeout_result;
	set_registers(restart->tid, goes_on ? rewound(restart) : restart->returned);
	restart->state = RESTART_REWOUND;
	return goes_on;
}

static bool follow(struct restart *restart, const struct child_event *event)
{
	switch (event->change) {
	case CHILD_IN_CALL:
		if (restart->state != RESTART_REWOUND)
			return has_failed_with_eintr(event->tid, &(struct user_regs_struct){}) &&
			       go_on(restart, false);
		restart->state = RESTART_RUNNING;
		return true;
	case CHILD_SIGNALLED:
	case CHILD_BORN:
		return restart->state != RESTART_REWOUND || go_on(restart, runs_handler(event));
	default:
		return event->change == CHILD_SUSPENDED;
	}
}

bool restarts_take_event(struct restarts *restarts, const struct child_event *event,
			 const struct traced_sleep *sleep)
{
	struct restart *restart = nullptr;

	ARRAY_EACH(each, &restarts->all)
		restart = each->tid == event->tid ? each : restart;
	if (!restart && (event->change == CHILD_SIGNALLED || event->change == CHILD_BORN))
		restart = begin_restart(restarts, event, sleep);
	if (!restart || follow(restart, event))
		return restart;
	*restart = restarts->all.items[--restarts->all.count];
	return false;
}

uint64_t restarts_expire(struct restarts *restarts)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), next_ns = UINT64_MAX;

	ARRAY_EACH(restart, &restarts->all) {
		if (restart->state != RESTART_RUNNING)
			continue;
		if (restart->deadline_ns > now_ns) {
			next_ns = MIN(next_ns, restart->deadline_ns);
		} else {
			ptrace(PTRACE_INTERRUPT, restart->tid, nullptr, nullptr);
			restart->state = RESTART_EXPIRED;
		}
	}
	return next_ns;
}

void restarts_free(struct restarts *restarts)
{
	ARRAY_FREE(&restarts->all);
}
