/* The code that a perf map lists: lines of "START SIZE LABEL". Its text is untrusted. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum {
	PERF_MAP_LINE_ROOM = 1024,
	PERF_MAP_MEMORY = 256 << 20, /* for the maps of all processes together */
};

struct perf_symbol {
	uint64_t start, size;
	uint8_t *sample; /* optional: of its code */
	uint32_t sample_size, checked_in;
	bool is_used; /* set by the caller, once a frame has been named by it */
	char label[];
};

/* Fill in `room`. */
struct perf_map {
	size_t *room;  /* bytes of memory that are left, for this map and others */
	void *symbols; /* a tree; none overlap */
	size_t count;
	uint64_t symbols_added; /* ever */
	uint64_t bad_lines;
	bool is_partial;      /* it was too large */
	bool has_reused_code; /* a symbol that was used has given way to another name */

	/* How far the file has been read. */
	struct stat read_as;
	off_t offset;
	char last_bytes[128];
	bool is_in_line; /* whose start has been dealt with */
};

/*
 * Reads what the file has gained, or all of it if it was rewritten. A later line replaces those
 * that it overlaps.
 */
int perf_map_read(struct perf_map *map, int fd);

/* Whether the file is as it was when it was read. */
bool perf_map_is_current(const struct perf_map *map, const struct stat *now);
void perf_map_free(struct perf_map *map);

/* NULL if none holds the address. */
struct perf_symbol *perf_map_find(const struct perf_map *map, uint64_t address);

/* Takes over `sample`, which is malloc'd or NULL, and keeps it if there is room. */
void perf_map_keep_sample(struct perf_map *map, struct perf_symbol *symbol, uint8_t *sample,
			  uint32_t size);

/* Its code has given way to some other. */
void perf_map_drop(struct perf_map *map, struct perf_symbol *symbol);

/* Both go by address. No symbol may be added or dropped meanwhile. */
void perf_map_change(struct perf_map *map,
		     void (*change)(void *context, struct perf_symbol *symbol), void *context);
void perf_map_visit(const struct perf_map *map,
		    void (*visit)(void *context, const struct perf_symbol *symbol), void *context);
