#include "budget/track.h"

#include <math.h>

static constexpr double FULL = 0.5;
/* A process that is mostly idle takes at most 8 windows for a sample, if it runs in them. */
static constexpr double FULLNESS_LEAST = FULL / 8;

static double squared(double value)
{
	return value * value;
}

void track_add_gap(struct track *track, double cpu_ns)
{
	track->gap_ns += cpu_ns;
	track->unseen_ns += cpu_ns;
}

static int compare_series(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	return COMPARE(a->region, b->region) ?: COMPARE(a->key, b->key);
}

static struct series *find(const struct track *track, const struct series *wanted)
{
	return track->keys.count ? bsearch(wanted, track->keys.items, track->keys.count,
					   sizeof(*wanted), compare_series)
				 : nullptr;
}

const struct series *track_find(const struct track *track, uint32_t region, uint32_t key)
{
	return find(track, &(struct series){.region = region, .key = key});
}

/* NULL without memory. A new key has the highest ID, so it seldom moves another. */
static struct series *series_for(struct track *track, uint32_t region, uint32_t key)
{
	struct series wanted = {.region = region, .key = key}, *place = find(track, &wanted);

	if (place)
		return place;
	place = ARRAY_PUSH(&track->keys);
	if (!place)
		return nullptr;
	for (; place > track->keys.items && compare_series(place - 1, &wanted) > 0; place--)
		*place = place[-1];
	*place = wanted;
	return place;
}

static void count(struct series *series, double calls, struct amount weight)
{
	series->counted += calls;
	series->seen.calls += calls * weight.calls;
	series->seen.bias += calls * weight.bias;
}

int track_add_calls(struct track *track, uint32_t region, uint32_t key, double calls,
		    struct amount weight)
{
	struct series *series = series_for(track, region, key);

	if (!series)
		return -ENOMEM;
	count(series, calls, weight);
	count(&track->all, calls, weight);
	return 0;
}

static struct amount current_rate(const struct track *track, const struct series *series)
{
	double seen_ns = fmax(track->seen_ns, 1);

	return (struct amount){series->seen.calls / seen_ns, series->seen.bias / seen_ns};
}

/*
 * A gap is filled from the samples on both sides. The variance comes from the step between them,
 * so a change of phase counts once, and not in every sample after it.
 */
static void fill(const struct track *track, struct series *series)
{
	struct amount rate = current_rate(track, series);
	struct amount before = track->has_rate ? series->rate : rate;
	double step = track->has_rate ? rate.calls - before.calls : rate.calls / 2;

	series->filled.calls += track->gap_ns * (before.calls + rate.calls) / 2;
	series->filled.bias += track->gap_ns * (before.bias + rate.bias) / 2;
	series->variance += squared(track->gap_ns * step) / 2;
	series->rate = rate;
	series->peak_rate = fmax(series->peak_rate, rate.calls);
	series->seen = (struct amount){};
}

void track_add_window(struct track *track, double cpu_ns, double wall_ns)
{
	track->seen_ns += cpu_ns;
	track->fullness += fmax(cpu_ns / wall_ns, FULLNESS_LEAST);
	if (track->fullness < FULL)
		return;
	ARRAY_EACH(series, &track->keys)
		fill(track, series);
	fill(track, &track->all);
	track->gap_ns = track->seen_ns = track->fullness = 0;
	track->has_rate = true;
	track->samples++;
	track->new_samples++;
}

void track_interrupt(struct track *track)
{
	track->has_rate = false;
}

struct estimate track_estimate(const struct track *track, const struct series *series)
{
	struct amount current = current_rate(track, series);
	struct amount rate = track->has_rate || !track->seen_ns ? series->rate : current;
	double peak_rate = fmax(series->peak_rate, current.calls);
	double calls = series->filled.calls + track->gap_ns * rate.calls;
	/* No sample has followed the last gap, and any of the others may hide a phase. */
	double blind_ns = fmax(track->gap_ns, track->unseen_ns / (track->new_samples + 1));
	double student = 1.96 + 2.5 / fmax(track->new_samples, 1);

	return (struct estimate){
		.calls = calls,
		.noise = sqrt(squared(student) * series->variance + squared(blind_ns * peak_rate) +
			      4 * calls),
		.bias = series->filled.bias + track->gap_ns * rate.bias,
	};
}

double track_noise_factor(const struct track *track)
{
	double sum = 0;

	ARRAY_EACH(series, &track->keys)
		sum += squared(track_estimate(track, series).noise);
	return sum ? fmax(track_estimate(track, &track->all).noise / sqrt(sum), 1) : 1;
}

static struct series carried(const struct series *series)
{
	return (struct series){series->region, series->key, series->seen, series->rate,
			       .peak_rate = fmax(series->rate.calls, series->peak_rate / 2)};
}

void track_restart(struct track *track)
{
	size_t kept = 0;

	/* A key goes after an interval whose samples have not seen it. */
	ARRAY_EACH(series, &track->keys)
		if (!track->new_samples || series->counted || series->seen.calls ||
		    series->rate.calls)
			track->keys.items[kept++] = carried(series);
	track->keys.count = kept;
	track->all = carried(&track->all);
	track->gap_ns = track->unseen_ns = 0;
	track->new_samples = 0;
}

void track_free(struct track *track)
{
	ARRAY_FREE(&track->keys);
}
