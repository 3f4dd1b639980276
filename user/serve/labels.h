/* Names from the target -> Prometheus's labels. Each label is written as: ,name="value" */
#pragma once

#include "base/error.h"
#include "model/snapshot.h"

#include <stdio.h>

/* The labels that identify a series' processes. A set has a bit for each. */
enum task_label {
	LABEL_COMM,
	LABEL_UNIT,
	LABEL_CONTAINER,
	LABEL_POD,
	LABEL_CGROUP,
	LABEL_PID,
	LABEL_COUNT
};

enum {
	DEFAULT_LABELS = 1 << LABEL_COMM | 1 << LABEL_UNIT | 1 << LABEL_CONTAINER | 1 << LABEL_POD,
	LABEL_VALUE_LIMIT = 1024,
};

/* "a,b" replaces the set, "+a,b" adds to it, and "none" empties it. */
int labels_parse(const char *list, unsigned *set, struct error *error);

/*
 * The value may hold any bytes. One that is NULL or empty gives no label, which is the same to
 * Prometheus. One past the limit is cut, and ends in a hash of the whole.
 */
int labels_write(FILE *to, const char *name, const char *value);

int labels_write_task(FILE *to, const struct task_info *task, unsigned set);

/* One label, malloc'd. NULL without memory. */
char *labels_one(const char *name, const char *value);
