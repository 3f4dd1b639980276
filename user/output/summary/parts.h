/* What the summary's files share. A failure goes to document->failed. */
#pragma once

#include "model/merger.h"
#include "model/ratios.h"
#include "output/summary/summary.h"
#include "output/units.h"
#include "output/words.h"

struct summary {
	struct document *document;
	const struct snapshot *snapshot;
	const struct summary_options *options;
	struct ratios ratios;
	struct snapshot *overall; /* one process row, and a row for each region, in order */
	bool has_thin_percentiles, has_recursion;
};

void summary_add_runs(struct summary *summary);
void summary_add_regions(struct summary *summary);
void summary_add_slowest(struct summary *summary);
void summary_add_processes(struct summary *summary);
void summary_add_profile(struct summary *summary);
void summary_add_charts(struct summary *summary);
void summary_add_notes(struct summary *summary);
void summary_add_findings(struct summary *summary);
void summary_suggest_auto(struct summary *summary);

/* Continue the last block with words as a shell needs them. */
void summary_extend_quoted(struct document *document, const char *word);

/* A very long command is replaced by `instead`, or cut if that is NULL. */
void summary_extend_command(struct document *document, const struct snapshot *snapshot,
			    const char *instead);

/* How many of `count` rows to show, where a terminal should get about `few`. */
size_t summary_row_limit(const struct summary *summary, size_t count, size_t few);

/* The event for the nth group of columns: the one that is sorted by comes first. */
size_t summary_event(const struct summary *summary, size_t nth);

/* Whether it is wall-time, was asked for, or is sorted by. */
bool summary_wants(const struct summary *summary, size_t event);

/* What an event's column would hold. One that says nothing is left out, unless it was asked for. */
struct column_stats {
	size_t zero, unknown, other;
};
void column_stats_add(struct column_stats *stats, struct count count);
bool summary_shows(const struct summary *summary, size_t event, const struct column_stats *stats);

/*
 * Names the events that summary_shows left out, given the stats of each event. `partial` rows have
 * calls that were not observed.
 */
void summary_say_omitted(struct summary *summary, const struct column_stats *stats, bool partial);

/* Starts a single narrow column for a secondary default event, if it is one and space is short. */
bool summary_narrow_column(struct summary *summary, size_t event);

void summary_amount(struct summary *summary, struct figure figure, size_t event);
void summary_ratio(struct summary *summary, const struct ratio *ratio, struct figure figure);

/* Labels such as "redis-server 812", "worker 812/815" or a cgroup's path. */
void summary_task(struct summary *summary, const struct task_info *task, unsigned indent);
void summary_key(struct summary *summary, const struct key *key);
