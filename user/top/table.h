/* Draws the view's lines in columns. */
#pragma once

#include "top/canvas.h"
#include "top/view.h"

enum {
	TABLE_HEADER_LINES = 2
};

/* Fills the screen's lines from `top` to before `bottom`. Returns 0 or -ENOMEM. */
int table_draw(const struct canvas *canvas, struct view *view, const struct table_model *model,
	       int top, int bottom);
