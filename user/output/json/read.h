/* Saved results back into snapshots. */
#pragma once

#include "base/error.h"
#include "model/snapshot.h"

#include <stdio.h>

/* May take over the snapshot, leaving it zeroed. A failure ends the reading. */
typedef int json_receiver(struct snapshot *snapshot, void *context, struct error *error);

/*
 * Hands over each of the one or more documents in `stream`. A message starts with `name`, and
 * says whether the file is cut short, damaged, of another program or of a newer release. Intervals
 * that end in half a line are no error: the last whole one gets a note, which goes to stderr too.
 */
int json_read(FILE *stream, const char *name, json_receiver *receive, void *context,
	      struct error *error);

/* The same for a path; "-" is stdin. */
int json_read_path(const char *path, json_receiver *receive, void *context, struct error *error);
