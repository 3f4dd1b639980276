#include "top/keys.h"

#include <curses.h>
#include <limits.h>
#include <string.h>

#define CONTROL(letter) ((letter) & 0x1f)

enum {
	ESCAPE = 0x1b,
	DELETE = 0x7f,
	FAR = INT_MAX / 2, /* more lines than there are */
};

const char KEYS_HELP[] =
	"Up Down PgUp PgDn Home End   move\n"
	"Left Right                   scroll the columns\n"
	"Enter                        every figure of the line, and its histogram\n"
	"F7 a                         find and measure the process's functions; go back\n"
	"Space + -   *                fold or unfold a process; all of them\n"
	"F5 t                         a tree of processes, or a list of regions\n"
	"F4 \\  F3 /                   filter by name or PID; Esc clears it\n"
	"F6 > <      I                sort by the next or previous column; invert\n"
	"P M T C N                    sort by CPU, minor faults, time, calls, name\n"
	"F2 r                         the last interval as stat prints it, with notes\n"
	"Z p                          pause the screen; the measurement goes on\n"
	"F1 h ?                       this help\n"
	"F10 q                        quit, or leave a page\n"
	"\n"
	"Figures are for the last interval, and a call counts when it ends. 100% is one\n"
	"thread. A region's figures include the regions inside it. The history is that\n"
	"of the sorted column, scaled to the line's own peak.\n"
	"\n"
	"\u00b1    the error at 95%; ~ is an estimate with none shown\n"
	"<    an upper limit: the figure is within its error of 0\n"
	">=   a lower bound\n"
	"?    not known\n";

/* How far a key moves; 0 for any other. */
static long motion_of(int key, long page_lines)
{
	switch (key) {
	case KEY_UP:
	case CONTROL('P'):
		return -1;
	case KEY_DOWN:
	case CONTROL('N'):
		return 1;
	case KEY_PPAGE:
		return -page_lines;
	case KEY_NPAGE:
		return page_lines;
	case KEY_HOME:
		return -FAR;
	case KEY_END:
		return FAR;
	default:
		return 0;
	}
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static void type(struct view *view, int key)
{
	size_t length = strlen(view->filter);

	if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		while (length && (view->filter[--length] & 0xc0) == 0x80)
			; /* back to the first byte of a UTF-8 character */
	} else if (key == ESCAPE || key == CONTROL('U')) {
		length = 0;
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(view->filter)) {
		view->filter[length++] = (char)key;
	}
	view->filter[length] = '\0';
	view->is_typing = key != ESCAPE && !is_enter(key);
}

/* A new order starts from its top. */
static void sort_by(struct view *view, size_t sort)
{
	view->sort = sort;
	view->scrolls_to_sort = true;
	view->cursor = view->followed = 0;
}

static void sort_by_name_of(struct view *view, const struct table_model *model, const char *name)
{
	size_t measure = measures_find(&model->measures, name);

	if (measure != SIZE_MAX)
		sort_by(view, measure);
}

/* The name is the column before the first: SORT_BY_NAME + 1 is 0. */
static void step_sort(struct view *view, const struct table_model *model, bool forwards)
{
	size_t columns = model->measures.list.count + 1;

	sort_by(view, (view->sort + 1 + (forwards ? 1 : columns - 1)) % columns - 1);
}

static void fold(struct view *view, struct table_model *model, int key)
{
	struct table_entry *selected = view_selected(view), *process;

	if (!selected || view->is_flat)
		return;
	process = selected->process ?: selected;
	process->is_folded = key == '-' || (key != '+' && !process->is_folded);
	if (process->is_folded)
		view->followed = process->id;
	if (key == '*')
		ARRAY_EACH(entry, &model->entries)
			(*entry)->is_folded = process->is_folded;
}

static void open_page(struct view *view, enum page page)
{
	view->page = view->page == page ? PAGE_TABLE : page;
	view->first_page_line = 0;
}

static void press_in_table(struct view *view, struct table_model *model, int key)
{
	static const char *const SORTS[] = {
		['P'] = "cpu-time", ['M'] = "minor-faults", ['T'] = "wall-time", ['C'] = "calls"};

	if (key < (int)LENGTH(SORTS) && SORTS[key])
		sort_by_name_of(view, model, SORTS[key]);
	else if (key == 'N')
		sort_by(view, SORT_BY_NAME);
	else if (key == '>' || key == '.' || key == KEY_F(6) || key == '<' || key == ',')
		step_sort(view, model, key != '<' && key != ',');
	else if (key == 'I')
		view->is_inverted = !view->is_inverted;
	else if (key == KEY_RIGHT)
		view->first_measure++;
	else if (key == KEY_LEFT)
		view->first_measure -= view->first_measure > 0;
	else if (key == ' ' || key == '+' || key == '-' || key == '*')
		fold(view, model, key);
	else if (key == 't' || key == KEY_F(5))
		view->is_flat = !view->is_flat && model->has_regions;
	else if (key == '/' || key == '\\' || key == KEY_F(3) || key == KEY_F(4))
		view->is_typing = true;
	else if (key == ESCAPE)
		view->filter[0] = '\0';
	else if (is_enter(key) && view_selected(view)) {
		view_move(view, 0);
		open_page(view, PAGE_DETAILS);
	}
}

enum key_effect keys_press(struct view *view, struct table_model *model, int key, long page_lines)
{
	long motion = motion_of(key, page_lines), page_line = (long)view->first_page_line + motion;
	bool quits = key == 'q' || key == KEY_F(10);

	if (key == CONTROL('C') || key == CONTROL('\\'))
		return EFFECT_QUIT;
	if (key == CONTROL('Z') || key == CONTROL('L'))
		return key == CONTROL('Z') ? EFFECT_SUSPEND : EFFECT_REPAINT;
	if (motion && view->page == PAGE_TABLE)
		view_move(view, motion);
	else if (motion)
		view->first_page_line = page_line < 0 ? 0 : page_line;
	else if (view->is_typing)
		type(view, key);
	else if (key == 'Z' || key == 'p')
		view->is_paused = !view->is_paused;
	else if (key == 'h' || key == '?' || key == KEY_F(1))
		open_page(view, PAGE_HELP);
	else if ((key == 'r' || key == KEY_F(2)) && model->intervals)
		open_page(view, PAGE_REPORT);
	else if (view->page != PAGE_TABLE && (quits || key == ESCAPE || is_enter(key)))
		view->page = PAGE_TABLE;
	else if (quits)
		return EFFECT_QUIT;
	else if (view->page == PAGE_TABLE && (key == 'a' || key == KEY_F(7)))
		return EFFECT_AUTO;
	else if (view->page == PAGE_TABLE)
		press_in_table(view, model, key);
	return EFFECT_REDRAW;
}
