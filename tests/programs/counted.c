/* Regions whose instructions are known by construction, and by the program's own perf counter. */
#include "truth.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
	TURNS = 40 * 1000 * 1000,
	INSTRUCTIONS = 2 * TURNS,
	CALLS = 100,
	SETTLE_US = 400 * 1000,
	BUSY_NS = 200 * 1000 * 1000,
};

/* Two instructions for each turn. */
static inline __attribute__((always_inline)) void turn(long turns)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

REGION void loop(void)
{
	turn(TURNS);
}

REGION void brief(void)
{
	turn(100);
}

REGION void empty(void)
{
	__asm__ volatile("");
}

/* It saves and restores a register, so its entry and its exit are different instructions. */
REGION void empty_framed(void)
{
#ifdef __aarch64__
	__asm__ volatile("" ::: "x19");
#else
	__asm__ volatile("" ::: "rbx");
#endif
}

static inline __attribute__((always_inline)) void stay_busy(void)
{
	for (long end = now_ns(CLOCK_THREAD_CPUTIME_ID) + BUSY_NS;
	     now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
		turn(100000);
}

REGION void alone(void)
{
	stay_busy();
}

REGION void contended(void)
{
	stay_busy();
}

static void move_to(pid_t pid, int cpu)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	CHECK(sched_setaffinity(pid, sizeof one, &one) == 0);
}

/* Spins beside the caller. With `allowed`, it moves them both to the next of those CPUs in turn. */
static pid_t start_rival(const cpu_set_t *allowed)
{
	pid_t parent = getpid(), rival = fork();
	CHECK(rival >= 0);
	if (rival)
		return rival;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int cpu = 0; getppid() == parent; cpu = (cpu + 1) % CPU_SETSIZE) {
		if (allowed && !CPU_ISSET(cpu, allowed))
			continue;
		if (allowed) {
			move_to(parent, cpu);
			move_to(0, cpu);
		}
		turn(TURNS / 6);
	}
	_exit(0);
}

static void stop_rival(pid_t rival)
{
	CHECK(kill(rival, SIGKILL) == 0 && waitpid(rival, NULL, 0) == rival);
}

static long read_counter(int fd)
{
	long value;
	CHECK(read(fd, &value, sizeof value) == sizeof value);
	return value;
}

static void fact_to_a_thousandth(const char *region, const char *field, long value)
{
	fact_between(region, field, value - value / 1000, value + value / 1000);
}

static void plain(void)
{
	char self[32];
	snprintf(self, sizeof self, "pid %d", getpid());
	for (int i = 0; i < CALLS; i++) {
		empty();
		empty_framed();
	}
	brief();
	loop();
	fact("empty", "calls", CALLS);
	fact_between("empty", "total.instructions", 0, CALLS * 50 - 1);
	fact_between("empty_framed", "total.instructions", 1, CALLS * 50 - 1);
	fact("loop", "completed", 1);
	fact_to_a_thousandth("loop", "total.instructions", INSTRUCTIONS);
	fact_between(self, "total.instructions", INSTRUCTIONS, INSTRUCTIONS + INSTRUCTIONS / 20);
}

static void harassed(void)
{
	struct perf_event_attr attr = {.size = sizeof attr,
				       .config = PERF_COUNT_HW_INSTRUCTIONS,
				       .exclude_kernel = 1,
				       .exclude_hv = 1};
	cpu_set_t allowed;
	CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
	int own = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	CHECK(own >= 0);
	usleep(SETTLE_US); /* QEMU counts on one CPU what another runs meanwhile, so let them idle
			    */
	move_to(0, sched_getcpu());
	pid_t rival = start_rival(&allowed);

	long before = read_counter(own);
	loop();
	long counted = read_counter(own) - before;
	stop_rival(rival);

	fact("(each)", "own-excess", counted - INSTRUCTIONS);
	fact_to_a_thousandth("loop", "total.instructions", INSTRUCTIONS);
	fact_to_a_thousandth("loop", "total.instructions", counted);
	fact_between("loop", "total.involuntary-switches", 1, TURNS);
	fact_between("loop", "total.cpu-migrations", CPU_COUNT(&allowed) > 1, TURNS);
}

static void rivalled(void)
{
	move_to(0, sched_getcpu());
	alone();
	pid_t rival = start_rival(NULL);
	contended();
	stop_rival(rival);
	fact("alone", "completed", 1);
	fact_between("contended", "total.off-cpu-time", BUSY_NS / 4, 1000L * BUSY_NS);
}

int main(int, char **argv)
{
	return RUN_SCENARIO(argv, SCENARIO(plain), SCENARIO(harassed), SCENARIO(rivalled));
}
