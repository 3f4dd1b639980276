/* Text from the target stays text. */
#pragma once

/* A malloc'd copy in valid UTF-8, with control and stray bytes as \xNN. NULL without memory. */
char *text_printable(const char *text);

/* Prints "regionstat: ", the message and a newline on stderr, printable but for its newlines. */
void text_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
