#include "results/windows.h"

#include "bpf/buckets.h"

#include <math.h>

static constexpr double RARE_SHARE = 0.05;

/* The squared coefficient of variation of the latencies. */
static double spread_of(const struct histogram *latency)
{
	double calls = 0, sum = 0, squares = 0;

	ARRAY_EACH(bucket, &latency->buckets) {
		double ns = (double)bucket_floor(bucket->index + 1);

		calls += (double)bucket->count;
		sum += (double)bucket->count * ns;
		squares += (double)bucket->count * ns * ns;
	}
	return calls > 1 ? squares * calls / (sum * sum) - 1 + 1 / calls : 1;
}

struct slot_estimates windows_scale(const struct result_inputs *inputs, const struct tally *tally,
				    const uint64_t *sums)
{
	struct slot_estimates scaled =
		slot_estimates_of_calls(counting_for(inputs, tally->region), sums);
	double timed = (double)tally->sampled.completed, calls = windows_calls(tally);
	double factor = timed ? calls / timed : 1, share = fmax(calls, 1);
	double noise = tally->unseen ? tally->unseen->noise / DEVIATIONS_AT_95 / share : 0;
	double bias = tally->unseen ? tally->unseen->bias / share : 0;
	double spread = spread_of(&tally->sampled.latency) / fmax(timed, 1);

	for (unsigned slot = 0; slot < SLOT_LIMIT; slot++) {
		struct slot_estimate *of = &scaled.of[slot];
		double events = of->value + 1; /* even if none was seen, there may be some */

		of->value *= factor;
		of->variance = pow(of->value, 2) * (noise * noise + spread) +
			       factor * (factor - 1) * events;
		of->bias = of->bias * factor + of->value * bias;
		of->at_least = !timed && calls > 0;
	}
	return scaled;
}

/* Leaves out the longest calls, as far as the time that the windows' calls waited explains them. */
static struct histogram without_stalls(const struct result_inputs *inputs,
				       const struct tally *tally)
{
	struct histogram windows = tally->sampled.latency;
	double waited_ns = (double)tally->sampled.sums.total[off_cpu_slot(inputs)];

	for (; windows.buckets.count; windows.buckets.count--) {
		const struct histogram_bucket *last =
			&windows.buckets.items[windows.buckets.count - 1];

		waited_ns -= (double)last->count * (double)bucket_floor(last->index) / 2;
		if (bucket_floor(last->index + 1) <= LONG_WAIT_NS || waited_ns < 0)
			break;
	}
	return windows;
}

/*
 * Stacks have every long wait. Where those are rare they stand for their calls, and a window that
 * caught one must not multiply it. Where they are common, a call may have several, and windows know
 * best.
 */
int windows_weigh_latency(const struct result_inputs *inputs, const struct tally *tally,
			  const struct histogram *waits, double all_calls,
			  struct histogram *latency)
{
	double stalls = (double)histogram_calls(waits);
	bool has_stalls = stalls && stalls <= RARE_SHARE * all_calls;
	struct histogram windows =
		has_stalls ? without_stalls(inputs, tally) : tally->sampled.latency;
	double observed = (double)histogram_calls(&windows);
	double calls = windows_calls(tally) - (has_stalls && tally->takes_rest ? stalls : 0);

	/* Without timed calls to stand for the others, the long waits would be the typical call. */
	if (tally->sampled.is_recursive || !observed)
		return 0;
	return histogram_merge(latency, &tally->latency) ?: histogram_merge_scaled(latency, &windows, observed / fmax(calls, observed)) ?: has_stalls && tally->takes_rest ? histogram_merge(latency, waits) : 0;
}
