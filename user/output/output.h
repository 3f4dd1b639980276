/* Writes snapshots to a stream or a file, in one of the formats. */
#pragma once

#include "base/error.h"
#include "model/snapshot.h"

#include <stdio.h>

struct output_options {
	const char *path; /* NULL for `stream` */
	FILE *stream;
	const char *format; /* NULL to follow the path's extension, else a table */
	const char *sort;   /* an event's name, "calls" or "name"; NULL for wall-time */
	bool intervals;	    /* many snapshots will follow each other */
};

struct output;

/* Fails now, not after the run, if the format is unknown or the path cannot be written. */
int output_open(const struct output_options *options, struct output **output, struct error *error);

/* May reorder the snapshot's rows. The first write puts the file in place, atomically;
 * only HTML, which is one page for all intervals, waits for output_close. */
int output_write(struct output *output, struct snapshot *snapshot, struct error *error);

/* Tells of a part of the snapshot that will be written, for formats that draw counts over time. */
int output_note_part(struct output *output, const struct snapshot *part);

struct comparison;
int output_write_comparison(struct output *output, const struct comparison *comparison,
			    struct error *error);

/* Finishes the file and frees `output`, which may be NULL. If nothing was written, no file changes.
 */
int output_close(struct output *output, struct error *error);
