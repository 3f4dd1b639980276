/* Widths on a screen, and names that fit them. Text must be printable, and the locale UTF-8. */
#pragma once

#include <stddef.h>

size_t text_width(const char *text);

/* The bytes of the longest start of `text` that fits in `width`. */
size_t text_fitting(const char *text, size_t width);

/*
 * A malloc'd name of at most `width`, which is 3 or more. Template arguments go first, then
 * parameters, then the middle. NULL without memory.
 */
char *text_shorten(const char *name, size_t width);
