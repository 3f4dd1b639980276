/* A table in as many blocks as a width needs, each with the labels. */
#pragma once

#include "base/lookup.h"
#include "output/document.h"

#include <stdio.h>

/* The labels that were shortened, numbered from 1. They point into the document. */
struct footnotes {
	ARRAY(const char *) names;
	struct lookup numbers;
};

int terminal_table_write(FILE *stream, const struct block *table, size_t width,
			 struct footnotes *footnotes);
