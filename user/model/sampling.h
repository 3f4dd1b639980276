/* Coverage vouches for a row's calls. Whether it may scale an event too depends on the sample. */
#pragma once

#include "model/snapshot.h"

/*
 * Whether scaling is within 15%, at two standard errors, for one event of a sampled row.
 * `observed` is the row's total or its self.
 */
bool sampling_suffices(const struct snapshot *snapshot, const struct region_row *row,
		       const struct count *observed, size_t event);
