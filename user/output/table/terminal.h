/* A document as plain text in columns. */
#pragma once

#include "output/document.h"

#include <stdio.h>

enum {
	TERMINAL_NARROWEST = 40 /* no width but 0 may be less */
};

/* The terminal's width; else $COLUMNS; else 0. */
unsigned terminal_width(FILE *stream);

/*
 * Nothing is lost to `width`: tables continue in further blocks, and a label that had to be
 * shortened is given whole below. With a width of 0, sentences stay on one line and tables get
 * 160 columns. Returns 0 or -ENOMEM; write errors stay in the stream.
 */
int terminal_write(FILE *stream, const struct document *document, unsigned width);
