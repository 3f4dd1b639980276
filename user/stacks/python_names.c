#include "stacks/python_names.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
	REPLACEMENT_CHARACTER = 0xfffd
};

/* The C library's converters depend on the locale, or on files that may not be installed. */
static char *put_character(char *to, uint32_t character)
{
	unsigned more;

	if (!character || character > 0x10ffff || (character >= 0xd800 && character < 0xe000))
		character = REPLACEMENT_CHARACTER;
	more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	*to++ = (char)((more ? 0xff80 >> more : 0) | character >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	return to;
}

void python_text_to_utf8(const struct python_text *text, char utf8[static PYTHON_UTF8_ROOM])
{
	const char *end = utf8 + PYTHON_UTF8_ROOM - sizeof(uint32_t);
	size_t width = text->width, size = MIN(text->size, PYTHON_TEXT_ROOM);

	if (width != 1 && width != 2 && width != 4)
		size = 0;
	for (size_t at = 0; size && at + width <= size && utf8 < end; at += width) {
		uint32_t character = 0;

		memcpy(&character, (const char *)text->words + at, width);
		utf8 = put_character(utf8, character);
	}
	*utf8 = '\0';
}

static void cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), size = strlen(suffix);

	if (length >= size && strcmp(text + length - size, suffix) == 0)
		text[length - size] = '\0';
}

void python_module_of(const char *path, char module[static PYTHON_UTF8_ROOM])
{
	static const char FROZEN[] = "<frozen ";
	bool is_frozen = strncmp(path, FROZEN, strlen(FROZEN)) == 0, is_package_name = true;
	char *start = module, *last;

	snprintf(module, PYTHON_UTF8_ROOM, "%s", is_frozen ? path + strlen(FROZEN) : path);
	if (path[0] == '<') {
		module[is_frozen ? strcspn(module, ">") : 0] = '\0';
		return;
	}
	cut_suffix(module, ".py");
	cut_suffix(module, "/__init__");
	last = strrchr(module, '/');
	/* No package is called site-packages or python3.11. */
	for (char *at = module; last && at <= last; at++) {
		if (*at != '/') {
			is_package_name &= isalnum((unsigned char)*at) || *at == '_' || *at & 0x80;
			continue;
		}
		start = is_package_name && at > module ? start : at + 1;
		is_package_name = true;
		*at = '.';
	}
	memmove(module, start, strlen(start) + 1);
}
