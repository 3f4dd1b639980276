/* What the files that write the metrics share. */
#pragma once

#include "serve/exposition.h"

/* A family's heading is written with its first sample, so that an empty family has none. */
struct metrics_writer {
	FILE *to;
	const struct watches *watches;
	char *const *targets; /* for each watch, its `target` label */
	char name[512], help[640];
	const char *type; /* NULL once the heading is out */
};

/* "%s" in the name and the help stands for those of the column, which is optional. */
void metrics_begin_family(struct metrics_writer *writer, const char *name, const char *type,
			  const char *help, const struct event_column *column);

/* Where one sample goes: the family's name with `suffix`, and the labels in this order. */
struct series_id {
	const struct watch *watch; /* NULL for the server's own */
	const char *labels, *last_label, *suffix;
};

void metrics_write_count(struct metrics_writer *writer, struct series_id series, uint64_t value,
			 enum unit unit);
void metrics_write_real(struct metrics_writer *writer, struct series_id series, double value);

/* self_metrics.c: how the targets and the server are doing. */
int metrics_write_self(struct metrics_writer *writer, bool is_current, uint64_t now_ns);
