/* What the keys do: htop's, where it has one for the job. */
#pragma once

#include "top/view.h"

enum key_effect {
	EFFECT_REDRAW,
	EFFECT_REPAINT, /* the terminal's content cannot be trusted */
	EFFECT_SUSPEND,
	EFFECT_AUTO, /* go into the selected process with -r auto, or come back out */
	EFFECT_QUIT,
};

/* `key` is as ncurses gives it. `page_lines` is how far a page key moves. */
enum key_effect keys_press(struct view *view, struct table_model *model, int key, long page_lines);

extern const char KEYS_HELP[];
