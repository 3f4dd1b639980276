/* Text from the target stays text. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

/* A malloc'd copy in valid UTF-8, with control and stray bytes as \xNN. NULL without memory. */
char *text_printable(const char *text);

/* The same for what printf would print. */
char *text_vprintable(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/* What printf would print, malloc'd and not yet printable. NULL without memory. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *text_vformat(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/* As text_printable, but only stray bytes change: for formats that escape controls themselves. */
char *text_valid(const char *text);

/* The length of the UTF-8 character at `text`, which goes to `code`; 0 for a stray byte. */
size_t text_decode(const char *text, unsigned *code);

/* Prints "regionstat: ", the message and a newline on stderr, printable but for its newlines. */
void text_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
