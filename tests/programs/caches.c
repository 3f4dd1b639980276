/* Work whose cache misses are known by construction, for lines of 64 bytes. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REGION __attribute__((noipa))

enum {
	LINE = 64,
	SIDE = 512,
	PASSES = 4,
	JOB_LINES = 1000,
};

static _Alignas(4096) volatile char memory[8 << 20];
static volatile int sink;

[[gnu::always_inline]] static inline void read_lines(size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++)
		(void)memory[i * LINE];
}

REGION void read_bytes(void)
{
	for (size_t i = 0; i < 1000000; i++)
		(void)memory[i];
}

REGION void by_rows(const volatile int (*array)[SIDE])
{
	for (int row = 0; row < SIDE; row++)
		for (int column = 0; column < SIDE; column++)
			(void)array[row][column];
}

REGION void by_columns(const volatile int (*array)[SIDE])
{
	for (int column = 0; column < SIDE; column++)
		for (int row = 0; row < SIDE; row++)
			(void)array[row][column];
}

/* One pass brings the working set in, and the region makes PASSES more. */
#define WORKING_SET(name)                                                                          \
	REGION void set_##name(size_t lines)                                                       \
	{                                                                                          \
		for (int pass = 0; pass < PASSES; pass++)                                          \
			read_lines(0, lines);                                                      \
	}
#define SWEEP(name, kilobytes) (read_lines(0, (kilobytes) * 16UL), set_##name((kilobytes) * 16UL))

WORKING_SET(under_l1)
WORKING_SET(over_l1)
WORKING_SET(under_l2)
WORKING_SET(over_l2)
WORKING_SET(under_l3)
WORKING_SET(over_l3)

REGION void begin(void)
{
	sink = 1;
}

REGION void end(void)
{
	sink = 2;
}

/* Three calls, of which the innermost reads. */
REGION void inner(size_t first, int depth)
{
	if (depth)
		inner(first, depth - 1);
	else
		read_lines(first, JOB_LINES);
	sink = 3;
}

/* Misses JOB_LINES times by itself, as often in the pair, and as often in `inner` inside that. */
REGION void *job(void *)
{
	read_lines(0, JOB_LINES);
	begin();
	read_lines(JOB_LINES, JOB_LINES);
	inner(2UL * JOB_LINES, 2);
	end();
	sink = 4;
	return NULL;
}

/* Five jobs: here, in a thread, in a child, before an exec and after it. */
static int run_family(char *program)
{
	pthread_t thread;

	job(NULL);
	if (!fork()) {
		job(NULL);
		execl(program, program, "job", NULL);
		_exit(1);
	}
	wait(NULL);
	pthread_create(&thread, NULL, job, NULL);
	pthread_join(thread, NULL);
	if (!fork()) {
		job(NULL);
		_exit(0);
	}
	wait(NULL);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "family") == 0)
		return run_family(argv[0]);
	if (argc > 1)
		return job(NULL) != NULL;
	read_bytes();
	by_rows((const volatile void *)(memory + (2 << 20)));
	by_columns((const volatile void *)(memory + (4 << 20)));
	/* For caches of 32K, 256K and 1M with 8 ways: one way less, and one more. */
	SWEEP(under_l1, 28);
	SWEEP(over_l1, 36);
	SWEEP(under_l2, 224);
	SWEEP(over_l2, 288);
	SWEEP(under_l3, 896);
	SWEEP(over_l3, 1152);
	return 0;
}
