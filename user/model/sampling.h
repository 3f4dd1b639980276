/*
 * Whether a sampled row's events can be scaled up. Its coverage is enough to scale its calls, but a
 * rare or uneven event also needs a large enough sample.
 */
#pragma once

#include "model/figures.h"

/*
 * Whether scaling is within 15%, at two standard errors, for one event of a sampled row.
 * `observed` is the row's total or its self.
 */
bool sampling_suffices(const struct snapshot *snapshot, const struct region_row *row,
		       const struct count *observed, size_t event);

/* The estimate for an event, or the observed count as a lower bound if the sample is too small. */
struct figure region_total(const struct snapshot *snapshot, const struct region_row *row,
			   size_t event);
struct figure region_self(const struct snapshot *snapshot, const struct region_row *row,
			  size_t event);
