/* The terminal, through ncurses. Only one thread may use it. */
#pragma once

#include "base/error.h"

#include <curses.h>

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_ALARM,
	STYLE_HISTORY,
	STYLE_HEADER,
	STYLE_SORTED,
	STYLE_SELECTED,
	STYLE_COUNT,
};

struct canvas {
	SCREEN *screen;
	bool has_unicode;
	attr_t styles[STYLE_COUNT];
};

/* Takes over stdin and stdout. With NO_COLOR, styles are only bold, dim and reverse. */
int canvas_open(struct canvas *canvas, struct error *error);
void canvas_close(struct canvas *canvas);

/* Takes the terminal's size anew, and paints all of it at the next refresh. */
void canvas_reset(void);

/* Draws printable text, cut at the screen's edge. Returns the column after it. */
int canvas_put(const struct canvas *canvas, int y, int x, enum style style, const char *text);
int canvas_width(const struct canvas *canvas, const char *text); /* as canvas_put draws it */
void canvas_fill(const struct canvas *canvas, int y, int x, int width, enum style style);
