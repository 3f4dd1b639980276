#include "target/anonymous_code.h"

#include "base/cleanup.h"
#include "target/proc.h"

#include <inttypes.h>
#include <string.h>

/* A file can have any name, so only the lack of a device and an inode tells. */
static bool parse_line(const char *line, struct anonymous_range *range)
{
	int matched = 0;

	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	return sscanf(line, "%" SCNx64 "-%" SCNx64 " r%*cxp %*s 00:00 0%n", &range->start,
		      &range->end, &matched) == 2 &&
	       matched;
}

void anonymous_code_read(pid_t pid, anonymous_code *code)
{
	AUTO_FCLOSE FILE *maps = proc_fopen(pid, "maps");
	AUTO_FREE char *line = nullptr;
	struct anonymous_range range;
	size_t capacity = 0;

	code->count = 0;
	while (maps && getline(&line, &capacity, maps) > 0) {
		if (!strstr(line, "xp ") || !parse_line(line, &range))
			continue;
		if (code->count && code->items[code->count - 1].end == range.start)
			code->items[code->count - 1].end = range.end;
		else if (ARRAY_ADD(code, range))
			return;
	}
}

static int compare_with_range(const void *key, const void *item)
{
	const struct anonymous_range *range = item;
	uint64_t address = *(const uint64_t *)key;

	return (address >= range->end) - (address < range->start);
}

bool anonymous_code_holds(const anonymous_code *code, uint64_t start, uint64_t size)
{
	const struct anonymous_range *range =
		code->count ? bsearch(&start, code->items, code->count, sizeof(*code->items),
				      compare_with_range)
			    : nullptr;

	return range && size <= range->end - start;
}
