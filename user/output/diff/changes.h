/* A comparison for a person, and as data. Each returns 0 or -ENOMEM. */
#pragma once

#include "model/comparison.h"
#include "output/document.h"

#include <stdio.h>

/* Adds to `document`. With `expanded`, it takes many more rows. */
int changes_build(struct document *document, const struct comparison *comparison, bool expanded);

/* Write errors stay in the stream. */
int changes_write_json(FILE *stream, const struct comparison *comparison);
int changes_write_csv(FILE *stream, const struct comparison *comparison);
