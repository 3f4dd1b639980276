/* A list of strings that owns them. */
#pragma once

#include "base/array.h"

typedef ARRAY(char *) word_list;

[[gnu::format(printf, 2, 3)]] int words_add(word_list *words, const char *format, ...);
void words_free(word_list *words);
