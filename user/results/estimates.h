/*
 * The best figures of a row that is not exact: its exact calls, plus what stacks show of the rest.
 * What stacks cannot show is scaled up from the calls in windows.
 */
#pragma once

#include "results/estimation.h"

/* Whether stacks show anything that goes to this tally. */
bool estimation_has_rest(const struct estimation *estimation, const struct tally *tally);

/* Fills in `estimated`. The row has its observed figures. */
int estimation_fill(const struct estimation *estimation, const struct tally *tally,
		    struct region_row *row);
