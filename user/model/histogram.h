/* Latencies on the scale of bpf/buckets.h, stored sparsely. A zeroed histogram is empty. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct histogram_bucket {
	uint32_t index;
	uint64_t count;
};

struct histogram {
	ARRAY(struct histogram_bucket) buckets; /* by rising index, none empty */
	uint64_t min_ns, max_ns;		/* meaningful if there are buckets */
};

/* Adds `count` calls to a bucket. The caller keeps min_ns and max_ns. */
int histogram_add(struct histogram *histogram, uint32_t index, uint64_t count);
int histogram_merge(struct histogram *into, const struct histogram *from);

/* Merges `from` as if it were `share` of the calls, which is above 0. */
int histogram_merge_scaled(struct histogram *into, const struct histogram *from, double share);
uint64_t histogram_calls(const struct histogram *histogram);

/* The latency below which `share` of the calls lie, within 3.2%. Needs at least one call. */
uint64_t histogram_quantile(const struct histogram *histogram, double share);

struct histogram_bar {
	uint64_t from_ns, to_ns, calls;
};

/* Spreads the calls over at most `most` bars, on a logarithmic scale. Returns how many. */
size_t histogram_bars(const struct histogram *histogram, struct histogram_bar *bars, size_t most);
void histogram_free(struct histogram *histogram);
