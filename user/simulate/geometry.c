#include "simulate/geometry.h"

#include "base/cleanup.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#define EXAMPLE "L1D=32K:8,L2=1M:16,L3=32M:16"

static const char *const NAMES[CACHE_COUNT] = {"L1I", "L1D", "L2", "L3"};

enum {
	USUAL_LINE = 64,
	USUAL_WAYS = 8,
	SHORTEST_LINE = 32, /* callgrind wants a register to fit */
	LONGEST_LINE = 4096,
	LARGEST_CACHE = 1 << 30, /* callgrind holds a size in an int */
	WORD_SIZE = 32,
};

/* Reads 64, 32K or 1.25M, and moves past it. Gives 0 for anything else. */
static uint64_t take_size(const char **text)
{
	static const char UNITS[] = "KMG";
	const char *unit;
	double size;
	char *rest;

	if (!isdigit((unsigned char)**text))
		return 0;
	size = strtod(*text, &rest);
	unit = *rest ? strchr(UNITS, toupper((unsigned char)*rest)) : nullptr;
	if (unit)
		size *= 1 << 10 * (unit - UNITS + 1);
	*text = rest + (unit != nullptr);
	return size <= LARGEST_CACHE ? (uint64_t)size : 0;
}

static bool fit_level(struct cache_shape *cache, uint64_t line)
{
	uint64_t lines = cache->bytes / line, sets = 1;

	if (lines < 2 || !cache->ways || cache->ways > lines)
		return false;
	while (sets * 2 <= lines / cache->ways)
		sets *= 2;
	cache->ways = (lines + sets / 2) / sets;
	cache->bytes = sets * cache->ways * line;
	return true;
}

static bool fit(struct geometry *geometry)
{
	struct cache_shape *levels = geometry->levels;
	uint64_t line = geometry->line_bytes;
	bool fits = line >= SHORTEST_LINE && line <= LONGEST_LINE && !(line & (line - 1)) &&
		    levels[CACHE_L1D].bytes && (levels[CACHE_L2].bytes || !levels[CACHE_L3].bytes);

	if (!levels[CACHE_L1I].bytes)
		levels[CACHE_L1I] = levels[CACHE_L1D];
	for (int level = 0; fits && level < CACHE_COUNT; level++)
		fits = !levels[level].bytes || fit_level(&levels[level], line);
	return fits;
}

static bool take_name(const char **text, const char *name)
{
	size_t length = strlen(name);

	if (strncasecmp(*text, name, length) != 0 || (*text)[length] != '=')
		return false;
	*text += length + 1;
	return true;
}

static bool take_item(const char **text, struct geometry *geometry)
{
	if (take_name(text, "line")) {
		geometry->line_bytes = take_size(text);
		return true;
	}
	for (int level = 0; level < CACHE_COUNT; level++) {
		struct cache_shape *cache = &geometry->levels[level];

		if (!take_name(text, NAMES[level]))
			continue;
		*cache = (struct cache_shape){take_size(text), USUAL_WAYS};
		if (**text == ':') {
			++*text;
			cache->ways = take_size(text);
		}
		return cache->bytes;
	}
	return false;
}

int geometry_parse(const char *text, struct geometry *geometry, struct error *error)
{
	*geometry = (struct geometry){.line_bytes = USUAL_LINE};
	for (const char *rest = text; take_item(&rest, geometry); rest++) {
		if (!*rest && fit(geometry))
			return 0;
		if (*rest != ',')
			break;
	}
	return error_set(
		error, -EINVAL,
		"--caches takes LEVEL=SIZE[:WAYS] for each level, as in " EXAMPLE ", not '%.200s'\n"
		"  L1D is needed, and L3 needs L2; a size is at most 1G; line=BYTES is a power of two from 32",
		text);
}

/* An empty word if it cannot be read. */
static const char *read_word(const char *folder, int index, const char *name, char word[WORD_SIZE])
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/index%d/%s", folder, index, name);

	AUTO_FCLOSE FILE *file = fopen(path, "re");

	return file && fgets(word, WORD_SIZE, file) ? word : "";
}

static uint64_t read_size(const char *folder, int index, const char *name)
{
	char word[WORD_SIZE];
	const char *text = read_word(folder, index, name, word);

	return take_size(&text);
}

int geometry_read(const char *folder, struct geometry *geometry, struct error *error)
{
	uint64_t level;

	*geometry = (struct geometry){};
	for (int index = 0; (level = read_size(folder, index, "level")); index++) {
		char type[WORD_SIZE];

		if (level > CACHE_L3)
			continue;
		if (*read_word(folder, index, "type", type) == 'I') {
			if (level > 1)
				continue;
			level = CACHE_L1I;
		}
		geometry->levels[level] = (struct cache_shape){
			read_size(folder, index, "size"),
			read_size(folder, index, "ways_of_associativity") ?: USUAL_WAYS};
		if (level == CACHE_L1D)
			geometry->line_bytes = read_size(folder, index, "coherency_line_size");
	}
	return fit(geometry) ? 0
			     : error_set(error, -ENODATA,
					 "%s does not describe this CPU's caches\n"
					 "  to give them: --caches " EXAMPLE,
					 folder);
}

char *geometry_text(const struct geometry *geometry)
{
	static const char *const UNITS[] = {"", "K", "M", "G"};
	char *text = nullptr;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return nullptr;
	for (int level = 0; level < CACHE_COUNT && geometry->levels[level].bytes; level++) {
		uint64_t amount = geometry->levels[level].bytes;
		int unit = 0;

		for (; amount % 1024 == 0; amount /= 1024)
			unit++;
		fprintf(stream, "%s=%" PRIu64 "%s:%" PRIu64 ",", NAMES[level], amount, UNITS[unit],
			geometry->levels[level].ways);
	}
	fprintf(stream, "line=%" PRIu64, geometry->line_bytes);
	fclose(stream);
	return text;
}
