/* One thread's sums as a snapshot's rows. */
#pragma once

#include "lib/recorder.h"

enum open_calls {
	OPEN_CALLS_LEFT_OUT,
	OPEN_CALLS_CURRENT,
	OPEN_CALLS_STALE, /* in another thread, whose totals cannot be read from here */
};

/* The thread may be running. Its figures are then each right, but of slightly different moments. */
int rows_add(struct snapshot *snapshot, const struct event_set *events,
	     const struct recorder *recorder, enum open_calls open_calls);

int rows_name_task(struct task_info *task);
