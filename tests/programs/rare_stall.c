/*
 * Usage: rare_stall sleep|fault SECONDS [PERIOD [SIZE]]. `handle` takes 10 us, but one call in
 * PERIOD also sleeps for SIZE ms or touches SIZE fresh pages. Beside the figures it prints the
 * number of `stalls`, and the `longest` in ns.
 */
#include "load.h"

static struct figures handled;
static long period = 50000, size, short_rounds, stalls;
static double longest_ns;
static bool is_stalling;
static char *pages;

static inline __attribute__((always_inline)) uint64_t maybe_stall(uint64_t x)
{
	if (is_stalling && pages)
		touch_pages(pages, size);
	else if (is_stalling)
		x += usleep(size * 1000);
	return x;
}

/* clang-format off */
WITH_TWIN(handle, maybe_stall(spin(x, rounds)))
/* clang-format on */

static void stall(void)
{
	struct figures took;

	is_stalling = true;
	took = time_calls(handle, short_rounds, 1);
	is_stalling = false;
	if (pages) {
		took.faults = (double)size;
		madvise(pages, size * PAGE, MADV_DONTNEED);
	}
	figures_add(&handled, took);
	stalls++;
	if (took.cpu_ns + took.off_cpu_ns > longest_ns)
		longest_ns = took.cpu_ns + took.off_cpu_ns;
}

static void step(void)
{
	long left = period - 1 - (long)handled.calls % period;

	if (left)
		figures_add(&handled, TIME_BY_TWIN(handle, short_rounds, left < 500 ? left : 500));
	else
		stall();
}

int main(int count, char **arguments)
{
	struct figures whole;
	bool sleeps;

	CHECK(count >= 3);
	sleeps = strcmp(arguments[1], "sleep") == 0;
	CHECK(sleeps || strcmp(arguments[1], "fault") == 0);
	period = count > 3 ? strtol(arguments[3], NULL, 10) : period;
	size = count > 4 ? strtol(arguments[4], NULL, 10) : sleeps ? 500 : 5000;
	CHECK(period > 0);
	pages = sleeps ? NULL : fresh_pages(size);
	short_rounds = (long)(10000 * rounds_per_ns());
	begin();
	whole = repeat_for(strtod(arguments[2], NULL), step);
	print_figures("{\"regions\": {", "handle", handled);
	print_figures("}, ", "process", whole);
	printf(", \"stalls\": %ld, \"longest\": %.0f}\n", stalls, longest_ns);
}
