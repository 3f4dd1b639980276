/* A snapshot as one JSON document. */
#pragma once

#include "model/snapshot.h"

#include <stdio.h>

/*
 * Writes a line for each row, or one line in all. Returns 0 or -ENOMEM; write errors stay in
 * the stream. Memory does not grow with the number of rows.
 */
int json_write(FILE *stream, const struct snapshot *snapshot, bool one_line);
