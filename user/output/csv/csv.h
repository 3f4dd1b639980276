/* Snapshots as RFC 4180 CSV: a record for each process, region row and loss. */
#pragma once

#include "model/ratios.h"

#include <stdio.h>

/*
 * Returns 0 or -ENOMEM; write errors stay in the stream. All snapshots under one header need the
 * same events and `ratios`.
 */
int csv_write(FILE *stream, const struct snapshot *snapshot, const struct ratios *ratios,
	      bool with_header);

/* Writes one cell of text, so that a spreadsheet takes it as text. NULL is an empty cell. */
int csv_write_text(FILE *stream, const char *text);
