/* Draws the whole screen: the status lines, the table or a page, and the bar of keys. */
#pragma once

#include "top/canvas.h"
#include "top/view.h"

/* `message` is the engine's latest, printable, or NULL. Returns 0 or -ENOMEM. */
int screen_draw(const struct canvas *canvas, struct view *view, struct table_model *model,
		const char *message);

/* How many lines of the table fit. */
long screen_page_lines(void);
