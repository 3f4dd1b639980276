/*
 * Usage: rivals SCENARIO SECONDS. Commands that are called through pointers, and leave the stack by
 * a tail jump to the same code. The regions are w_*.
 */
#include "load.h"

enum {
	W_ADD,
	W_INCREMENT,
	W_FORWARD,
	FUNCTIONS
};

static const char *const NAMES[FUNCTIONS] = {"w_add", "w_increment", "w_forward"};
static struct figures totals[FUNCTIONS];
static double speed;

/* clang-format off */
WITH_TWIN(generic, spin(x, rounds))
WITH_TWIN(handler, spin(x, rounds))

static load_function *volatile handlers[] = {handler, twin_handler};

LOAD uint64_t w_add(uint64_t x, long rounds) { return generic(x, rounds); }
LOAD uint64_t w_increment(uint64_t x, long rounds) { return generic(x + 2, rounds); }
LOAD uint64_t w_forward(uint64_t x, long rounds) { return rounds ? handlers[0](x, rounds) : x; }
/* clang-format on */

static load_function *volatile commands[FUNCTIONS] = {w_add, w_increment, w_forward};

/* Direct calls, so that the twin is no candidate for a pointer's. */
static double unprobed_ns(long rounds, long calls)
{
	struct stopwatch began = stopwatch_start();
	uint64_t x = 3;

	for (long i = 0; i < calls; i++)
		x = twin_generic(x, rounds);
	return stopwatch_read(began).cpu_ns / (double)calls;
}

static void call(int function, long ns, long calls)
{
	long rounds = (long)((double)ns * speed);
	struct figures took = time_calls(commands[function], rounds, calls);

	took.cpu_ns = unprobed_ns(rounds, calls / 4 + 1) * took.calls;
	figures_add(&totals[function], took);
}

static void alone(void)
{
	call(W_ADD, 2000, 500);
}

static void alike(void)
{
	call(W_ADD, 2000, 100);
	call(W_INCREMENT, 2000, 300);
}

/* By calls alone, w_add would have 95% of the time. It has 29%. */
static void unlike(void)
{
	call(W_ADD, 1000, 200);
	call(W_INCREMENT, 50000, 10);
}

static void seldom(void)
{
	call(W_ADD, 2000, 50000);
	call(W_INCREMENT, 50000000, 1);
}

static void forwards(void)
{
	call(W_FORWARD, 5000, 200);
}

int main(int count, char **arguments)
{
	void (*step)(void) = FIND_SCENARIO(arguments, SCENARIO(alone), SCENARIO(alike),
					   SCENARIO(unlike), SCENARIO(seldom), SCENARIO(forwards));
	const char *before = "{\"regions\": {";
	struct figures whole;

	CHECK(count == 3);
	speed = rounds_per_ns();
	begin();
	whole = repeat_for(strtod(arguments[2], NULL), step);
	for (int function = 0; function < FUNCTIONS; function++) {
		print_figures(before, NAMES[function], totals[function]);
		before = ", ";
	}
	print_figures("}, ", "process", whole);
	puts("}");
}
