#include "profiler/unseen.h"

#include <math.h>

static constexpr double Z_95 = 1.96;

/* Sums over the slices, of one owner's pages p or of all. */
struct moments {
	double unseen;		     /* (w - 1) p */
	double whole, first, second; /* w p, w (w - 1) p and w (w - 1) p p */
};

static int compare_slices(const void *left, const void *right)
{
	const struct sliced_pages *a = left, *b = right;

	return COMPARE(a->slice, b->slice) ?: COMPARE(a->weight, b->weight);
}

static int compare_owners(const void *left, const void *right)
{
	const struct sliced_pages *a = left, *b = right;

	return COMPARE(a->owner, b->owner) ?: compare_slices(left, right);
}

/* They are sorted by slice. */
static struct moments moments_of(const struct sliced_pages *at, const struct sliced_pages *end)
{
	struct moments sum = {};

	while (at < end) {
		const struct sliced_pages *first = at;
		double weight = first->weight, pages = 0;

		for (; at < end && !compare_slices(at, first); at++)
			pages += at->pages;
		sum.unseen += (weight - 1) * pages;
		sum.whole += weight * pages;
		sum.first += weight * (weight - 1) * pages;
		sum.second += weight * (weight - 1) * pages * pages;
	}
	return sum;
}

/* By how much the slices differ. A few may agree by chance, so their mean is trusted less. */
static double variance_of(const struct slicing *slicing, struct moments sum)
{
	double mean =
		slicing->count > 3 ? sum.whole / slicing->weights * (1 - 3 / slicing->count) : 0;

	return fmax(sum.second - 2 * mean * sum.first + mean * mean * slicing->pairs, 0);
}

double unseen_add(const struct slicing *slicing, struct growth_totals totals,
		  struct sliced_pages *sliced, size_t sliced_count, struct owner_estimate *owners,
		  size_t owner_count)
{
	const struct sliced_pages *end = sliced + sliced_count;
	/* Slices miss or catch bursts, and a busy thread takes fewer faults under the hooks. */
	double ratio = totals.faults / fmax(slicing->seen_faults + slicing->unseen_faults, 1);
	double factor = isnan(ratio) ? 1 : fmin(fmax(ratio, 0.5), 1.5);
	double pages = 0, left, bias;
	struct moments all = {};

	if (sliced_count) {
		qsort(sliced, sliced_count, sizeof(*sliced), compare_slices);
		all = moments_of(sliced, end);
		qsort(sliced, sliced_count, sizeof(*sliced), compare_owners);
	}
	for (const struct sliced_pages *first = sliced, *at = sliced; first != end; first = at) {
		struct moments own;

		while (at < end && at->owner == first->owner)
			at++;
		own = moments_of(first, at);
		owners[first->owner].pages += factor * own.unseen;
		/* Owners rise and fall together, so each bears its share of the variance of all. */
		owners[first->owner].variance +=
			factor * factor *
			fmax(variance_of(slicing, own),
			     own.unseen / all.unseen * variance_of(slicing, all));
	}
	for (size_t i = 0; i < owner_count; i++)
		pages += owners[i].pages;
	left = fmax(totals.pages - pages, 0);
	bias = fmax(pages * fabs(ratio - 1) / factor, left) / Z_95;
	for (size_t i = 0; pages > 0 && i < owner_count; i++)
		owners[i].variance += owners[i].pages / pages * bias * bias;
	return left;
}
