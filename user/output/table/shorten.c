#include "output/table/shorten.h"

#include "output/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define ELLIPSIS ".."

/* Steps over one character, and gives its width. */
static size_t step(const char **text)
{
	unsigned code;
	int width;

	*text += text_decode(*text, &code) ?: 1;
	width = wcwidth((wchar_t)code);
	return width < 0 ? 1 : width;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += step(&text);
	return width;
}

size_t text_fitting(const char *text, size_t width)
{
	const char *end = text, *next = text;

	for (size_t used = 0; *next && (used += step(&next)) <= width;)
		end = next;
	return end - text;
}

/* Empties the outermost brackets in place. Those that never close, as in operator<, stay. */
static void empty_brackets(char *name, char open, char close)
{
	char *to = name, *inside = nullptr;
	size_t depth = 0;

	for (const char *from = name; *from; from++) {
		if (*from == close && depth && !--depth && to - inside > (long)strlen(ELLIPSIS) &&
		    inside > name + 1)
			to = mempcpy(inside, ELLIPSIS, strlen(ELLIPSIS));
		*to++ = *from;
		if (*from == open && !depth++)
			inside = to;
	}
	*to = '\0';
}

char *text_shorten(const char *name, size_t width)
{
	char *shorter = strdup(name), *head_end;
	const char *tail;
	size_t rest, tail_width = (width - strlen(ELLIPSIS)) / 2;

	if (!shorter)
		return nullptr;
	if (text_width(shorter) > width)
		empty_brackets(shorter, '<', '>');
	if (text_width(shorter) > width)
		empty_brackets(shorter, '(', ')');
	rest = text_width(shorter);
	if (rest <= width)
		return shorter;
	for (tail = shorter; rest > tail_width;)
		rest -= step(&tail);
	head_end = shorter + text_fitting(shorter, width - strlen(ELLIPSIS) - rest);
	memmove(mempcpy(head_end, ELLIPSIS, strlen(ELLIPSIS)), tail, strlen(tail) + 1);
	return shorter;
}
