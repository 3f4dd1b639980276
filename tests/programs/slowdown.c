/*
 * Usage: slowdown SECONDS [THREADS [CALL_NS [CALLS]]]. A request is CALLS calls of `hot`, and each
 * is followed by the same on the twin. Beside the figures it prints the CPU time of a request, in
 * ns, under `hot` and `twin`.
 */
#include "load.h"

enum {
	MOST_THREADS = 64,
	MOST_REQUESTS = 1 << 21,
};

static struct worker {
	pthread_t thread;
	struct figures hot, whole;
} workers[MOST_THREADS];

static __thread struct worker *me;
static float hot_ns[MOST_REQUESTS], twin_ns[MOST_REQUESTS];
static long call_rounds, calls;
static _Atomic long requests;
static double seconds;

/* clang-format off */
WITH_TWIN(hot, spin(x, rounds))
/* clang-format on */

static void step(void)
{
	struct figures took = time_calls(hot, call_rounds, calls);
	struct figures unprobed = time_calls(twin_hot, call_rounds, calls);
	long index = requests++;

	CHECK(index < MOST_REQUESTS);
	hot_ns[index] = (float)took.cpu_ns;
	twin_ns[index] = (float)unprobed.cpu_ns;
	took.cpu_ns = unprobed.cpu_ns;
	figures_add(&me->hot, took);
}

static void *work(void *worker)
{
	me = worker;
	me->whole = repeat_for(seconds, step);
	return NULL;
}

static int compare(const void *left, const void *right)
{
	float a = *(const float *)left, b = *(const float *)right;

	return (a > b) - (a < b);
}

static void print_latency(const char *name, float *ns, long count)
{
	double sum = 0;

	qsort(ns, count, sizeof(*ns), compare);
	for (long i = 0; i < count; i++)
		sum += ns[i];
	printf(", \"%s\": {\"mean\": %.0f, \"p50\": %.0f, \"p99\": %.0f, \"p999\": %.0f, \"max\": %.0f}",
	       name, sum / (double)count, ns[count / 2], ns[count * 99 / 100],
	       ns[count * 999 / 1000], ns[count - 1]);
}

static long number_or(int count, char **arguments, int index, long otherwise)
{
	return index < count ? strtol(arguments[index], NULL, 10) : otherwise;
}

int main(int count, char **arguments)
{
	long threads = number_or(count, arguments, 2, 1);
	struct worker sum = {};

	CHECK(count >= 2 && threads <= MOST_THREADS);
	seconds = strtod(arguments[1], NULL);
	call_rounds = (long)((double)number_or(count, arguments, 3, 1000) * rounds_per_ns());
	calls = number_or(count, arguments, 4, 100);
	begin();
	for (long i = 0; i < threads; i++)
		CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
	for (long i = 0; i < threads; i++) {
		pthread_join(workers[i].thread, NULL);
		figures_add(&sum.hot, workers[i].hot);
		figures_add(&sum.whole, workers[i].whole);
	}
	CHECK(requests > 0);
	print_figures("{\"regions\": {", "hot", sum.hot);
	print_figures("}, ", "process", sum.whole);
	print_latency("hot", hot_ns, requests);
	print_latency("twin", twin_ns, requests);
	puts("}");
}
