/*
 * The formats that only a snapshot with a profile has. Each returns 0 or -ENOMEM; write errors
 * stay in the stream.
 */
#pragma once

#include "model/snapshot.h"

#include <stdio.h>

/* A line for each stack: its names from the outermost, with semicolons, and its value. */
int folded_write(FILE *stream, const struct snapshot *snapshot);

/* One <svg> element that needs no network. It is a whole file, and fits in an HTML page too. */
int flame_graph_write(FILE *stream, const struct snapshot *snapshot);

/* A gzipped protocol buffer, as pprof and continuous profilers read. */
int pprof_write(FILE *stream, const struct snapshot *snapshot);

/* A record for each sample. */
int profile_csv_write(FILE *stream, const struct snapshot *snapshot);
