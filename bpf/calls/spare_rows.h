/*
 * Light markers are replayed with interrupts off, where the kernel has memory for only one new
 * row. Deleting a row that has no aggregate frees its memory for another at once.
 */
#pragma once

#include "bpf/base/state.h"

enum {
	SPARE_ROWS = 64
};

__u64 spares_made, spares_taken;

static __always_inline struct row_key spare_key(__u64 number)
{
	return (struct row_key){.region = number};
}

static __always_inline bool free_spare_row(void)
{
	struct row_key key;

	if (!settings.light_markers || spares_taken >= spares_made)
		return false;
	key = spare_key(__sync_fetch_and_add(&spares_taken, 1));
	return !bpf_map_delete_elem(&rows, &key);
}

LOOP_BODY(make_spare_row, __u32 step __attribute__((unused)), void *none __attribute__((unused)))
{
	struct row_key key;

	if (spares_made >= spares_taken + SPARE_ROWS)
		return 1;
	key = spare_key(__sync_fetch_and_add(&spares_made, 1));
	return bpf_map_update_elem(&rows, &key, blank, BPF_ANY) != 0;
}

/* Needs interrupts on. */
static __always_inline void make_spare_rows(void)
{
	LOOP(SPARE_ROWS, make_spare_row, NULL);
}
