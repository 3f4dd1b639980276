/* Markers, in the situations that the uprobes, the logs and the library must all get right. */
#include "../../user/lib/regionstat.h"
#include "truth.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static void touch_fresh(long pages)
{
	touch_pages(fresh_pages(pages), pages);
}

static void step(long pages)
{
	REGIONSTAT_SCOPE("step");
	if (pages)
		touch_fresh(pages);
}

static void nested(void)
{
	for (int i = 0; i < 40; i++) {
		REGIONSTAT_BEGIN("outer");
		step(15);
		touch_fresh(10);
		step(15);
		REGIONSTAT_END("outer");
		fault_outside();
	}
	fact_returned("outer", 40, 40 * 40);
	fact("outer", "self.minor-faults", 40 * 10);
	fact_returned("step", 80, 80 * 15);
}

/* Far more calls than a log holds, and only a few of them fault. */
static void hot(void)
{
	REGIONSTAT_BEGIN("outer");
	for (int i = 0; i < 50000; i++)
		step(i % 1000 == 999);
	REGIONSTAT_END("outer");
	fact_returned("step", 50000, 50);
	fact_returned("outer", 1, 50);
	fact("outer", "self.minor-faults", 0);
}

/* The compiler may inline this into itself, which leaves several calls in one frame. */
static inline void descend(int depth)
{
	REGIONSTAT_SCOPE("descend");
	touch_fresh(1);
	if (depth > 1)
		descend(depth - 1);
}

static void recursion(void)
{
	for (int i = 0; i < 3; i++)
		descend(100);
	fact("descend", "calls", 300);
	fact("descend", "completed", 3);
	fact("descend", "abandoned", 0);
	fact("descend", "total.minor-faults", 300);
	fact("descend", "self.minor-faults", 300);
}

#define SCOPES_4(name)                                                                             \
	REGIONSTAT_SCOPE(name "0");                                                                \
	REGIONSTAT_SCOPE(name "1");                                                                \
	REGIONSTAT_SCOPE(name "2");                                                                \
	REGIONSTAT_SCOPE(name "3")

/* Many rows and frames are new at once, and a fault is what brings them to light. */
static void burst(void)
{
	char *page = fresh_pages(1);

	{
		SCOPES_4("a");
		SCOPES_4("b");
		SCOPES_4("c");
		SCOPES_4("d");
	}
	touch_pages(page, 1);
	fact_returned("a0", 1, 0);
	fact_returned("d3", 1, 0);
}

static void populate(void)
{
	for (int i = 0; i < 5; i++) {
		REGIONSTAT_BEGIN("populate");
		CHECK(mmap(NULL, 20 * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
			   -1, 0) != MAP_FAILED);
		REGIONSTAT_END("populate");
		REGIONSTAT_SCOPE("after");
	}
	fact_returned("populate", 5, 100);
	fact_returned("after", 5, 0);
}

static void sleeps(void)
{
	for (int i = 0; i < 10; i++) {
		REGIONSTAT_BEGIN("nap");
		usleep(2000);
		REGIONSTAT_END("nap");
		step(0);
		usleep(1000);
	}
	fact("nap", "total.voluntary-switches", 10);
	fact("step", "total.voluntary-switches", 0);
	fact_between("nap", "total.off-cpu-time", 15000000, 60000000000);
	fact_between("nap", "latency_ns.min", 1900000, 60000000000);
}

/* Enough for the region's own calls, and less than the library needs. */
REGION void touch_a_little_stack(void)
{
	volatile char stack[256];

	stack[0] = 1;
	stack[1] = stack[0];
}

static void *work_briefly(void *unused)
{
	touch_a_little_stack();
	step(2);
	for (int i = 0; i < 20; i++)
		step(0);
	return unused;
}

static void threads(void)
{
	pthread_t workers[4];

	for (int round = 0; round < 25; round++) {
		for (int i = 0; i < 4; i++)
			CHECK(pthread_create(&workers[i], NULL, work_briefly, NULL) == 0);
		for (int i = 0; i < 4; i++)
			CHECK(pthread_join(workers[i], NULL) == 0);
	}
	fact_returned("step", 100 * 21, 100 * 2);
}

/* The child's calls come within a moment of its parent's. */
static void forks(void)
{
	for (int i = 0; i < 5; i++) {
		pid_t child;

		step(0);
		child = fork();
		for (int call = 0; call < 300; call++)
			step(0);
		if (!child)
			exit(0);
		reap(child);
	}
	fact("step", "calls", 5 * 601);
	fact("step", "completed", 5 * 601);
}

static volatile sig_atomic_t signals_taken;

static void take_signal(int number)
{
	REGIONSTAT_SCOPE("handler");
	signals_taken += number == SIGALRM;
}

/* Most signals land inside a marker. */
static void signals(void)
{
	long calls = 0;

	signal(SIGALRM, take_signal);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
	for (; signals_taken < 100; calls++)
		step(0);
	signal(SIGALRM, SIG_IGN);
	fact("step", "completed", calls);
	fact("handler", "completed", signals_taken);
}

static jmp_buf escape;

