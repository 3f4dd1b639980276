#include "simulate/words.h"

#include <stdarg.h>
#include <stdio.h>

int words_add(word_list *words, const char *format, ...)
{
	char **word = ARRAY_PUSH(words);
	va_list arguments;
	int length;

	if (!word)
		return -ENOMEM;
	va_start(arguments, format);
	length = vasprintf(word, format, arguments);
	va_end(arguments);
	words->count -= length < 0;
	return length < 0 ? -ENOMEM : 0;
}

void words_free(word_list *words)
{
	ARRAY_EACH(word, words)
		free(*word);
	ARRAY_FREE(words);
}
