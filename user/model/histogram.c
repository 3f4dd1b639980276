#include "model/histogram.h"

#include "bpf/buckets.h"
#include "model/sum.h"

#include <math.h>
#include <string.h>

int histogram_add(struct histogram *histogram, uint32_t index, uint64_t count)
{
	size_t low = 0, high = histogram->buckets.count;
	struct histogram_bucket *bucket;

	if (index >= BUCKET_COUNT)
		return -ERANGE;
	if (!count)
		return 0;
	while (low < high) {
		size_t middle = (low + high) / 2;

		bucket = &histogram->buckets.items[middle];
		if (bucket->index == index) {
			sum_add(&bucket->count, count);
			return 0;
		}
		if (bucket->index < index)
			low = middle + 1;
		else
			high = middle;
	}
	if (!ARRAY_PUSH(&histogram->buckets))
		return -ENOMEM;
	bucket = &histogram->buckets.items[low];
	memmove(bucket + 1, bucket, (histogram->buckets.count - 1 - low) * sizeof(*bucket));
	*bucket = (struct histogram_bucket){index, count};
	return 0;
}

static void widen_range(struct histogram *into, const struct histogram *from)
{
	if (!from->buckets.count)
		return;
	if (!into->buckets.count || from->min_ns < into->min_ns)
		into->min_ns = from->min_ns;
	if (!into->buckets.count || from->max_ns > into->max_ns)
		into->max_ns = from->max_ns;
}

int histogram_merge(struct histogram *into, const struct histogram *from)
{
	int status = 0;

	widen_range(into, from);
	ARRAY_EACH(bucket, &from->buckets)
		status = status ?: histogram_add(into, bucket->index, bucket->count);
	return status;
}

/* Rounds the running sum: rounding each bucket would bias a tail of buckets with one call each. */
int histogram_merge_scaled(struct histogram *into, const struct histogram *from, double share)
{
	double seen = 0, added = 0;
	int status = 0;

	widen_range(into, from);
	ARRAY_EACH(bucket, &from->buckets) {
		double due;

		seen += (double)bucket->count;
		due = fmin(round(seen / share), 0x1p63);
		status = status ?: histogram_add(into, bucket->index, (uint64_t)(due - added));
		added = due;
	}
	return status;
}

uint64_t histogram_calls(const struct histogram *histogram)
{
	uint64_t calls = 0;

	ARRAY_EACH(bucket, &histogram->buckets)
		sum_add(&calls, bucket->count);
	return calls;
}

uint64_t histogram_quantile(const struct histogram *histogram, double share)
{
	double calls = (double)histogram_calls(histogram), seen = 0;
	/* In floating point 0.07 * 100 is slightly over 7, and must not round up to 8. */
	double rank = ceil(share * calls * (1 - 1e-12));

	if (rank >= calls)
		return histogram->max_ns;
	if (rank <= 1)
		return histogram->min_ns;
	ARRAY_EACH(bucket, &histogram->buckets) {
		uint64_t middle =
			(bucket_floor(bucket->index) + bucket_floor(bucket->index + 1)) / 2;

		seen += (double)bucket->count;
		if (seen < rank)
			continue;
		if (middle < histogram->min_ns)
			return histogram->min_ns;
		return middle < histogram->max_ns ? middle : histogram->max_ns;
	}
	return histogram->max_ns;
}

size_t histogram_bars(const struct histogram *histogram, struct histogram_bar *bars, size_t most)
{
	unsigned first, last, step;
	size_t count = 0;

	if (!histogram->buckets.count)
		return 0;
	first = histogram->buckets.items->index;
	last = histogram->buckets.items[histogram->buckets.count - 1].index;
	step = 1 + (last - first) / most;
	for (unsigned index = first; index <= last; index += step)
		bars[count++] =
			(struct histogram_bar){bucket_floor(index), bucket_floor(index + step), 0};
	ARRAY_EACH(bucket, &histogram->buckets)
		sum_add(&bars[(bucket->index - first) / step].calls, bucket->count);
	return count;
}

void histogram_free(struct histogram *histogram)
{
	ARRAY_FREE(&histogram->buckets);
	*histogram = (struct histogram){};
}
