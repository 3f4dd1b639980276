/* The figures that top shows for a process or a region: a column each. */
#pragma once

#include "model/ratios.h"
#include "output/units.h"

struct measure {
	enum {
		MEASURE_RATE, /* of an event; for a time, its share of the interval */
		MEASURE_RATIO,
		MEASURE_RESIDENT, /* of a process, as is its growth */
		MEASURE_GROWTH,
		/* Only regions have the rest. */
		MEASURE_PER_CALL,
		MEASURE_CALLS,
		MEASURE_P99,
		MEASURE_COVERAGE,
	} kind;
	size_t event;
	enum unit unit;
	struct ratio ratio;
	char group[sizeof(((struct ratio *)0)->name)]; /* printable; neighbours may share it */
	const char *title;
	size_t width, brief_width; /* of its widest figure with an error so far */
};

struct measures {
	ARRAY(struct measure) list;
};

/* Chooses them by the snapshot's events, the most wanted first. */
int measures_choose(const struct snapshot *snapshot, bool has_regions, struct measures *measures);

/* The first column of an event, or of "calls"; SIZE_MAX if there is none. */
size_t measures_find(const struct measures *measures, const char *name);

struct measure_value {
	struct figure figure;
	bool applies; /* a mean does not when no call completed */
};

struct measure_value measure_process(const struct measure *measure, const struct process_row *row,
				     const struct snapshot *snapshot);
struct measure_value measure_region(const struct measure *measure, const struct region_row *row,
				    const struct snapshot *snapshot);

/* Of a region that was not hit. That is 0 only if it was watched all the time. */
struct measure_value measure_idle_region(const struct measure *measure, bool was_sampled);

struct short_text measure_text(const struct measure *measure, struct measure_value value);

/* For a narrow screen: an error that is only the probes' shrinks to the mark of an estimate. */
struct measure_value measure_brief(struct measure_value value);

/* Widens the column for a figure with an error. It never narrows, so that columns seldom move. */
void measure_make_room(struct measure *measure, struct measure_value value);
