/* A region's percentiles, and how far the calls that were observed support them. */
#pragma once

#include "model/figures.h"

/*
 * The latency below which `share` of the completed calls lie. Unknown if there are none, or if too
 * few observed calls lie beyond it. 1 gives the maximum, which is at least the longest wait.
 */
struct figure region_quantile(const struct region_row *row, double share);

/* Whether the typical call is within what the probes leave uncertain. */
bool region_is_too_short(const struct region_row *row);

/* Whether the calls that were timed stand for under half of all. */
bool region_lacks_latencies(const struct region_row *row);
