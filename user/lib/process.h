/* The library's one measurement: which threads record, and what becomes of them. */
#pragma once

#include "lib/result.h"

/* -EALREADY the second time. `events` is a list as for -e, or NULL. */
int process_start(const char *events, struct error *error);

/* 0 before the start. Safe in a signal handler. */
int process_pass(const struct passing *passing);

/*
 * Calls `use` with the result so far; see result_take. What that costs belongs to no region.
 * -ENOTCONN before the start.
 */
int process_use_result(bool counts_open, int (*use)(struct snapshot *snapshot, void *context),
		       void *context);
