#include "results/tail_evidence.h"

#include <math.h>

struct bounds {
	double low, high;
};

static double clamp(double value, struct bounds bounds)
{
	return fmax(fmin(value, bounds.high), bounds.low);
}

void tail_evidence_apply(const struct tail_evidence *evidence, struct slot_estimate *total,
			 struct slot_estimate *self)
{
	const struct slot_estimate *windows = &evidence->windows;
	double certain = total->value - evidence->guessed, best = total->value, error, own;
	struct bounds possible = {certain, certain + evidence->doubtful};

	if (windows->at_least) {
		total->at_least = self->at_least = evidence->has_pointer_jump;
	} else {
		struct bounds timed = {windows->value - windows->bias,
				       windows->value + windows->bias};

		if (evidence->has_pointer_jump)
			possible.high = fmax(possible.high, fmin(timed.high, evidence->process));
		timed = (struct bounds){clamp(timed.low, possible), clamp(timed.high, possible)};
		if (best < timed.low || best > timed.high)
			best = clamp(windows->value, possible);
		if (!evidence->is_wait)
			possible = timed;
	}
	error = fmax(best - possible.low, possible.high - best);
	own = evidence->doubtful > 0 ? evidence->doubtful_self / evidence->doubtful : 1;
	self->value = fmax(self->value + own * (best - total->value), 0);
	self->bias += evidence->has_pointer_jump ? error : fmin(error, evidence->doubtful_self);
	total->value = best;
	total->bias += error;
}
