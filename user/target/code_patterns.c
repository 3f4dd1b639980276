#include "target/code_patterns.h"

#include <string.h>

enum {
	STEP = sizeof(BREAKPOINT),
	ANCHOR_SIZE = sizeof(uint64_t),
	FEWEST_BYTES = 3, /* that must agree around a breakpoint which has been hit */
	PAGE_SIZE_LEAST = 4096,
	COMPARISON_LIMIT = 1 << 24
};

static size_t hash(uint64_t anchor)
{
	return anchor * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PATTERN_FILTER_BITS);
}

static int compare_sites(const void *left, const void *right)
{
	const struct code_pattern *a = left, *b = right;

	return COMPARE(a->file.inode, b->file.inode) ?: COMPARE(a->offset, b->offset);
}

static int compare_anchors(const void *left, const void *right)
{
	const struct code_pattern *a = left, *b = right;

	return COMPARE(a->anchor, b->anchor);
}

/* A bit for each of its bytes that a breakpoint may replace. The patterns are sorted by site. */
static uint64_t probed_bytes(const struct code_patterns *patterns, const struct code_pattern *own)
{
	const struct code_pattern *other = own, *end = patterns->all.items + patterns->all.count;
	uint64_t start = own->offset - own->site_at, bits = 0;

	while (other > patterns->all.items && file_id_equal(other[-1].file, own->file) &&
	       other[-1].offset >= start)
		other--;
	for (; other < end && file_id_equal(other->file, own->file) &&
	       other->offset < start + own->size;
	     other++)
		bits |= ((UINT64_C(1) << STEP) - 1) << (other->offset - start);
	return bits;
}

/* Functions begin and end alike, so the anchor is the first past a prologue, if there is room. */
static void choose_anchor(struct code_pattern *pattern, uint64_t probed)
{
	for (unsigned at = 0; at + ANCHOR_SIZE <= pattern->size; at += STEP) {
		if (probed >> at & UINT8_MAX)
			continue;
		memcpy(&pattern->anchor, pattern->bytes + at, ANCHOR_SIZE);
		pattern->anchor_at = at;
		if (at >= PATTERN_SIZE / 4 && pattern->anchor)
			return;
	}
}

void code_patterns_index(struct code_patterns *patterns)
{
	ARRAY_SORT(&patterns->all, compare_sites);
	ARRAY_EACH(pattern, &patterns->all) {
		choose_anchor(pattern, probed_bytes(patterns, pattern));
		patterns->filter[hash(pattern->anchor) / 8] |= 1 << hash(pattern->anchor) % 8;
	}
	ARRAY_SORT(&patterns->all, compare_anchors);
}

static bool is_breakpoint(const uint8_t *code)
{
	return memcmp(code, BREAKPOINT, STEP) == 0;
}

/* How far the block goes on like the pattern from the site, and how many bytes are really equal. */
static unsigned follow(const struct code_pattern *pattern, const struct code_block *block,
		       size_t site, int direction, unsigned *equal)
{
	unsigned length = 0;

	for (ptrdiff_t at = direction < 0 ? -STEP : 0;
	     (size_t)(pattern->site_at + at) <= (size_t)pattern->size - STEP &&
	     site + at <= block->size - STEP;
	     at += (ptrdiff_t)direction * STEP, length += STEP) {
		const uint8_t *code = block->bytes + site + at;

		if (is_breakpoint(code))
			continue;
		if (memcmp(code, pattern->bytes + pattern->site_at + at, STEP) != 0)
			break;
		*equal += STEP;
	}
	return length;
}

static int try_pattern(const struct code_pattern *pattern, const struct code_block *block,
		       size_t site, bool must_be_whole, struct code_matches *matches)
{
	unsigned equal = 0, length;
	struct code_match match = {.address = block->address + site, .pattern = pattern};

	if (site > block->size - STEP)
		return 0;
	length = follow(pattern, block, site, 1, &equal) + follow(pattern, block, site, -1, &equal);
	if (must_be_whole ? length < pattern->size || equal < length / 2 : equal < FEWEST_BYTES)
		return 0;
	match.has_breakpoint = is_breakpoint(block->bytes + site);
	/* Most copies are of whole pages, which tells like functions apart. */
	match.score = 2 * (length == pattern->size ? PATTERN_SIZE : equal) +
		      ((match.address - pattern->offset) % PAGE_SIZE_LEAST == 0);
	return ARRAY_ADD(&matches->all, match);
}

static const struct code_pattern *first_with(const struct code_patterns *patterns, uint64_t anchor)
{
	size_t low = 0, high = patterns->all.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (patterns->all.items[middle].anchor < anchor)
			low = middle + 1;
		else
			high = middle;
	}
	return patterns->all.items + low;
}

int code_patterns_find(const struct code_patterns *patterns, const struct code_block *block,
		       struct code_matches *matches)
{
	const struct code_pattern *end = patterns->all.items + patterns->all.count;
	size_t comparisons = 0;
	int status = 0;

	for (size_t at = 0; !status && at + ANCHOR_SIZE <= block->size; at += STEP) {
		uint64_t anchor;

		memcpy(&anchor, block->bytes + at, sizeof(anchor));
		if (!anchor || !(patterns->filter[hash(anchor) / 8] >> hash(anchor) % 8 & 1))
			continue;
		for (const struct code_pattern *pattern = first_with(patterns, anchor);
		     !status && pattern < end && pattern->anchor == anchor; pattern++)
			status = ++comparisons > COMPARISON_LIMIT
					 ? -E2BIG
					 : try_pattern(pattern, block,
						       at - pattern->anchor_at + pattern->site_at,
						       true, matches);
	}
	return status;
}

int code_patterns_find_at(const struct code_patterns *patterns, const struct code_block *block,
			  uint64_t address, struct code_matches *matches)
{
	int status = 0;

	if (address - block->address >= block->size ||
	    !is_breakpoint(block->bytes + (address - block->address)))
		return 0;
	ARRAY_EACH(pattern, &patterns->all)
		status = status
				 ?: try_pattern(pattern, block, address - block->address, false,
						matches);
	return status;
}

static int compare_matches(const void *left, const void *right)
{
	const struct code_match *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(b->score, a->score);
}

void code_matches_choose(struct code_matches *matches)
{
	struct code_match *best = nullptr;
	size_t kept = 0;

	ARRAY_SORT(&matches->all, compare_matches);
	ARRAY_EACH(each, &matches->all) {
		struct code_match match = *each;

		if (!best || best->address != match.address) {
			best = &matches->all.items[kept];
		} else if (match.score == best->score) {
			best->has_breakpoint &=
				memcmp(best->pattern->bytes + best->pattern->site_at,
				       match.pattern->bytes + match.pattern->site_at, STEP) == 0;
			match.has_breakpoint = false;
		} else {
			continue;
		}
		matches->all.items[kept++] = match;
	}
	matches->all.count = kept;
}
