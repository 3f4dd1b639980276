/* Functions return 0 or a negative errno, and describe the cause where it is known. */
#pragma once

struct error {
	char text[1024]; /* no program name, no final newline; advice goes on indented lines */
};

/* Sets the message and returns `code`, a negative errno. */
int error_set(struct error *error, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* As error_set, followed by ": " and the system's text for `code`. */
int error_system(struct error *error, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The message, or the system's text for `code` if none was set. */
const char *error_text(const struct error *error, int code);
