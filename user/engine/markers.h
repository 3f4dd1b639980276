/*
 * With no region, the target's markers are measured. A run with regions starts more slowly and
 * holds its command, so the files are looked at first.
 */
#pragma once

#include "engine/run.h"

/* Not a failure: the run is to start again, with markers_imply. */
enum {
	MARKERS_FOUND = -ERESTART
};

bool markers_are_requested(const struct request *request);

/* A copy of `request` that borrows its memory, with every marker as its one region. */
struct request markers_imply(const struct request *request);

/* Each gives MARKERS_FOUND only if the request has no regions, and could have these. */

/* In the command's executable and the libraries that it is linked with. */
int markers_look_in_command(const struct request *request);

/* In the files that the adopted processes map, unless they are the whole host. */
int markers_look_in_targets(struct run *run);
