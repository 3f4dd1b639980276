#include "results/coverage.h"

#include "base/numbers.h"

#include <math.h>
#include <sys/param.h>

static bool runs_copy(const struct process_facts *process, const struct region *region)
{
	return process->unprobed->has_copies && region->is_copied;
}

bool coverage_ran_unprobed(const struct process_facts *process, const struct region *region)
{
	if (!process->unprobed)
		return false;
	ARRAY_EACH(file, &process->unprobed->files)
		if (*file == region->file)
			return true;
	return process->unprobed->is_of_all_files || runs_copy(process, region);
}

const struct region_report *coverage_report(const struct result_inputs *inputs,
					    const struct region *region)
{
	static const struct region_report NEVER_SAMPLED = {.exact = {1, .is_known = true}};
	size_t index = region_index_of(region->id);

	return index < inputs->budget->regions.count ? &inputs->budget->regions.items[index]
						     : &NEVER_SAMPLED;
}

/* Whether a row is shown only in a sum with those of other processes, or of other intervals. */
static bool is_only_a_part(const struct request *request)
{
	return request->is_service || (request->by == BY_REGION && request->split_argument < 0);
}

/* The windows stand for one process or key if it was there for them, and was seen often enough. */
static bool is_well_sampled(const struct result_inputs *inputs, const struct process_facts *process,
			    const struct observed *observed, uint64_t calls)
{
	double elapsed_ns = (double)(inputs->budget->until_ns - inputs->from_ns);

	return 2 * (1 - observed->share) <= TOLERANCE * sqrt((double)calls) &&
	       (double)process->elapsed_ns >= (1 - TOLERANCE) * elapsed_ns &&
	       (!observed->drifts || (double)calls >= (1 - TOLERANCE / 2) * observed->calls);
}

static struct observed observe(const struct result_inputs *inputs,
			       const struct process_facts *process, const struct tally *tally,
			       uint64_t calls)
{
	const struct region_report *report = coverage_report(inputs, tally->region);
	struct observed sampled = report->sampled, exact = report->exact;
	bool is_part = is_only_a_part(inputs->request);

	if (tally->is_sampled) {
		sampled.is_known &= is_part || sampled.share >= 1 - TOLERANCE ||
				    is_well_sampled(inputs, process, &sampled, calls);
		return sampled;
	}
	/* Unless a sampled row stands for its calls between windows, there may have been any
	 * number. */
	if (report->was_hot && !tally->has_sampled_twin && !(is_part && sampled.is_known))
		exact.is_known &= !process->totals->live_threads &&
				  process->totals->ended_ns <= report->exact_until_ns;
	return exact;
}

static double untimed_share(const struct tally *tally)
{
	uint64_t untimed = tally->calls[OUTCOME_UNTIMED];

	return untimed ? (double)untimed / (double)(untimed + tally->calls[OUTCOME_COMPLETED]) : 0;
}

struct coverage coverage_find(const struct result_inputs *inputs,
			      const struct process_facts *process, const struct tally *tally,
			      uint64_t calls)
{
	struct observed observed = observe(inputs, process, tally, calls);
	uint64_t work_ns = MAX(process->work_ns, 1);
	bool is_known = observed.is_known;
	double share = observed.share;

	/* With no call timed there are no totals, and the calls are exact. */
	is_known &= untimed_share(tally) <= TOLERANCE || !tally->calls[OUTCOME_COMPLETED];
	/* Nothing tells how many calls the sites cannot see, as of inlined copies. */
	is_known &= !tally->region->missing;
	if (coverage_ran_unprobed(process, tally->region)) {
		/* It cannot have worked for longer than it was unprobed, on one CPU. */
		double missed = (double)process->unprobed->ns / (double)work_ns;

		is_known &= !process->unprobed->is_unbounded && missed <= TOLERANCE &&
			    !runs_copy(process, tally->region);
		share *= 1 - MIN(missed, TOLERANCE);
	} else if (is_known && share >= 1) {
		return (struct coverage){process->work_ns, process->work_ns, .unknown = false};
	}
	return (struct coverage){MIN((uint64_t)((double)work_ns * fmax(share, 0)), work_ns - 1),
				 work_ns, .unknown = !is_known,
				 .skewed = is_known && observed.is_skewed,
				 .bursty_faults = is_known && observed.has_bursty_faults};
}

void coverage_judge_self(const struct result_inputs *inputs, const struct tally *tally,
			 size_t event_count, struct region_row *row)
{
	bool may_hide_children = tally->region->has_children && inputs->regions->all.count > 1;
	double unsure = may_hide_children ? (double)tally->partly_sampled_ns /
						    (double)MAX(tally->sums.total[SLOT_WALL], 1)
					  : 0;
	bool lost_outermost =
		row->abandoned || tally->calls[OUTCOME_UNSEEN] || tally->calls[OUTCOME_UNTIMED];
	double timed = 1 - untimed_share(tally);

	/* In an interval, inner calls may have ended and their outermost one not yet. */
	if (!lost_outermost && !inputs->request->interval_ns)
		figures_cap_self(row, event_count);
	for (size_t i = 0; i < event_count; i++) {
		struct count *self = &row->self[i], *total = &row->total[i];

		if (self->value == COUNT_UNKNOWN || total->value == COUNT_UNKNOWN)
			continue;
		/* Inner calls that completed keep what they used. */
		if (lost_outermost)
			total->value = MAX(total->value, self->value);
		if (unsure > TOLERANCE)
			self->value = COUNT_UNKNOWN;
		else
			self->share *= 1 - unsure;
		self->share *= timed;
		total->share *= timed;
		if (timed == 0)
			self->value = total->value = COUNT_UNKNOWN;
	}
}
