#include "budget/sampling.h"

#include <math.h>

static const double TOLERANCE = 0.15;
static const double PROBE_COST_ERROR = 0.25; /* of a calibrated cost, in a real program */
enum {
	WINDOWS_LEAST = 4
};

void sampling_add(struct sampling *sampling, enum stretch_kind kind, const struct stretch *stretch)
{
	struct stretch *sum = &sampling->sums[kind];

	sum->work_ns += stretch->work_ns;
	sum->probes_ns += stretch->probes_ns;
	sum->calls += stretch->calls;
	sum->wall_ns += stretch->wall_ns;
	sampling->has_gaps |= kind == STRETCH_UNSEEN;
	if (kind != STRETCH_WINDOW)
		return;
	sampling->windows++;
	sampling->calls_squared += stretch->calls * stretch->calls;
	sampling->work_squared += stretch->work_ns * stretch->work_ns;
	sampling->calls_by_work += stretch->calls * stretch->work_ns;
}

/* The relative error of the windows' calls for each ns of work: two standard errors, and bias. */
static double rate_error(const struct sampling *sampling)
{
	const struct stretch *seen = &sampling->sums[STRETCH_WINDOW];
	double rate = seen->calls / seen->work_ns, count = sampling->windows;
	double scatter = sampling->calls_squared - 2 * rate * sampling->calls_by_work +
			 rate * rate * sampling->work_squared;

	return hypot(2 * sqrt(fmax(scatter, 0) * count / (count - 1)) / seen->calls,
		     PROBE_COST_ERROR * seen->probes_ns / seen->work_ns);
}

/*
 * Only the windows speak for the gaps between them. The exact stretches do not: a region is exact
 * while it is quiet.
 */
bool sampling_coverage(const struct sampling *sampling, double *coverage)
{
	const struct stretch *exact = &sampling->sums[STRETCH_EXACT];
	const struct stretch *seen = &sampling->sums[STRETCH_WINDOW];
	const struct stretch *unseen = &sampling->sums[STRETCH_UNSEEN];
	double calls = exact->calls + seen->calls, seen_work = exact->work_ns + seen->work_ns;
	double wall_ns = exact->wall_ns + seen->wall_ns + unseen->wall_ns, scale, error;

	*coverage = 1;
	if (!sampling->has_gaps)
		return true;
	if (sampling->cut_calls || sampling->lacks_work || unseen->work_ns <= 0 || seen_work <= 0)
		return false;
	if (sampling->windows < WINDOWS_LEAST || !seen->calls || seen->work_ns <= 0) {
		/* A short wait before its probes went in is the only gap that needs no windows. */
		*coverage = seen_work / (seen_work + unseen->work_ns);
		return *coverage >= 1 - TOLERANCE && !sampling->was_hot;
	}
	scale = unseen->work_ns / seen->work_ns;
	*coverage = calls / (calls + seen->calls * scale);
	error = (1 - *coverage) * rate_error(sampling);
	/* One factor must also do for its times, though exact and sampled calls may differ. */
	if (wall_ns > 0)
		error += fabs(wall_ns / *coverage / (wall_ns + (wall_ns - exact->wall_ns) * scale) -
			      1);
	return error <= TOLERANCE;
}
