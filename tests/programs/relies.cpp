// Programs that rely on their return addresses, in ways that no symbol gives away.
#include "truth.h"

#include <csignal>
#include <execinfo.h>

constexpr int CALLS = 10;

#ifdef __x86_64__
#define SWITCH_STACKS                                                                              \
	"push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; mov %rsp, (%rdi);"      \
	"mov %rsi, %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret"
extern "C" void switch_stacks(void **save, void *load);
__asm__(".pushsection .text\nswitch_stacks: " SWITCH_STACKS "\n.popsection");

static void *scheduler, *stacks[2];
static int running;
static long sums[2];

static void yield()
{
	switch_stacks(&stacks[running], scheduler);
}

static void (*volatile yield_by_pointer)() = yield;

REGION long next(long value)
{
	yield_by_pointer();
	return value + 1;
}

template <int NUMBER> [[noreturn]] static void coroutine()
{
	for (;;)
		sums[NUMBER] += next(NUMBER * 1000);
}

// Swapped return addresses would add each result to the other's sum.
static void coroutines()
{
	constexpr int WORDS = 8192, SAVED = 6;
	void (*const bodies[])() = {coroutine<0>, coroutine<1>};

	for (int i = 0; i < 2; i++) {
		void **top = reinterpret_cast<void **>(fresh_pages(16)) + WORDS - 2;

		*top = reinterpret_cast<void *>(bodies[i]);
		stacks[i] = top - SAVED;
	}
	for (int turn = 0; turn <= CALLS; turn++)
		for (running = 0; running < 2; running++)
			switch_stacks(&scheduler, stacks[running]);
	CHECK(sums[0] == CALLS && sums[1] == CALLS * 1001L);
	fact("next", "calls", 2L * (CALLS + 1));
}
#else
static void coroutines()
{
}
#endif

REGION int load(const volatile int *from)
{
	return *from; // NOLINT(clang-analyzer-core.FixedAddressDereference): it is meant to fault
}

// The exception passes through a leaf.
static void signal_throws()
{
	struct sigaction action = {};
	int caught = 0;

	action.sa_handler = [](int) { throw 1; };
	action.sa_flags = SA_NODEFER;
	CHECK(sigaction(SIGSEGV, &action, nullptr) == 0);
	for (int i = 0; i < CALLS; i++) {
		try {
			load(reinterpret_cast<int *>(8L * (i + 1)));
		} catch (int) {
			caught++;
		}
	}
	CHECK(caught == CALLS);
	fact("load", "calls", CALLS);
	fact("load", "completed", 0);
}

REGION int count_frames()
{
	void *frames[64];

	return backtrace(frames, 64);
}

REGION int one_deeper()
{
	int frames = count_frames();

	NO_TAIL_CALL();
	return frames;
}

static void traces()
{
	for (int i = 0; i < CALLS; i++)
		CHECK(one_deeper() == count_frames() + 1);
	fact("one_deeper", "completed", CALLS);
}

REGION void check(int value)
{
	if (value % 2)
		throw value;
}

REGION void ends_in_check(int value)
{
	check(value);
}

// The handler goes on at the call's own return address.
static void catches()
{
	check(0);
	for (int i = 0; i < 2 * CALLS; i++) {
		try {
			ends_in_check(i);
		} catch (int) { // NOLINT(bugprone-empty-catch)
		}
	}
	fact("ends_in_check", "completed", CALLS);
	fact("ends_in_check", "abandoned", CALLS);
}

int main(int, char **argv)
{
	const scenario all[] = {{"coroutines", coroutines},
				{"signal_throws", signal_throws},
				{"traces", traces},
				{"catches", catches},
				{}};

	begin();
	find_scenario(argv[1], all)();
}
