#include "results/coverage.h"

#include "base/clock.h"
#include "base/numbers.h"

#include <math.h>
#include <sys/param.h>

bool coverage_gap_hides(const struct gap *gap, const struct region *region)
{
	if (gap && gap->has_copies && region->is_copied)
		return true;
	if (gap)
		ARRAY_EACH(file, &gap->files)
			if (*file == region->file)
				return true;
	return gap && gap->is_of_all_files;
}

const struct sampling *coverage_sampling(const struct collector *collector, uint32_t region)
{
	static const struct sampling UNSAMPLED;

	return region < collector->governor->regions.count
		       ? &collector->governor->regions.items[region].sampling
		       : &UNSAMPLED;
}

/* Whether a row is shown only in a sum with those of other processes, or of other intervals. */
static bool is_only_a_part(const struct request *request)
{
	return request->is_service || (request->by == BY_REGION && request->split_argument < 0);
}

/* They do for one process or key if it was there for them, and was seen in them often enough. */
static bool windows_speak_for(const struct collector *collector, const struct subject *subject,
			      const struct observed *observed, uint64_t calls)
{
	double elapsed_ns = (double)(clock_ns(CLOCK_MONOTONIC) - collector->from_ns);

	return 2 * (1 - observed->share) <= TOLERANCE * sqrt((double)calls) &&
	       (double)subject->elapsed_ns >= (1 - TOLERANCE) * elapsed_ns &&
	       (!observed->drifts || (double)calls >= (1 - TOLERANCE / 2) * observed->calls);
}

static struct observed observe(const struct collector *collector, const struct subject *subject,
			       const struct tally *tally, uint64_t calls)
{
	const struct sampling *sampling = coverage_sampling(collector, tally->region);
	struct observed sampled = sampling_coverage(sampling),
			exact = sampling_exact_coverage(sampling);
	bool is_part = is_only_a_part(collector->request);

	if (tally->is_sampled) {
		sampled.is_known &= is_part || sampled.share >= 1 - TOLERANCE ||
				    windows_speak_for(collector, subject, &sampled, calls);
		return sampled;
	}
	/* Unless a sampled row stands for its calls in the gaps, there may have been any number. */
	if (sampling->was_hot && !tally->has_sampled_twin && !(is_part && sampled.is_known))
		exact.is_known &=
			!subject->totals->live_threads &&
			subject->totals->ended_ns <=
				collector->governor->regions.items[tally->region].exact_until_ns;
	return exact;
}

static double untimed_share(const struct tally *tally)
{
	uint64_t untimed = tally->calls[OUTCOME_UNTIMED];

	return untimed ? (double)untimed / (double)(untimed + tally->calls[OUTCOME_COMPLETED]) : 0;
}

struct coverage coverage_find(const struct collector *collector, const struct subject *subject,
			      const struct tally *tally, uint64_t calls)
{
	const struct region *region = &collector->placement->binaries->regions.items[tally->region];
	struct observed observed = observe(collector, subject, tally, calls);
	uint64_t work_ns = MAX(subject->work_ns, 1);
	bool is_known = observed.is_known;
	double share = observed.share;

	/* With no call timed there are no totals, and the calls are exact. */
	is_known &= untimed_share(tally) <= TOLERANCE || !tally->calls[OUTCOME_COMPLETED];
	/* Nothing tells how many calls the sites cannot see, as of inlined copies. */
	is_known &= !region->missing;
	if (coverage_gap_hides(subject->gap, region)) {
		/* It cannot have worked for longer than the gap lasted, on one CPU. */
		double missed = (double)subject->gap->ns / (double)work_ns;

		is_known &= !subject->gap->is_unbounded && missed <= TOLERANCE &&
			    !(subject->gap->has_copies && region->is_copied);
		share *= 1 - MIN(missed, TOLERANCE);
	} else if (is_known && share >= 1) {
		return (struct coverage){subject->work_ns, subject->work_ns, .unknown = false};
	}
	return (struct coverage){MIN((uint64_t)((double)work_ns * fmax(share, 0)), work_ns - 1),
				 work_ns, .unknown = !is_known,
				 .skewed = is_known && observed.is_uneven,
				 .bursty_faults = is_known && observed.is_clumped};
}

void coverage_judge_self(const struct collector *collector, const struct tally *tally,
			 const struct region *region, struct region_row *row)
{
	double shaded = region->has_children && collector->placement->binaries->regions.count > 1 &&
					tally->partly_sampled_ns
				? (double)tally->partly_sampled_ns / (double)MAX(tally->total[SLOT_WALL], 1)
				: 0;
	bool lost_outermost =
		row->abandoned || tally->calls[OUTCOME_UNSEEN] || tally->calls[OUTCOME_UNTIMED];
	double timed = 1 - untimed_share(tally);

	for (size_t i = 0; i < collector->snapshot.events.count; i++) {
		struct count *self = &row->self[i], *total = &row->total[i];

		if (self->value == COUNT_UNKNOWN || total->value == COUNT_UNKNOWN)
			continue;
		/* Inner calls that completed keep theirs. Otherwise the excess is the correction's
		 * error. */
		if (self->value > total->value && lost_outermost)
			total->value = self->value;
		else if (self->value > total->value && !collector->request->interval_ns)
			self->value = total->value;
		if (shaded > TOLERANCE)
			self->value = COUNT_UNKNOWN;
		else
			self->share *= 1 - shaded;
		self->share *= timed;
		total->share *= timed;
		if (timed == 0)
			self->value = total->value = COUNT_UNKNOWN;
	}
}
