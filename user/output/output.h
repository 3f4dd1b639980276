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
	bool profiles;	    /* the snapshots may have one, so its formats are allowed */
	/* How the snapshots belong together, if there are several. */
	bool intervals, repeats;
	bool sums;     /* they are parts of one result, in every format */
	bool regroups; /* a sum's rows are `by` this; else several runs merge by region */
	enum grouping by;
};

struct output;

/* Fails now, not after the run, if the format is unknown or the path cannot be written. */
int output_open(const struct output_options *options, struct output **output, struct error *error);

/*
 * May reorder the snapshot's rows, or take it over and leave it zeroed. The first write puts the
 * file in place, atomically. Snapshots that are summed are written only by output_close: intervals
 * in HTML, and repeats in every format for people.
 */
int output_write(struct output *output, struct snapshot *snapshot, struct error *error);

/* The next part of a sum begins a run, whatever the number of its interval. */
void output_end_run(struct output *output);

struct comparison;
int output_write_comparison(struct output *output, const struct comparison *comparison,
			    struct error *error);

/* Finishes the file and frees `output`, which may be NULL. If unwritten, no file changes. */
int output_close(struct output *output, struct error *error);

/* Frees `output`, which may be NULL, without writing a sum that waits. */
void output_discard(struct output *output);
