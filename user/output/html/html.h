/* A document as one HTML file that needs no network. */
#pragma once

#include "output/document.h"

#include <stdio.h>

/* Fails only if the document did; write errors stay in the stream. */
int html_write(FILE *stream, const struct document *document);
