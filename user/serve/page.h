/* What the files that write the metrics share. */
#pragma once

#include "serve/exposition.h"

/* A family's heading is written with its first sample, so that an empty family has none. */
struct page {
	FILE *to;
	const struct watches *watches;
	char *const *targets; /* for each watch, its `target` label */
	char name[512], help[640];
	const char *type; /* NULL once the heading is out */
};

/* "%s" in the name and the help stands for those of the column, which is optional. */
void page_begin(struct page *page, const char *name, const char *type, const char *help,
		const struct column *column);

/* Where one sample goes: the family's name with `suffix`, and the labels in this order. */
struct series {
	const struct watch *watch; /* NULL for the server's own */
	const char *labels, *last_label, *suffix;
};

void page_count(struct page *page, struct series series, uint64_t value, enum unit unit);
void page_real(struct page *page, struct series series, double value);

/* self_metrics.c: how the targets and the server are doing. */
int page_write_self(struct page *page, bool is_current, uint64_t now_ns);
