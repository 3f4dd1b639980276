/* Rows that release 0.1 saved had a coverage, and no errors. */
#pragma once

#include "model/snapshot.h"

/*
 * Gives such a row the errors that its figures claimed, and bounds where it had no estimate.
 * `coverage` is NAN if it was unknown. Returns 0 or -ENOMEM.
 */
int json_upgrade_region(const struct snapshot *snapshot, struct region_row *row, double coverage,
			bool too_short);
