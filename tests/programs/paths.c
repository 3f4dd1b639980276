/* For `profile`: regions with known stacks, built without frame pointers. */
#include "truth.h"

#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>

#define STEP static __attribute__((noipa))
/* Defines a function that only makes one call. */
#define PASSES(kind, name, call)                                                                   \
	kind void name(void)                                                                       \
	{                                                                                          \
		call;                                                                              \
		NO_TAIL_CALL();                                                                    \
	}

static long setting(const char *name, long otherwise)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 10) : otherwise;
}

STEP void touch(long pages)
{
	char *memory = fresh_pages(pages);

	touch_pages(memory, pages);
	munmap(memory, pages * PAGE);
	NO_TAIL_CALL();
}

PASSES(STEP, left, touch(3))
PASSES(STEP, detour, touch(5))
PASSES(STEP, right, detour())
PASSES(STEP, third, touch(7))
PASSES(REGION, region, (left(), right()))

STEP void two_paths(void)
{
	for (int i = 0; i < 100; i++) {
		region();
		third();
	}
}

STEP void handler(int number)
{
	(void)number;
	touch(11);
	NO_TAIL_CALL();
}

PASSES(REGION, signalled, kill(getpid(), SIGUSR1))

STEP void through_signal(void)
{
	signal(SIGUSR1, handler);
	for (int i = 0; i < 10; i++)
		signalled();
}

/* The vDSO writes the answer to a page that nothing has touched. */
PASSES(REGION, ask_time, clock_getres(CLOCK_MONOTONIC, (struct timespec *)fresh_pages(1)))

STEP void through_vdso(void)
{
	clock_getres(CLOCK_MONOTONIC, &(struct timespec){0});
	for (int i = 0; i < 10; i++)
		ask_time();
}

static jmp_buf way_out;

PASSES(REGION, leaves, (touch(2), longjmp(way_out, 1)))

STEP void after_longjmp(void)
{
	if (!setjmp(way_out))
		leaves();
	third();
}

STEP void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		touch(1);
	NO_TAIL_CALL();
}

/* The stack pointer moves by amounts that no table can know. */
STEP void realigned(long size)
{
	_Alignas(256) volatile char aligned[256];
	volatile char varying[size];

	aligned[0] = varying[0] = 0;
	left();
	varying[1] = aligned[0];
}

PASSES(REGION, plunge, (descend(200), descend(300), realigned(1000)))

STEP void odd_frames(void)
{
	plunge();
}

/* Each kind of fault, so many times that its count tells which it is. */
struct memories {
	char *copied, *untouched, *read_into, *shared, *heap;
	const char *cached;
	char *private_file;
	int zeros;
};

REGION void all_kinds(const struct memories *memories)
{
	touch(10);
	touch_pages(memories->copied, 20);
#pragma GCC unroll 1 /* so that one instruction takes all of these faults */
	for (int i = 0; i < 30; i++)
		(void)*(volatile char *)&memories->untouched[i * PAGE];
	(void)*(volatile const char *)memories->cached;
	touch_pages(memories->private_file, 4);
	touch_pages(memories->shared, 5);
	touch_pages(memories->heap, 6);
	CHECK(read(memories->zeros, memories->read_into, 40 * PAGE) == 40 * PAGE);
	CHECK(mmap(NULL, 50 * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
		   0) != MAP_FAILED);
}

STEP void kinds(void)
{
	static char contents[4 * PAGE];
	int file = open("mapped;<file>", O_RDWR | O_CREAT, 0600);
	struct memories memories = {
		.copied = fresh_pages(20),
		.untouched = fresh_pages(30),
		.read_into = fresh_pages(40),
		.shared = mmap(NULL, 5 * PAGE, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
		.heap = (char *)sbrk(8 * PAGE) + PAGE,
		.zeros = open("/dev/zero", O_RDONLY),
	};
	pid_t child;

	CHECK(write(file, contents, sizeof contents) == sizeof contents);
	memories.cached = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0);
	memories.private_file = mmap(NULL, 4 * PAGE, PROT_WRITE, MAP_PRIVATE, file, 0);
	touch_pages(memories.copied, 20);
	child = fork();
	if (!child)
		_exit(0);
	reap(child);
	warm();
	all_kinds(&memories);
}

REGION void grows_stack(void)
{
	volatile char stack[100 * PAGE];

	touch_pages(stack, 8);
}

STEP void *in_thread(void *unused)
{
	grows_stack();
	NO_TAIL_CALL();
	return unused;
}

STEP void stacks(void)
{
	pthread_t thread;

	grows_stack();
	CHECK(!pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL));
}

REGION void reads_cold(const volatile char *memory, long pages)
{
	while (pages--)
		(void)memory[pages * PAGE];
}

/* Seven pages from the disk, and nine from swap if there is any. */
STEP void cold(void)
{
	static char contents[7 * PAGE];
	int file = open(getenv("TMPDIR") ?: "/var/tmp", O_RDWR | O_TMPFILE, 0600);
	char *mapped, *swapped = fresh_pages(9);

	CHECK(write(file, contents, sizeof contents) == sizeof contents && !fsync(file));
	posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
	mapped = mmap(NULL, sizeof contents, PROT_READ, MAP_SHARED, file, 0);
	madvise(mapped, sizeof contents, MADV_RANDOM);
	reads_cold(mapped, 7);
	memset(swapped, 1, 9 * PAGE);
	madvise(swapped, 9 * PAGE, MADV_PAGEOUT);
	reads_cold(swapped, 9);
}

STEP void all_faults(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* a thread's stack may get a huge page */
	two_paths();
	through_signal();
	through_vdso();
	after_longjmp();
	odd_frames();
	stacks();
	cold();
	kinds();
	NO_TAIL_CALL();
}

PASSES(STEP, short_nap, usleep(20000))
PASSES(STEP, long_nap, usleep(60000))
PASSES(REGION, naps, (short_nap(), long_nap()))

STEP void waits(void)
{
	naps();
	long_nap();
}

static inline __attribute__((always_inline)) void count_down(long turns)
{
	while (turns--)
		__asm__ volatile("");
}

static long length;

PASSES(STEP, one_part, count_down(length))
PASSES(STEP, three_parts, count_down(3 * length))
PASSES(STEP, elsewhere, count_down(length / 4))

/* A neighbour on the core changes the loops' speed, so their ratio in time is not always 3. */
static double ratio_of_times;

REGION void loops(void)
{
	long start = now_ns(CLOCK_THREAD_CPUTIME_ID), middle;

	one_part();
	middle = now_ns(CLOCK_THREAD_CPUTIME_ID);
	three_parts();
	ratio_of_times =
		(double)(now_ns(CLOCK_THREAD_CPUTIME_ID) - middle) / (double)(middle - start);
}

STEP void spins(void)
{
	length = setting("LENGTH", 200000000);
	loops();
	elsewhere();
	printf("%f\n", ratio_of_times);
}

/* Faults as fast as it can, by two paths in the ratio of 3 to 5. Prints the CPU ns for each. */
STEP void storm(void)
{
	long calls = setting("CALLS", 50000), began = now_ns(CLOCK_THREAD_CPUTIME_ID);

	for (long i = 0; i < calls; i++)
		region();
	printf("%ld\n", (now_ns(CLOCK_THREAD_CPUTIME_ID) - began) / (8 * calls));
	if (setting("LINGER", 0))
		getchar();
}

int main(int argc, char **argv)
{
	(void)argc;
	return RUN_SCENARIO(argv, SCENARIO(two_paths), SCENARIO(all_faults), SCENARIO(waits),
			    SCENARIO(spins), SCENARIO(storm));
}
