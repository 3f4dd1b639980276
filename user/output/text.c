#include "output/text.h"

#include "base/cleanup.h"

#include <string.h>

size_t text_decode(const char *text, unsigned *code)
{
	static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* Line separators and the marks that reorder text mislead a reader as much as ESC does. */
static bool is_control(unsigned code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static bool is_control_but_newline(unsigned code)
{
	return code != '\n' && is_control(code);
}

static char *escape(const char *text, bool (*unwanted)(unsigned code))
{
	char *copy = malloc(strlen(text) * strlen("\\xNN") + 1), *end = copy;

	if (!copy)
		return nullptr;
	while (*text) {
		unsigned code;
		size_t length = text_decode(text, &code);

		if (length && !(unwanted && unwanted(code))) {
			end = mempcpy(end, text, length);
			text += length;
		} else {
			end += sprintf(end, "\\x%02x", (unsigned char)*text++);
		}
	}
	*end = '\0';
	return copy;
}

char *text_printable(const char *text)
{
	return escape(text, is_control);
}

char *text_vformat(const char *format, va_list arguments)
{
	char *text;

	return vasprintf(&text, format, arguments) < 0 ? nullptr : text;
}

char *text_vprintable(const char *format, va_list arguments)
{
	AUTO_FREE char *raw = text_vformat(format, arguments);

	return raw ? text_printable(raw) : nullptr;
}

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = text_vformat(format, arguments);
	va_end(arguments);
	return text;
}

char *text_valid(const char *text)
{
	return escape(text, nullptr);
}

void text_complain(const char *format, ...)
{
	AUTO_FREE char *message = nullptr, *printable = nullptr;
	va_list arguments;

	va_start(arguments, format);
	message = text_vformat(format, arguments);
	va_end(arguments);
	printable = message ? escape(message, is_control_but_newline) : nullptr;
	fprintf(stderr, "regionstat: %s\n", printable ? printable : "out of memory");
}
