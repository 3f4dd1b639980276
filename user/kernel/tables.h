/* Reads the maps that results are summed in. bpf/shared.h has their key and value types. */
#pragma once

#include "base/visit.h"
#include "kernel/kernel.h"

enum table {
	TABLE_AGGREGATES, /* __u64 -> aggregate */
	TABLE_ROWS,	  /* row_key -> row */
	TABLE_KEYS,	  /* key_value -> __u32 */
	TABLE_SLOW_WALLS, /* __u32 -> private */
	TABLE_SLOW_CALLS, /* slow_key -> slow_record */
	TABLE_BANDS,	  /* band_key -> band */
};

/* Visits each entry once, even while others are added. A NULL `visit` deletes them all. */
int table_scan(struct kernel *kernel, enum table table, table_visitor *visit, void *context);

/* Deletes one entry, and gives the value that it had at that very moment. */
int table_take(struct kernel *kernel, enum table table, const void *key, void *value);
