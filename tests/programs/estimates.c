/* Usage: estimates SCENARIO SECONDS. Loads whose calls are hard to sample. The regions are w_*. */
#include "load.h"

enum {
	W_A,
	W_B,
	W_FAULTS,
	W_SLEEPS,
	W_FORMATS,
	W_SORTS,
	W_SENDS,
	W_L0,
	LEVELS = 5,
	FUNCTIONS = W_L0 + LEVELS,
	MOST_WORKERS = 20,
	ARENA_PAGES = 1024,
};

static const char *const NAMES[FUNCTIONS] = {"w_a",	  "w_b",     "w_faults", "w_sleeps",
					     "w_formats", "w_sorts", "w_sends",	 "w_l0",
					     "w_l1",	  "w_l2",    "w_l3",	 "w_l4"};

static struct worker {
	struct figures of[FUNCTIONS], whole;
} *workers;

static __thread struct worker *me;
static void (*step)(void);
static double seconds, speed;
static char *arena, *next_page;

static inline __attribute__((always_inline)) uint64_t touch_next(uint64_t x)
{
	touch_pages(next_page, 1);
	next_page += PAGE;
	return x;
}

static inline __attribute__((always_inline)) uint64_t format(uint64_t x, long rounds)
{
	char text[64];

	for (long i = 0; i < rounds; i++) {
		snprintf(text, sizeof(text), "%.3f", (double)(x % 100000) / 7);
		x = x * 31 + (uint64_t)strtod(text, NULL);
	}
	return x;
}

