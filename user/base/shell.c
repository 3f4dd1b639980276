#include "base/shell.h"

#include <stdlib.h>
#include <string.h>

char *shell_quote(const char *word)
{
	static const char PLAIN[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
	static const char ESCAPED_QUOTE[] = "'\\''";
	char *quoted, *end;

	if (*word && !word[strspn(word, PLAIN)])
		return strdup(word);
	quoted = calloc(strlen(word) + 1, sizeof(ESCAPED_QUOTE));
	if (!quoted)
		return nullptr;
	for (end = stpcpy(quoted, "'"); *word; word++)
		end = *word == '\'' ? stpcpy(end, ESCAPED_QUOTE) : mempcpy(end, word, 1);
	*end = '\'';
	return quoted;
}
