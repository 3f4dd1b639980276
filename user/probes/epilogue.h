/* Moves the probe of a return back to emulated instructions before its epilogue. */
#pragma once

#include "probes/planner.h"

enum {
	EPILOGUE_SPOTS_LIMIT = 32
};

struct epilogue_spots {
	size_t count;
	struct spot all[EPILOGUE_SPOTS_LIMIT];
};

/* Every path to the return passes exactly one of the spots. False if no such spots take a probe. */
bool epilogue_cover(const struct flow *flow, uint32_t return_step, struct epilogue_spots *spots);
