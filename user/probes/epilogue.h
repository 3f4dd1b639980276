/* Moves the probe of a return or a tail jump back to emulated instructions before it. */
#pragma once

#include "probes/planner.h"

enum {
	EPILOGUE_SPOTS_LIMIT = 32
};

struct epilogue_spots {
	size_t count;
	struct spot all[EPILOGUE_SPOTS_LIMIT];
};

struct epilogue_limits {
	bool slides;	/* if false, move it only if the exit itself cannot be probed */
	uint32_t entry; /* the step that has the entry's probe, or NO_STEP */
};

/*
 * Finds spots such that every path to the exit `way_out` passes exactly one, and none is in a loop.
 * False if there are none that can be probed.
 */
bool epilogue_cover(const struct flow *flow, struct spot way_out, struct epilogue_limits limits,
		    struct epilogue_spots *spots);
