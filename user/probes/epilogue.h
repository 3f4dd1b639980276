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
	bool slides;	/* else only where the way out itself takes no probe */
	uint32_t entry; /* the step that has the entry's probe, or NO_STEP */
};

/*
 * Every path to the way out passes exactly one of the spots, and none is in a loop. False if no
 * such spots take a probe.
 */
bool epilogue_cover(const struct flow *flow, struct spot way_out, struct epilogue_limits limits,
		    struct epilogue_spots *spots);
