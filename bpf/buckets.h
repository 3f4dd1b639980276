/* The latency histogram's scale: 16 buckets for each power of two, so none is over 6.25% wide. */
#pragma once

enum {
	BUCKET_STEP_BITS = 4,
	BUCKET_STEPS = 1 << BUCKET_STEP_BITS,
	BUCKET_COUNT = 48 * BUCKET_STEPS, /* up to 2^51 ns, 26 days */
};

static inline unsigned bucket_of(unsigned long long ns)
{
	unsigned long long rest = ns >> BUCKET_STEP_BITS, shift = 0, bucket;

#ifdef __bpf__ /* which cannot count leading zeros */
	for (unsigned bits = 32; bits; bits /= 2) {
		unsigned long long step = (-(rest >> bits) >> 63) * bits;

		rest >>= step;
		shift += step;
	}
#else
	shift = 63 - __builtin_clzll(rest | 1);
#endif
	bucket = shift * BUCKET_STEPS + (ns >> shift);
	return bucket < BUCKET_COUNT ? bucket : BUCKET_COUNT - 1;
}

/* The least value in a bucket. */
static inline unsigned long long bucket_floor(unsigned bucket)
{
	unsigned shift = bucket < BUCKET_STEPS ? 0 : bucket / BUCKET_STEPS - 1;

	return (unsigned long long)(bucket - shift * BUCKET_STEPS) << shift;
}