REGION void leave_early(void)
{
	REGIONSTAT_BEGIN("left");
	touch_fresh(2);
	if (signals_taken == 0)
		longjmp(escape, 1);
	REGIONSTAT_END("left");
}

static void abandons(void)
{
	for (volatile int i = 0; i < 10; i++) {
		REGIONSTAT_BEGIN("outer");
		if (!setjmp(escape))
			leave_early();
		REGIONSTAT_END("outer");
	}
	fact("left", "calls", 10);
	fact("left", "abandoned", 10);
	fact_returned("outer", 10, 20);
	fact("outer", "self.minor-faults", 20);
}

static void exits_inside(void)
{
	REGIONSTAT_SCOPE("outer");
	fact("outer", "open", 1);
	fact_between("outer", "total.minor-faults", 7, 100);
	step(7);
	exit(0);
}

static void dies(void)
{
	fact("step", "completed", 30);
	for (int i = 0; i < 30; i++)
		step(0);
	raise(SIGKILL);
}

static void execs(void)
{
	fact("step", "completed", 30);
	for (int i = 0; i < 30; i++)
		step(0);
	execl("/proc/self/exe", "marked", "nothing", NULL);
}

static void nothing(void)
{
}

static void call_back(void)
{
	step(2);
	for (int i = 0; i < 20; i++)
		step(0);
}

static void plugin(void)
{
	void *library = dlopen("libmarks.so", RTLD_NOW);
	void (*in_library)(char *, void (*)(void));

	CHECK(library && (in_library = dlsym(library, "in_library")));
	warm();
	for (int i = 0; i < 30; i++)
		in_library(fresh_pages(1), call_back);
	dlclose(library);
	fact_returned("in_library", 30, 30 * 3);
	fact("in_library", "self.minor-faults", 30);
	fact_returned("step", 30 * 21, 30 * 2);
}

/* A tool that attaches at the gate finds a call open, and a log that may be in use. */
static void midway(void)
{
	for (int i = 0; i < 2; i++) {
		REGIONSTAT_BEGIN("outer");
		for (int call = 0; call < 1000; call++)
			step(call < 5);
		if (i == 0) {
			setenv("GATED", "1", 1);
			gate();
		}
		REGIONSTAT_END("outer");
	}
	fact_returned("outer", 1, 5);
	fact_returned("step", 1000, 5);
}

static void spins(void)
{
	long until_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + 30000000;
	REGIONSTAT_SCOPE("spin");

	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		continue;
}

/* Two instructions for each round. */
static inline void count_down(long rounds)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, 1\nb.ne 1b" : "+r"(rounds) : : "cc");
#else
	__asm__ volatile("1: dec %0\njnz 1b" : "+r"(rounds) : : "cc");
#endif
}

static void instructions(void)
{
	for (int i = 0; i < 100; i++) {
		REGIONSTAT_BEGIN("long");
		count_down(800000);
		REGIONSTAT_END("long");
		REGIONSTAT_BEGIN("short");
		count_down(200000);
		REGIONSTAT_END("short");
		REGIONSTAT_BEGIN("empty");
		REGIONSTAT_END("empty");
	}
}

/* Several at once, for the guests, where each run is slow. */
static void mixed(void)
{
	abandons();
	recursion();
	burst();
	populate();
	threads();
}

/* A stray write, as a bug would make. */
static void scribbles(void)
{
	for (int i = 0; i < 2000; i++) {
		step(0);
		if (i == 500)
			regionstat_thread_log_v1.count += 1000;
		if (i == 1000)
			memset((void *)regionstat_thread_log_v1.records, 0x7f,
			       sizeof(regionstat_thread_log_v1.records));
	}
}

static void *outlive_main(void *)
{
	usleep(20000);
	REGIONSTAT_SCOPE("late");
	return NULL;
}

static void main_leaves(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, outlive_main, NULL) == 0);
	pthread_exit(NULL);
}

static void *block(void *gate)
{
	REGIONSTAT_SCOPE("blocked");
	pthread_barrier_wait(gate);
	pause();
	return NULL;
}

static void leaves_blocked(void)
{
	static pthread_barrier_t gate;
	pthread_t thread;

	pthread_barrier_init(&gate, NULL, 2);
	CHECK(pthread_create(&thread, NULL, block, &gate) == 0);
	pthread_barrier_wait(&gate);
}

int main(int argc, char **argv)
{
	(void)argc;
	munmap(fresh_pages(1), PAGE); /* binds the functions that the regions call */
	return RUN_SCENARIO(argv, SCENARIO(nested), SCENARIO(hot), SCENARIO(recursion),
			    SCENARIO(populate), SCENARIO(sleeps), SCENARIO(threads),
			    SCENARIO(forks), SCENARIO(signals), SCENARIO(abandons),
			    SCENARIO(exits_inside), SCENARIO(dies), SCENARIO(execs),
			    SCENARIO(nothing), SCENARIO(plugin), SCENARIO(midway), SCENARIO(burst),
			    SCENARIO(instructions), SCENARIO(mixed), SCENARIO(spins),
			    SCENARIO(scribbles), SCENARIO(main_leaves), SCENARIO(leaves_blocked));
}
