/* Snapshots as RFC 4180 CSV: a record for each process, region row and loss. */
#pragma once

#include "model/ratios.h"

#include <stdio.h>

/* Zeroed until the header is written. The first snapshot fixes the columns. */
struct csv {
	bool started;
	struct ratios ratios;
};

/* Returns 0 or -ENOMEM; write errors stay in the stream. Snapshots must have the same events. */
int csv_write(struct csv *csv, FILE *stream, const struct snapshot *snapshot);
void csv_free(struct csv *csv);

/* Writes one cell of text, so that a spreadsheet takes it as text. NULL is an empty cell. */
int csv_write_text(FILE *stream, const char *text);
