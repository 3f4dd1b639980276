#include "top/canvas.h"

#include "base/cleanup.h"
#include "output/table/shorten.h"
#include "output/units.h"

#include <errno.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
	ESCAPE_DELAY_MS = 25,
	OWN_COLOR = -1, /* the terminal's */
};

static const struct {
	attr_t without_color, with_color;
	short foreground, background;
} STYLES[STYLE_COUNT] = {
	[STYLE_PLAIN] = {A_NORMAL, A_NORMAL, OWN_COLOR, OWN_COLOR},
	[STYLE_STRONG] = {A_BOLD, A_BOLD, OWN_COLOR, OWN_COLOR},
	[STYLE_FAINT] = {A_DIM, A_DIM, OWN_COLOR, OWN_COLOR},
	[STYLE_ALARM] = {A_BOLD, A_BOLD, COLOR_RED, OWN_COLOR},
	[STYLE_HISTORY] = {A_NORMAL, A_NORMAL, COLOR_CYAN, OWN_COLOR},
	[STYLE_HEADER] = {A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_GREEN},
	[STYLE_SORTED] = {A_BOLD, A_NORMAL, COLOR_BLACK, COLOR_CYAN},
	[STYLE_SELECTED] = {A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_CYAN},
};

static void choose_styles(struct canvas *canvas)
{
	bool colored = !*(getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK &&
		       use_default_colors() == OK;

	for (int style = 0; style < STYLE_COUNT; style++) {
		canvas->styles[style] = STYLES[style].without_color;
		if (colored && init_pair((short)(style + 1), STYLES[style].foreground,
					 STYLES[style].background) == OK)
			canvas->styles[style] = STYLES[style].with_color | COLOR_PAIR(style + 1);
	}
}

int canvas_open(struct canvas *canvas, struct error *error)
{
	static const char INSTEAD[] = "\n  for a log or a pipe: regionstat stat -I 1s";

	*canvas = (struct canvas){.has_unicode = !strcmp(nl_langinfo(CODESET), "UTF-8")};
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return error_set(error, -ENOTTY, "top needs a terminal%s", INSTEAD);
	canvas->screen = newterm(nullptr, stdout, stdin);
	if (!canvas->screen || !tigetstr("cup")) {
		canvas_close(canvas);
		return error_set(error, -ENOTTY,
				 "top cannot draw on a terminal of type '%s': try TERM=xterm%s",
				 getenv("TERM") ?: "", INSTEAD);
	}
	raw();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	choose_styles(canvas);
	return 0;
}

void canvas_close(struct canvas *canvas)
{
	if (!canvas->screen)
		return;
	if (!isendwin())
		endwin();
	delscreen(canvas->screen);
	canvas->screen = nullptr;
}

void canvas_reset(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

static const char ASCII_SIGN[] = "+-";

static const char *find_unprintable_sign(const struct canvas *canvas, const char *text)
{
	return canvas->has_unicode ? nullptr : strstr(text, PLUS_MINUS);
}

int canvas_width(const struct canvas *canvas, const char *text)
{
	int width = (int)text_width(text);

	for (; (text = find_unprintable_sign(canvas, text)); text++)
		width++;
	return width;
}

int canvas_put(const struct canvas *canvas, int y, int x, enum style style, const char *text)
{
	AUTO_FREE char *copy = find_unprintable_sign(canvas, text) ? strdup(text) : nullptr;

	static_assert(sizeof(PLUS_MINUS) == sizeof(ASCII_SIGN));
	for (char *sign = copy; sign && (sign = strstr(sign, PLUS_MINUS));)
		sign = mempcpy(sign, ASCII_SIGN, strlen(ASCII_SIGN));
	text = copy ?: text;
	if (x < COLS) {
		attrset(canvas->styles[style]);
		mvaddnstr(y, x, text, (int)text_fitting(text, COLS - x));
	}
	return x + (int)text_width(text);
}

void canvas_fill(const struct canvas *canvas, int y, int x, int width, enum style style)
{
	attrset(A_NORMAL);
	mvhline(y, x, ' ' | canvas->styles[style], width);
}
