#include "serve/metric_name.h"

#include "base/cleanup.h"
#include "output/text.h"

#include <ctype.h>
#include <string.h>

/* Lower-case letters and digits, with one _ for each run of anything else between them. */
static void simplify(char *name)
{
	char *end = name;
	bool needs_separator = false;

	for (const char *next = name; *next; next++) {
		int letter = (unsigned char)*next;

		if (!isascii(letter) || !isalnum(letter)) {
			needs_separator = end > name;
			continue;
		}
		if (TAKE_OR(needs_separator, false))
			*end++ = '_';
		*end++ = (char)tolower(letter);
	}
	*end = '\0';
}

static bool strip_suffix(char *name, const char *ending)
{
	size_t length = strlen(name), suffix_length = strlen(ending);

	if (length <= suffix_length || strcasecmp(name + length - suffix_length, ending) != 0)
		return false;
	name[length - suffix_length] = '\0';
	return true;
}

char *metric_name_of(const char *event, enum unit unit)
{
	static const struct {
		const char *modifier, *word;
	} MODES[] = {{":u", "_user"}, {":k", "_kernel"}, {":uk", "_all"}, {":ku", "_all"}};
	AUTO_FREE char *stem = strdup(event);
	const char *mode = "";

	if (!stem)
		return nullptr;
	for (size_t i = 0; !mode[0] && i < LENGTH(MODES); i++)
		mode = strip_suffix(stem, MODES[i].modifier) ? MODES[i].word : "";
	simplify(stem);
	if (unit == UNIT_NS)
		strip_suffix(stem, "_time");
	return text_format("%s%s%s", stem, mode, unit == UNIT_NS ? "_seconds" : "");
}
