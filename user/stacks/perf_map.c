#include "stacks/perf_map.h"

#include "base/array.h"
#include "base/cleanup.h"

#include <ctype.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

/* Of more than this at once, only the end is read, which has the newest code. */
static constexpr off_t READ_MOST = 64 << 20;
static constexpr size_t CHUNK_SIZE = 64 << 10;
/* For a symbol's node in the tree, and the allocator's headers. */
static constexpr size_t SYMBOL_OVERHEAD = 64;

static int compare_ranges(const void *left, const void *right)
{
	const struct perf_symbol *a = left, *b = right;

	return (a->start > b->start + b->size - 1) - (b->start > a->start + a->size - 1);
}

static size_t memory_of(const struct perf_symbol *symbol)
{
	return SYMBOL_OVERHEAD + sizeof(*symbol) + strlen(symbol->label) + symbol->sample_size;
}

static void remove_symbol(struct perf_map *map, struct perf_symbol *symbol)
{
	tdelete(symbol, &map->symbols, compare_ranges);
	*map->room += memory_of(symbol);
	map->count--;
	free(symbol->sample);
	free(symbol);
}

void perf_map_drop(struct perf_map *map, struct perf_symbol *symbol)
{
	map->has_reused_code |= symbol->is_used;
	remove_symbol(map, symbol);
}

void perf_map_keep_sample(struct perf_map *map, struct perf_symbol *symbol, uint8_t *sample,
			  uint32_t size)
{
	if (!sample || *map->room < size) {
		free(sample);
		return;
	}
	symbol->sample = sample;
	symbol->sample_size = size;
	*map->room -= size;
}

/* Takes over the symbol. */
static int add_symbol(struct perf_map *map, struct perf_symbol *symbol)
{
	struct perf_symbol **node;

	while ((node = tsearch(symbol, &map->symbols, compare_ranges)) && *node != symbol) {
		bool is_same = strcmp((*node)->label, symbol->label) == 0;

		map->has_reused_code |= (*node)->is_used && !is_same;
		symbol->is_used |= (*node)->is_used && is_same;
		remove_symbol(map, *node);
	}
	if (!node) {
		free(symbol);
		return -ENOMEM;
	}
	map->count++;
	map->symbols_added++;
	*map->room -= memory_of(symbol);
	return 0;
}

/* With or without 0x, and followed by blanks. */
static bool take_number(char **text, uint64_t *number)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, text, 16);
	if (errno || !isblank((unsigned char)**text))
		return false;
	*text += strspn(*text, " \t");
	return true;
}

static int take_line(struct perf_map *map, const char *bytes, size_t length)
{
	char line[PERF_MAP_LINE_ROOM], *label = line;
	struct perf_symbol range = {}, *symbol;

	length = MIN(length, sizeof(line) - 1);
	while (length && isspace((unsigned char)bytes[length - 1]))
		length--;
	*(char *)mempcpy(line, bytes, length) = '\0';
	if (!take_number(&label, &range.start) || !take_number(&label, &range.size) || !*label ||
	    range.start + range.size < range.start) {
		map->bad_lines += length > 0;
		return 0;
	}
	if (!range.size)
		return 0;
	/* What it replaces must not keep its old name. */
	if (*map->room < SYMBOL_OVERHEAD + sizeof(range) + sizeof(line)) {
		map->is_partial = true;
		for (struct perf_symbol **old;
		     (old = tfind(&range, &map->symbols, compare_ranges));)
			perf_map_drop(map, *old);
		return 0;
	}
	symbol = malloc(sizeof(*symbol) + strlen(label) + 1);
	if (!symbol)
		return -ENOMEM;
	*symbol = range;
	memcpy(symbol->label, label, strlen(label) + 1);
	return add_symbol(map, symbol);
}

