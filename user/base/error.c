#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_set(struct error *error, int code, const char *format, ...)
{
	struct error worded; /* the arguments may quote error->text */
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(worded.text, sizeof(worded.text), format, arguments);
	va_end(arguments);
	*error = worded;
	return code;
}

int error_system(struct error *error, int code, const char *format, ...)
{
	char action[sizeof(error->text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(action, sizeof(action), format, arguments);
	va_end(arguments);
	return error_set(error, code, "%s: %s", action, strerror(-code));
}

const char *error_text(const struct error *error, int code)
{
	return error->text[0] ? error->text : strerror(-code);
}
