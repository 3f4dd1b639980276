/* The ways in which a region can be probed. */
#pragma once

enum probing {
	PROBING_WAITING, /* not yet let in */
	PROBING_EXACT,
	PROBING_COUNT, /* a window in which its calls are only counted */
	PROBING_TIME,  /* a window in which they go into rows */
	PROBING_OUT,
};

/* Which of its sites are attached. Only the entries come with their calibration probes. */
enum site_set {
	SITES_NONE,
	SITES_ENTRIES,
	SITES_ALL,
};

/* Whether calls that begin go into rows. */
static inline bool probing_accepts(enum probing probing)
{
	return probing == PROBING_EXACT || probing == PROBING_TIME;
}

static inline bool probing_is_window(enum probing probing)
{
	return probing == PROBING_COUNT || probing == PROBING_TIME;
}
