/* Turns the tracks into the report's calls. */
#include "budget/estimates.h"

#include <math.h>

/* How far one process's rate may be from its program's, as a share of that. */
static constexpr double PROCESS_DOUBT = 1.5;
static constexpr double OWN_WINDOWS_LEAST = 2;

static int add_estimate(struct budget_report *report, const struct workload *process,
			const struct series *series, struct estimate estimate)
{
	if (!estimate.calls && !estimate.noise)
		return 0;
	return ARRAY_ADD(&report->calls,
			 (struct unseen_calls){process->id, series->region, series->key,
					       estimate.calls, estimate.noise, estimate.bias});
}

static int report_own(struct budget_report *report, const struct workload *process,
		      const struct track *track)
{
	double noise_factor = track_noise_factor(track);
	int status = 0;

	ARRAY_EACH(series, &track->keys) {
		struct estimate estimate = track_estimate(track, series);

		estimate.calls += series->counted;
		estimate.noise *= noise_factor;
		status = status ?: add_estimate(report, process, series, estimate);
	}
	return status;
}

/* The program's noise is the same in all of its processes, so it adds up as a bias does. */
static int report_share(struct budget_report *report, const struct workload *process,
			const struct track *own, const struct track *pool, double unseen_ns)
{
	double share = pool->unseen_ns ? fmin(unseen_ns / pool->unseen_ns, 1) : 0;
	double noise_factor = track_noise_factor(pool);
	int status = 0;

	ARRAY_EACH(series, &pool->keys) {
		const struct series *seen = track_find(own, series->region, series->key);
		struct estimate all = track_estimate(pool, series);
		double calls = share * all.calls;
		double spread = fmax(PROCESS_DOUBT * calls, 2 * sqrt(calls));

		if (seen)
			spread = fmax(spread, track_estimate(own, seen).calls - calls);
		status = status
				 ?: add_estimate(
					    report, process, series,
					    (struct estimate){
						    calls + (seen ? seen->counted : 0),
						    hypot((1 - share) * spread,
							  share * share * noise_factor * all.noise),
						    share * (all.bias + (1 - share) * all.noise)});
	}
	return status;
}

static int report_process(struct budget_report *report, const struct workload *process,
			  const struct workload *program)
{
	static const struct track NONE;
	int status = 0;

	for (size_t i = 0; !status && i < program->tracks.count; i++) {
		const struct track *own =
			i < process->tracks.count ? &process->tracks.items[i] : &NONE;

		if (own->full_windows >= OWN_WINDOWS_LEAST)
			status = report_own(report, process, own);
		else if (program->tracks.items[i].keys.count)
			status = report_share(report, process, own, &program->tracks.items[i],
					      workload_unseen_ns(process, program, i));
	}
	return status;
}

int estimates_report(const struct estimates *estimates, struct budget_report *report)
{
	int status = 0;

	ARRAY_EACH(region, &estimates->regions) {
		struct region_report entry = region->report;

		entry.has_rate =
			!region->is_unmeasured && (region->was_counted || !region->was_unseen);
		status = status ?: ARRAY_ADD(&report->regions, entry);
	}
	ARRAY_EACH(process, &estimates->processes.all)
		status = status
				 ?: report_process(
					    report, process,
					    workloads_find(&estimates->programs, process->program));
	return status;
}
