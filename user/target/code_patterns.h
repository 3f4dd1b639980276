/* Recognises copies of probed code in a block of memory, with or without their breakpoints. */
#pragma once

#include "base/array.h"
#include "bpf/file_id.h"

#include <stdint.h>

enum {
	PATTERN_SIZE = 64,
	PATTERN_FILTER_BITS = 16
};

#ifdef __x86_64__
static const uint8_t BREAKPOINT[] = {0xcc};
#else
static const uint8_t BREAKPOINT[] = {0xa0, 0x00, 0x20, 0xd4};
#endif

/* The code around a probe site, as the file has it. */
struct code_pattern {
	struct file_id file;
	uint64_t offset; /* of the site, in the file */
	uint32_t region;
	uint8_t size, site_at;
	uint8_t bytes[PATTERN_SIZE];
	/* Set by code_patterns_index: eight of the bytes, in which no breakpoint can be. */
	uint8_t anchor_at;
	uint64_t anchor;
};

struct code_patterns {
	ARRAY(struct code_pattern) all;
	uint8_t filter[1 << PATTERN_FILTER_BITS >> 3]; /* a bit for the hash of each anchor */
};

struct code_block {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
};

struct code_match {
	uint64_t address; /* of the site's copy */
	const struct code_pattern *pattern;
	unsigned score;
	bool has_breakpoint;
};

struct code_matches {
	ARRAY(struct code_match) all;
};

/* Call it after the last pattern is added. */
void code_patterns_index(struct code_patterns *patterns);

/* Adds the patterns that are in the block whole. Gives -E2BIG past a generous amount of work. */
int code_patterns_find(const struct code_patterns *patterns, const struct code_block *block,
		       struct code_matches *matches);

/* Adds the patterns that agree with a few bytes around the breakpoint at `address`. */
int code_patterns_find_at(const struct code_patterns *patterns, const struct code_block *block,
			  uint64_t address, struct code_matches *matches);

/*
 * Keeps the best matches at each address. If they disagree about the instruction under the
 * breakpoint, it is not known, and `has_breakpoint` is cleared.
 */
void code_matches_choose(struct code_matches *matches);
