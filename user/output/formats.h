/* The table of output formats. Help, completion and error messages are all derived from it. */
#pragma once

#include "base/error.h"
#include "model/comparison.h"
#include "model/ratios.h"
#include "output/document.h"

#include <stdio.h>

/* What a writer of data needs to know of the other snapshots in its stream. */
struct write_context {
	bool is_first;
	bool is_series;	      /* intervals or repeats: more snapshots may follow */
	struct ratios ratios; /* those of the first snapshot, so that columns stay the same */
};

/*
 * A format for people has only `write_document`. A format for programs has `write_snapshot` and
 * `write_changes`, or only `write_profile` if it can hold nothing but a profile. Writers return 0
 * or -ENOMEM, and leave write errors in the stream.
 */
struct format {
	const char *name;
	const char *extensions[3];
	int (*write_document)(FILE *stream, const struct document *document);
	bool is_page; /* has charts and many more rows, and cannot be appended to */
	int (*write_snapshot)(FILE *stream, const struct snapshot *snapshot,
			      const struct write_context *context);
	int (*write_changes)(FILE *stream, const struct comparison *comparison);
	int (*write_profile)(FILE *stream,
			     const struct snapshot *snapshot); /* used if there is one */
};

/* By name, else by the path's extension, else the table. Both strings are optional. */
int format_find(const char *name, const char *path, const struct format **format,
		struct error *error);

/* Fails if the format needs a profile and there is none. */
int format_check(const struct format *format, bool has_profile, struct error *error);

/* Writes "table, json, ..." into `buffer`, and returns it. */
const char *format_names(bool with_profile_formats, char *buffer, size_t size);
