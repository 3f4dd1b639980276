#include "budget/track.h"

#include "base/cleanup.h"

#include <math.h>

static constexpr unsigned SAMPLE_WINDOWS = 16;
static constexpr double PHASE_FACTOR = 3; /* such a change of load begins a new sample */
static constexpr double LOAD_LEAST = 1.0 / 16;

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

/* The sample's calls and their variance, with `last_ns` more at the last window's rate. */
static struct estimate estimate_sample(const struct track *track, const struct series *series,
				       double last_ns)
{
	const struct sample_sums *sample = &track->sample;
	double load = sample->load + last_ns * track->load;
	double factor = load > 0 ? (sample->gaps_ns + last_ns) / load : 0;
	double calls = series->sum.calls + last_ns * series->rate.calls;
	double ratio = load > 0 ? calls / load : 0;
	double steps = series->steps_squared - 2 * ratio * series->steps_by_load +
		       squared(ratio) * sample->steps_squared;

	return (struct estimate){factor * calls, .noise = factor * sqrt(fmax(steps, 0) / 2),
				 .bias = factor * (series->sum.bias + last_ns * series->rate.bias)};
}

static void close_series(const struct track *track, struct series *series, double last_ns)
{
	struct estimate sample = estimate_sample(track, series, last_ns);

	series->filled.calls += sample.calls;
	series->filled.bias += sample.bias;
	series->variance += squared(sample.noise) + squared(last_ns * series->rate.calls / 3 /
							    fmax(track->load, LOAD_LEAST));
	series->sum = (struct amount){};
	series->steps_squared = series->steps_by_load = 0;
}

static void close_sample(struct track *track, double last_ns)
{
	ARRAY_EACH(series, &track->keys)
		close_series(track, series, last_ns);
	close_series(track, &track->all, last_ns);
	track->sample = (struct sample_sums){};
}

/* It goes by the gaps alone. To go by what the windows saw would favour some of their findings. */
static bool is_sample_over(const struct track *track, double wall_ns)
{
	double now = track->gap_ns * track->sample.wall_ns,
	       before = track->sample.gaps_ns * wall_ns;

	return track->sample.windows >= SAMPLE_WINDOWS || now > PHASE_FACTOR * before ||
	       before > PHASE_FACTOR * now;
}

/*
 * A gap is filled from the windows on both sides. The variance comes from the step between them,
 * so a change of phase counts once, and not in every window after it.
 */
static void fill(const struct track *track, struct series *series, double length_ns, double load)
{
	struct amount rate = {series->seen.calls / length_ns, series->seen.bias / length_ns};
	struct amount before = track->has_rate ? series->rate : rate;
	double step =
		track->gap_ns * (track->has_rate ? rate.calls - before.calls : rate.calls / 2);

	series->sum.calls += track->gap_ns * (before.calls + rate.calls) / 2;
	series->sum.bias += track->gap_ns * (before.bias + rate.bias) / 2;
	series->steps_squared += squared(step);
	series->steps_by_load += track->has_rate ? step * track->gap_ns * (load - track->load) : 0;
	series->rate = rate;
	series->peak_rate = fmax(series->peak_rate, rate.calls / fmax(load, LOAD_LEAST));
	series->seen = (struct amount){};
}

void track_add_window(struct track *track, double cpu_ns, uint64_t from_ns, uint64_t until_ns)
{
	double length_ns = fmax((double)(until_ns - from_ns), 1), load = cpu_ns / length_ns;
	double wall_ns = track->has_rate ? (double)(from_ns - track->until_ns) : 0;
	double before = track->has_rate ? track->load : load;
	struct sample_sums *sample = &track->sample;

	if (sample->wall_ns && wall_ns && is_sample_over(track, wall_ns))
		close_sample(track, 0);
	ARRAY_EACH(series, &track->keys)
		fill(track, series, length_ns, load);
	fill(track, &track->all, length_ns, load);
	sample->gaps_ns += track->gap_ns;
	sample->wall_ns += wall_ns;
	sample->load += track->gap_ns * (before + load) / 2;
	sample->steps_squared += squared(track->gap_ns * (load - before));
	sample->windows++;
	track->gap_ns = 0;
	track->load = load;
	track->until_ns = until_ns;
	track->has_rate = true;
	track->full_windows += fmin(fmax(load, LOAD_LEAST), 1);
	track->windows++;
}

void track_end_phase(struct track *track)
{
	if (track->has_rate)
		close_sample(track, TAKE_OR(track->gap_ns, 0));
	track->has_rate = false;
}

void track_interrupt(struct track *track)
{
	if (track->has_rate)
		close_sample(track, 0);
	track->has_rate = false;
}

struct estimate track_estimate(const struct track *track, const struct series *series)
{
	struct estimate sample = estimate_sample(track, series, track->gap_ns);
	double calls = series->filled.calls + sample.calls;
	/* No window has followed the last gap, and any of the others may hide a phase. */
	double blind_ns = fmax(track->gap_ns, track->unseen_ns / (track->windows + 1));
	double carried = track->sample.windows ? 0 : sample.calls;
	double student = 1.96 + 2.5 / fmax(track->windows, 1);

	return (struct estimate){
		.calls = calls,
		.noise = sqrt(squared(student) * (series->variance + squared(sample.noise)) +
			      squared(fmax(blind_ns * series->peak_rate, carried)) + 4 * calls),
		.bias = series->filled.bias + sample.bias,
	};
}

double track_noise_factor(const struct track *track)
{
	double sum = 0;

	ARRAY_EACH(series, &track->keys)
		sum += squared(track_estimate(track, series).noise);
	return sum ? fmax(track_estimate(track, &track->all).noise / sqrt(sum), 1) : 1;
}

static struct series carried(const struct track *track, const struct series *series)
{
	return (struct series){series->region, series->key, series->seen, series->rate,
			       .peak_rate = fmax(series->rate.calls / fmax(track->load, LOAD_LEAST),
						 series->peak_rate / 2)};
}

void track_restart(struct track *track)
{
	size_t kept = 0;

	/* A key goes after an interval whose windows have not seen it. */
	ARRAY_EACH(series, &track->keys)
		if (!track->windows || series->counted || series->seen.calls || series->rate.calls)
			track->keys.items[kept++] = carried(track, series);
	track->keys.count = kept;
	track->all = carried(track, &track->all);
	track->gap_ns = track->unseen_ns = 0;
	track->sample = (struct sample_sums){};
	track->windows = 0;
}

void track_free(struct track *track)
{
	ARRAY_FREE(&track->keys);
}
