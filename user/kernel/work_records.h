/* Reads the records that threads leave when they are flushed. */
#pragma once

#include "kernel/kernel.h"

struct work_records {
	struct work_record *items;
	size_t count;
};

/* Takes those that have come since the last call. They are the caller's until the next. */
int work_records_take(struct kernel *kernel, struct work_records *records);