static int compare_words(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static inline __attribute__((always_inline)) uint64_t sort(uint64_t x, long count)
{
	uint64_t words[count];

	for (long i = 0; i < count; i++)
		words[i] = x = x * 6364136223846793005U + 1;
	qsort(words, count, sizeof(x), compare_words);
	return words[count / 2];
}

static inline __attribute__((always_inline)) uint64_t send_to_self(uint64_t x)
{
	static __thread int ends[2];

	CHECK(ends[1] || pipe(ends) == 0);
	CHECK(write(ends[1], &x, sizeof(x)) == sizeof(x) &&
	      read(ends[0], &x, sizeof(x)) == sizeof(x));
	return x;
}

/* A node does its own work, and then calls its child twice. */
#define NODE(name, child)                                                                          \
	LOAD uint64_t name(uint64_t x, long rounds)                                                \
	{                                                                                          \
		return child(child(spin(x, rounds), rounds), rounds) + 1;                          \
	}
#define NODE_WITH_TWIN(name, child) NODE(name, child) NODE(twin_##name, twin_##child)

/* clang-format off */
WITH_TWIN(w_a, spin(x, rounds))
WITH_TWIN(w_b, spin(x, rounds))
WITH_TWIN(w_faults, touch_next(spin(x, rounds)))
WITH_TWIN(w_sleeps, spin(x, rounds) + usleep(200))
WITH_TWIN(w_formats, format(x, rounds))
WITH_TWIN(w_sorts, sort(x, rounds))
WITH_TWIN(w_sends, send_to_self(format(x, rounds)))
WITH_TWIN(w_l4, spin(x, rounds))
NODE_WITH_TWIN(w_l3, w_l4)
NODE_WITH_TWIN(w_l2, w_l3)
NODE_WITH_TWIN(w_l1, w_l2)
NODE_WITH_TWIN(w_l0, w_l1)
/* clang-format on */

static long rounds_for(long ns)
{
	return (long)((double)ns * speed);
}

static void call_a(long ns, long calls)
{
	figures_add(&me->of[W_A], TIME_BY_TWIN(w_a, rounds_for(ns), calls));
}

static void call_b(long ns, long calls)
{
	figures_add(&me->of[W_B], TIME_BY_TWIN(w_b, rounds_for(ns), calls));
}

static void steady(void)
{
	call_a(2000, 1000);
	spin(3, rounds_for(1500000));
}

static void short_calls(void)
{
	call_a(50, 2000);
	call_b(400, 2000);
}

/* Each call does the same work of its own, so a level's time goes by the calls from there down. */
static void tree(void)
{
	struct figures root = TIME_BY_TWIN(w_l0, rounds_for(100), 200);

	for (int level = 0; level < LEVELS; level++) {
		double share = (double)((1 << LEVELS) - (1 << level)) / ((1 << LEVELS) - 1);

		figures_add(&me->of[W_L0 + level],
			    (struct figures){root.calls * (1 << level), root.cpu_ns * share,
					     root.off_cpu_ns * share, 0});
	}
}

static void phases(void)
{
	call_a(200, 300000);
	call_a(10000, 10000);
}

static void turns(void)
{
	call_a(300, 200000);
	call_b(5000, 15000);
}

static void bursts(void)
{
	call_a(1000, 5000);
	usleep(30000);
}

/* One call in `period` takes as long as all the others. */
static void call_rarely_slow(long period)
{
	call_a(1000, period / 2 + random() % period);
	figures_add(&me->of[W_A], time_calls(w_a, rounds_for(1000 * period), 1));
}

static void rare(void)
{
	call_rarely_slow(20000);
}

static void outliers(void)
{
	call_rarely_slow(500);
}

static void faults(void)
{
	struct figures took;

	next_page = arena;
	took = TIME_BY_TWIN(w_faults, rounds_for(1000), ARENA_PAGES / 2);
	took.faults = took.calls;
	figures_add(&me->of[W_FAULTS], took);
	madvise(arena, ARENA_PAGES * PAGE, MADV_DONTNEED);
	call_a(1000, 1000);
}

static void sleeps(void)
{
	figures_add(&me->of[W_SLEEPS], TIME_BY_TWIN(w_sleeps, rounds_for(20000), 15));
	call_a(1000, 2000);
}

static void unequal(void)
{
	call_a(me == workers ? 200 : 10000, 500);
}

/* The last three run library code and system calls, at random. No constant was fitted to them. */
static void requests(void)
{
	figures_add(&me->of[W_FORMATS],
		    TIME_BY_TWIN(w_formats, 1 + random() % 8, 50 + random() % 400));
	figures_add(&me->of[W_SENDS], TIME_BY_TWIN(w_sends, 1, 20 + random() % 100));
	if (random() % 8 == 0)
		usleep(random() % 8000);
}

static void batches(void)
{
	long size = 20 + random() % 200;

	figures_add(&me->of[W_SORTS], TIME_BY_TWIN(w_sorts, size, 4000000 / size));
	figures_add(&me->of[W_FORMATS], TIME_BY_TWIN(w_formats, 3, 50000 + random() % 100000));
}

static void service(void)
{
	figures_add(&me->of[W_SENDS], TIME_BY_TWIN(w_sends, 2, 40));
	figures_add(&me->of[W_SORTS], TIME_BY_TWIN(w_sorts, random() % 100 ? 30 : 3000, 40));
	usleep(random() % 1000);
}

static const struct load {
	const char *name;
	void (*step)(void);
	int threads, processes;
} LOADS[] = {
	{"steady", steady, 1, 0},
	{"short", short_calls, 1, 0},
	{"tree", tree, 1, 0},
	{"phases", phases, 1, 0},
	{"turns", turns, 1, 0},
	{"bursts", bursts, 1, 0},
	{"rare", rare, 1, 0},
	{"outliers", outliers, 1, 0},
	{"faults", faults, 1, 0},
	{"sleeps", sleeps, 1, 0},
	{"unequal", unequal, 2, 0},
	{"threads", steady, 8, 0},
	{"processes", steady, 0, MOST_WORKERS},
	{"requests", requests, 2, 0},
	{"batches", batches, 1, 0},
	{"service", service, 0, 3},
	{},
};

static void *work(void *worker)
{
	me = worker;
	me->whole = repeat_for(seconds, step);
	return NULL;
}

static void run_threads(int count)
{
	pthread_t threads[MOST_WORKERS];

	begin();
	for (int i = 1; i < count; i++)
		CHECK(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
	work(workers);
	for (int i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* They exist before the gate, and start when the pipe closes. */
static void run_processes(int count)
{
	pid_t children[MOST_WORKERS];
	int start[2];
	char byte;

	CHECK(pipe(start) == 0);
	for (int i = 0; i < count; i++) {
		children[i] = fork();
		if (children[i])
			continue;
		close(start[1]);
		warm();
		CHECK(read(start[0], &byte, 1) == 0);
		work(&workers[i]);
		_exit(0);
	}
	begin();
	close(start[1]);
	for (int i = 0; i < count; i++)
		reap(children[i]);
}

static void print_truth(void)
{
	const char *before = "{\"regions\": {";
	struct worker sum = {};

	for (int i = 0; i < MOST_WORKERS; i++) {
		figures_add(&sum.whole, workers[i].whole);
		for (int function = 0; function < FUNCTIONS; function++)
			figures_add(&sum.of[function], workers[i].of[function]);
	}
	for (int function = 0; function < FUNCTIONS; function++) {
		if (sum.of[function].calls == 0)
			continue;
		print_figures(before, NAMES[function], sum.of[function]);
		before = ", ";
	}
	print_figures("}, ", "process", sum.whole);
	puts("}");
}

int main(int count, char **arguments)
{
	const struct load *load = LOADS;

	CHECK(count == 3);
	while (load->name && strcmp(load->name, arguments[1]) != 0)
		load++;
	CHECK(load->name);
	step = load->step;
	seconds = strtod(arguments[2], NULL);
	speed = rounds_per_ns();
	arena = fresh_pages(ARENA_PAGES);
	workers = mmap(NULL, MOST_WORKERS * sizeof(*workers), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	CHECK(workers != MAP_FAILED);
	if (load->processes)
		run_processes(load->processes);
	else
		run_threads(load->threads);
	print_truth();
}
