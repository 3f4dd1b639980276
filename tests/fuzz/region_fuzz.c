/* The region parser and name patterns. An input is a region, then a tab and a symbol. */
#include "base/cleanup.h"
#include "symbols/name_pattern.h"
#include "symbols/region_spec.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

static void check_spec(const struct region_spec *spec)
{
	size_t file_length = spec->file ? strlen(spec->file) + 1 : 0;

	require(strcmp(spec->text + file_length, spec->what) == 0);
	require(!spec->begin == (spec->kind == REGION_ADDRESS || spec->kind == REGION_LINES ||
				 spec->kind == REGION_AUTO));
	require(!!spec->end == (spec->kind == REGION_PAIR || spec->kind == REGION_USDT));
	require(spec->kind != REGION_LINES ||
		(spec->scope && spec->first_line && spec->first_line <= spec->last_line));
	region_spec_names_file(spec, "/lib/libz.so.1.2", "libz.so.1");
}

static void check_pattern(const char *text, const char *symbol)
{
	CLEANUP(name_pattern_free) struct name_pattern pattern;

	require(!name_pattern_compile(text, &pattern));
	name_pattern_matches(&pattern, symbol, false);
	name_pattern_matches(&pattern, symbol, true);
	name_pattern_matches_text(&pattern, symbol);
	symbol_name(symbol, false, FORM_PLAIN, pattern.scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *input = strndup((const char *)data, size);
	char *rest = input, *text = strsep(&rest, "\t\n"), *symbol = strsep(&rest, "\n");
	struct error error = {};
	struct region_spec spec;

	if (region_spec_parse(text, &spec, &error)) {
		require(error.text[0]);
		return 0;
	}
	check_spec(&spec);
	if (spec.begin)
		check_pattern(spec.begin, symbol ?: text);
	region_spec_free(&spec);
	return 0;
}
