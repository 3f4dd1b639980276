/* A snapshot, condensed for a person. */
#pragma once

#include "base/lookup.h"
#include "model/order.h"
#include "model/runs.h"
#include "model/timeline.h"
#include "output/document.h"

struct summary_options {
	struct order order; /* the snapshot's rows are in it already */
	bool expanded;	    /* a page that scrolls and sorts takes charts, and many more rows */
	const struct timeline *timeline; /* optional: the intervals that the snapshot sums */
	const struct runs *runs;	 /* optional: the runs that it sums */
	struct lookup
		*shown_notes; /* optional: the notes of earlier intervals, which are not repeated */
};

/* Adds to `document`. Returns 0 or -ENOMEM. */
int summary_build(struct document *document, const struct snapshot *snapshot,
		  const struct summary_options *options);
