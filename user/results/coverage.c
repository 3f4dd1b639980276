#include "results/coverage.h"

#include "events/estimates.h"

#include <math.h>
#include <sys/param.h>

bool coverage_runs_copy(const struct process_facts *process, const struct region *region)
{
	return process->unprobed && process->unprobed->has_copies && region->is_copied;
}

bool coverage_ran_unprobed(const struct process_facts *process, const struct region *region)
{
	if (!process->unprobed)
		return false;
	ARRAY_EACH(file, &process->unprobed->files)
		if (*file == region->file)
			return true;
	return process->unprobed->is_of_all_files || coverage_runs_copy(process, region);
}

const struct region_report *coverage_report(const struct result_inputs *inputs,
					    const struct region *region)
{
	static const struct region_report NEVER_SAMPLED;
	size_t index = region_index_of(region->id);

	return index < inputs->budget->regions.count ? &inputs->budget->regions.items[index]
						     : &NEVER_SAMPLED;
}

bool coverage_was_sampled(const struct result_inputs *inputs, const struct process_facts *process,
			  const struct region *region)
{
	const struct region_report *report = coverage_report(inputs, region);
	bool ended_before = !process->totals->live_threads &&
			    process->totals->ended_ns <= report->exact_until_ns;

	return report->has_waited || (report->was_hot && !process->is_exempt && !ended_before);
}

bool coverage_lacks_sites(const struct region *region)
{
	return !region->is_planned || region->is_rejected || region->missing ||
	       region->is_unentered;
}

bool coverage_is_exact(const struct result_inputs *inputs, const struct process_facts *process,
		       const struct region *region)
{
	return !coverage_lacks_sites(region) && !coverage_was_sampled(inputs, process, region) &&
	       !coverage_ran_unprobed(process, region);
}

bool coverage_opens_every_call(const struct result_inputs *inputs, const struct region *region)
{
	const struct region_report *report = coverage_report(inputs, region);

	/* Nothing shows when a call that was only counted has ended. */
	return !coverage_lacks_sites(region) && !region->refusal && !region->is_copied &&
	       !report->was_hot && !report->has_waited && !report->has_ever_counted;
}

double coverage_uncounted(const struct result_inputs *inputs, const struct process_facts *process,
			  const struct region *region)
{
	if (coverage_lacks_sites(region) || (coverage_was_sampled(inputs, process, region) &&
					     !coverage_report(inputs, region)->has_rate))
		return 1;
	if (!coverage_ran_unprobed(process, region))
		return 0;
	if (process->unprobed->is_unbounded || coverage_runs_copy(process, region))
		return 1;
	/* It cannot have worked for longer than it was unprobed, on one CPU. */
	return fmin((double)process->unprobed->ns / (double)MAX(process->work_ns, 1), 1);
}

double coverage_without_stacks(const struct result_inputs *inputs,
			       const struct process_facts *process)
{
	double all_ns =
		slot_estimates_of(inputs->events, process->totals->total).of[SLOT_WALL].value;
	double with_ns =
		slot_estimates_of(inputs->events, process->totals->with_stacks).of[SLOT_WALL].value;

	return process->totals->with_stacks[SLOT_WALL] ? fmax(all_ns - with_ns, 0) / fmax(all_ns, 1)
						       : 1;
}
