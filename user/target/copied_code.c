#include "target/copied_code.h"

#include "base/cleanup.h"
#include "base/lookup.h"
#include "target/proc.h"

#include <fcntl.h>
#include <sys/param.h>

enum {
	BLOCK_SIZE = 1 << 21,
	BLOCK_PAGE_LIMIT = BLOCK_SIZE / 4096,
	BLOCK_LIMIT = 1 << 15, /* of address space in one search: 64 GiB */
	/* How a process maps a file. */
	AS_DATA = 1 << 0,
	AS_CODE = 1 << 1,
	AS_SHARED_CODE = 1 << 2
};

static constexpr uint64_t PRESENT_OR_SWAPPED = UINT64_C(3) << 62;

struct scan {
	const struct copy_search *search;
	const struct code_patterns *patterns;
	struct code_matches *matches;
	struct lookup uses; /* of each file */
	uint8_t *buffer;
	size_t blocks;
	uint64_t loose_trap; /* a breakpoint that a few bytes around it may identify, or 0 */
};

static size_t uses_of(const struct scan *scan, struct file_id file)
{
	size_t uses;

	return lookup_find(&scan->uses, &file, sizeof(file), &uses) ? uses : 0;
}

static int note_uses(struct scan *scan)
{
	int status = 0;

	for (size_t i = 0; !status && i < scan->search->area_count; i++) {
		const struct mapped_area *area = &scan->search->areas[i];
		size_t use = area->is_executable ? area->is_shared ? AS_SHARED_CODE : AS_CODE
			     : area->is_shared	 ? 0
						 : AS_DATA;

		status = lookup_set(&scan->uses, &area->file, sizeof(area->file),
				    uses_of(scan, area->file) | use);
	}
	return status;
}

static bool contains_trap(const struct scan *scan, const struct mapped_area *area)
{
	return scan->search->trap - area->start < area->end - area->start;
}

static bool is_probed(const struct scan *scan, struct file_id file)
{
	ARRAY_EACH(pattern, &scan->patterns->all)
		if (file_id_equal(pattern->file, file))
			return true;
	return false;
}

/*
 * Code that no loader has mapped, since a loader maps a file's data too. Shared code can be changed
 * only where the process itself may write it.
 */
static bool may_contain_copies(const struct scan *scan, const struct mapped_area *area)
{
	size_t uses = uses_of(scan, area->file);

	if (!area->file.inode)
		return true;
	if (!area->is_executable)
		return area->is_shared && area->is_writable && (uses & AS_SHARED_CODE);
	return (contains_trap(scan, area) || !(uses & AS_DATA)) && !is_probed(scan, area->file);
}

/* Reads a little past the end, for a pattern that straddles two blocks. */
static int scan_range(struct scan *scan, uint64_t start, uint64_t end, uint64_t limit)
{
	ssize_t size = pread(scan->search->memory_fd, scan->buffer,
			     MIN(end + PATTERN_SIZE, limit) - start, (off_t)start);
	struct code_block block = {start, scan->buffer, size};

	if (size < PATTERN_SIZE)
		return 0;
	return code_patterns_find_at(scan->patterns, &block, scan->loose_trap, scan->matches)
		       ?: code_patterns_find(scan->patterns, &block, scan->matches);
}

/* To read a page that was never touched would cost the process memory. */
static int scan_block(struct scan *scan, const struct mapped_area *area, uint64_t start)
{
	uint64_t page_size = getpagesize(), pages[BLOCK_PAGE_LIMIT] = {};
	size_t count = MIN(area->end - start, BLOCK_SIZE) / page_size;
	bool reads_all = area->file.inode && !area->is_shared && contains_trap(scan, area);
	int status = 0;

	(void)!pread(scan->search->pagemap_fd, pages, count * sizeof(*pages),
		     (off_t)(start / page_size * sizeof(*pages)));
	for (size_t first = 0, end = 0; !status && first < count; first = ++end) {
		while (end < count && (reads_all || (pages[end] & PRESENT_OR_SWAPPED)))
			end++;
		if (end > first)
			status =
				scan_range(scan, start + first * page_size, start + end * page_size,
					   end == count ? area->end : start + end * page_size);
	}
	return status;
}

static int scan_area(struct scan *scan, const struct mapped_area *area)
{
	bool is_loaded = area->file.inode && (uses_of(scan, area->file) & AS_DATA);
	int status = 0;

	/*
	 * In a loaded file a short match proves nothing: code repeats, and the breakpoint may be
	 * its own or a debugger's.
	 */
	scan->loose_trap = is_loaded ? 0 : scan->search->trap;
	for (uint64_t at = area->start; !status && at < area->end; at += BLOCK_SIZE)
		status = ++scan->blocks > BLOCK_LIMIT ? -E2BIG : scan_block(scan, area, at);
	return status;
}

/* Another target's file, which anyone may have written, says nothing about this process's code. */
static void keep_own_files(const struct scan *scan, struct code_matches *matches)
{
	size_t kept = 0;

	ARRAY_EACH(match, &matches->all)
		if (uses_of(scan, match->pattern->file))
			matches->all.items[kept++] = *match;
	matches->all.count = kept;
}

int copied_code_repair(const struct copy_search *search, const struct code_patterns *patterns,
		       struct code_matches *matches)
{
	struct scan scan = {search, patterns, matches, .buffer = malloc(BLOCK_SIZE + PATTERN_SIZE)};
	int status = scan.buffer ? note_uses(&scan) : -ENOMEM;

	for (size_t i = 0; !status && i < search->area_count; i++)
		if (may_contain_copies(&scan, &search->areas[i]))
			status = scan_area(&scan, &search->areas[i]);
	keep_own_files(&scan, matches);
	code_matches_choose(matches);
	ARRAY_EACH(match, &matches->all)
		if (match->has_breakpoint)
			(void)!pwrite(search->memory_fd,
				      match->pattern->bytes + match->pattern->site_at,
				      sizeof(BREAKPOINT), (off_t)match->address);
	lookup_free(&scan.uses);
	free(scan.buffer);
	return status;
}

bool copied_code_may_exist(const struct mapped_area *areas, size_t count)
{
	struct scan scan = {.search = &(struct copy_search){.areas = areas, .area_count = count},
			    .patterns = &(struct code_patterns){}};
	bool may_exist = note_uses(&scan);

	for (size_t i = 0; !may_exist && i < count; i++)
		may_exist = may_contain_copies(&scan, &areas[i]);
	lookup_free(&scan.uses);
	return may_exist;
}

int copied_code_open(pid_t tid, struct copy_search *search)
{
	search->memory_fd = proc_open(tid, "mem", O_RDWR);
	search->pagemap_fd = search->memory_fd < 0 ? -1 : proc_open(tid, "pagemap", O_RDONLY);
	return search->pagemap_fd < 0 ? -errno : 0;
}

void copied_code_close(struct copy_search *search)
{
	cleanup_fd(&search->memory_fd);
	cleanup_fd(&search->pagemap_fd);
}
