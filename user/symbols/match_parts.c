#include "symbols/match_parts.h"

#include "base/cleanup.h"
#include "symbols/go_table.h"
#include "symbols/symbol_name.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

int match_add_name(struct region_names *names, const char *text)
{
	char *copy = strdup(text);

	if (copy && ARRAY_ADD(&names->all, copy) == 0)
		return 0;
	free(copy);
	return -ENOMEM;
}

struct region_match *match_add(struct region_matches *matches, const char *name)
{
	struct region_match *match = ARRAY_PUSH(&matches->all);

	if (!match)
		return nullptr;
	*match = (struct region_match){.name = strdup(name)};
	if (match->name)
		return match;
	matches->all.count--;
	return nullptr;
}

void match_free(struct region_match *match)
{
	ARRAY_EACH(point, &match->begins)
		free(point->arguments);
	ARRAY_EACH(point, &match->ends)
		free(point->arguments);
	ARRAY_EACH(instance, &match->instances) {
		ARRAY_FREE(&instance->ranges);
		free(instance->where);
	}
	ARRAY_FREE(&match->begins);
	ARRAY_FREE(&match->ends);
	ARRAY_FREE(&match->instances);
	free(match->name);
	free(match->refusal);
	free(match->missing);
	free(match->extra);
}

void region_matches_free(struct region_matches *matches)
{
	ARRAY_EACH(match, &matches->all)
		match_free(match);
	ARRAY_FREE(&matches->all);
}

int match_set_text(char **text, const char *format, ...)
{
	va_list arguments;

	if (*text)
		return 0;
	va_start(arguments, format);
	if (vasprintf(text, format, arguments) < 0)
		*text = nullptr;
	va_end(arguments);
	return *text ? 0 : -ENOMEM;
}

int match_add_instance(struct region_match *match, struct lookup *seen, uint64_t function,
		       struct range_set *ranges, const char *where)
{
	struct address_ranges *instance;
	size_t size, index;

	range_set_finish(ranges);
	size = ranges->all.count * sizeof(*ranges->all.items);
	if (!size || lookup_find(seen, ranges->all.items, size, &index))
		return 0;
	if (lookup_set(seen, ranges->all.items, size, 0) ||
	    !(instance = ARRAY_PUSH(&match->instances)))
		return -ENOMEM;
	instance->function = function;
	instance->ranges.items = TAKE(ranges->all.items);
	instance->ranges.count = TAKE_OR(ranges->all.count, 0);
	instance->ranges.capacity = TAKE_OR(ranges->all.capacity, 0);
	return match_set_text(&instance->where, "%s", where);
}

const char *match_location(struct elf_file *file, uint64_t function, const char *path,
			   uint64_t line, char buffer[LOCATION_SIZE])
{
	struct function_bounds bounds;
	struct name name;

	if (elf_file_function_at(file, function, &bounds) && bounds.symbol)
		symbol_name(bounds.symbol, go_table_covers(file, function), FORM_PLAIN, &name);
	else
		snprintf(name.text, sizeof(name.text), "0x%" PRIx64, function);
	if (path)
		snprintf(buffer, LOCATION_SIZE, "%.200s (%.100s:%" PRIu64 ")", name.text,
			 basename(path), line);
	else
		snprintf(buffer, LOCATION_SIZE, "%.200s", name.text);
	return buffer;
}
