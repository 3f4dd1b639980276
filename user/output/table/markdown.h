/* A document as GitHub-flavoured Markdown. */
#pragma once

#include "output/document.h"

#include <stdio.h>

/* Fails only if the document did; write errors stay in the stream. */
int markdown_write(FILE *stream, const struct document *document);
