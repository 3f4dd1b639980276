/* After a tail jump, a stack may not say who made it. Then the calls that windows timed must. */
#pragma once

#include "events/estimates.h"

/* Of one region and slot. */
struct tail_evidence {
	double doubtful, guessed, doubtful_self; /* as in struct attribution */
	double process;				 /* its total */
	struct slot_estimate windows;		 /* `bias` is the whole error */
	bool is_wait;				 /* windows miss the long ones */
	bool has_pointer_jump;			 /* so it may be missing from any stack */
};

/* Corrects what the stacks gave where the windows contradict it, and widens its error. */
void tail_evidence_apply(const struct tail_evidence *evidence, struct slot_estimate *total,
			 struct slot_estimate *self);
