/* The names that formats give to the model's values. Each list ends with a NULL name. */
#pragma once

#include "model/snapshot.h"

extern const char *const unit_words[];
extern const char *const meaning_words[];
extern const char *const key_kind_words[];

/* The latencies that stored formats give, from "min" to "max". */
extern const struct percentile {
	const char *name;
	double share;
} percentiles[];

/* What stands for a key: its text, or a word in brackets if it has none. NULL for KEY_NONE. */
const char *key_word(const struct key *key);

/* A malloc'd "redis-server 812", "worker 812/815" or cgroup's path. NULL without memory. */
char *task_words(const struct task_info *task, enum grouping by);

/* "process", "thread" or "cgroup", or their plurals. */
const char *task_noun(enum grouping by, size_t count);