/* Moves the offset on, but not into a line that is still being written. */
static int take_chunk(struct perf_map *map, const char *chunk, size_t size)
{
	const char *at = chunk, *end = chunk + size;
	int status = 0;

	while (!status && at < end) {
		const char *newline = memchr(at, '\n', end - at);

		if (!newline && !map->is_in_line && end - at < PERF_MAP_LINE_ROOM)
			break;
		if (!map->is_in_line)
			status = take_line(map, at, (newline ?: end) - at);
		map->is_in_line = !newline;
		at = newline ? newline + 1 : end;
	}
	map->offset += at - chunk;
	return status;
}

static void read_last_bytes(const struct perf_map *map, int fd, char *bytes)
{
	off_t size = MIN(map->offset, (off_t)sizeof(map->last_bytes));

	memset(bytes, 0, sizeof(map->last_bytes));
	if (pread(fd, bytes, size, map->offset - size) != size)
		memset(bytes, 0xff, sizeof(map->last_bytes));
}

static bool has_only_grown(const struct perf_map *map, int fd, const struct stat *now)
{
	char bytes[sizeof(map->last_bytes)];

	read_last_bytes(map, fd, bytes);
	return now->st_ino == map->read_as.st_ino && now->st_size > map->read_as.st_size &&
	       memcmp(bytes, map->last_bytes, sizeof(bytes)) == 0;
}

bool perf_map_is_current(const struct perf_map *map, const struct stat *now)
{
	const struct stat *before = &map->read_as;

	return now->st_ino == before->st_ino && now->st_size == before->st_size &&
	       now->st_mtim.tv_sec == before->st_mtim.tv_sec &&
	       now->st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

int perf_map_read(struct perf_map *map, int fd)
{
	AUTO_FREE char *chunk = nullptr;
	struct stat now;
	int status = 0;

	if (fstat(fd, &now) || perf_map_is_current(map, &now))
		return 0;
	if (!has_only_grown(map, fd, &now)) {
		map->offset = 0;
		map->bad_lines = 0;
		map->is_in_line = false;
	}
	if (now.st_size - map->offset > READ_MOST) {
		map->has_reused_code |= map->count > 0;
		perf_map_free(map);
		map->offset = now.st_size - READ_MOST;
		map->is_partial = map->is_in_line = true;
	}
	map->read_as = now;
	chunk = malloc(CHUNK_SIZE);
	if (!chunk)
		return -ENOMEM;
	for (off_t before = -1; !status && map->offset > before;) {
		ssize_t size = pread(fd, chunk, MIN((off_t)CHUNK_SIZE, now.st_size - map->offset),
				     map->offset);

		before = map->offset;
		status = take_chunk(map, chunk, MAX(size, 0));
	}
	read_last_bytes(map, fd, map->last_bytes);
	return status;
}

void perf_map_free(struct perf_map *map)
{
	while (map->symbols)
		remove_symbol(map, *(struct perf_symbol **)map->symbols);
}

struct perf_symbol *perf_map_find(const struct perf_map *map, uint64_t address)
{
	struct perf_symbol *const *node =
		tfind(&(struct perf_symbol){address, .size = 1}, &map->symbols, compare_ranges);

	return node ? *node : nullptr;
}

struct visiting {
	void (*visit)(void *context, const struct perf_symbol *symbol);
	void (*change)(void *context, struct perf_symbol *symbol);
	void *context;
};

static void visit_node(const void *node, VISIT when, void *context)
{
	const struct visiting *visiting = context;
	struct perf_symbol *symbol = *(struct perf_symbol *const *)node;

	if (when != postorder && when != leaf)
		return;
	if (visiting->change)
		visiting->change(visiting->context, symbol);
	else
		visiting->visit(visiting->context, symbol);
}

void perf_map_change(struct perf_map *map,
		     void (*change)(void *context, struct perf_symbol *symbol), void *context)
{
	twalk_r(map->symbols, visit_node, &(struct visiting){.change = change, .context = context});
}

void perf_map_visit(const struct perf_map *map,
		    void (*visit)(void *context, const struct perf_symbol *symbol), void *context)
{
	twalk_r(map->symbols, visit_node, &(struct visiting){visit, .context = context});
}
