/* Derived figures: IPC, GHz, hit and miss ratios, misses for each thousand instructions. */
#pragma once

#include "model/figures.h"

enum ratio_kind {
	RATIO_IPC,
	RATIO_GHZ,
	RATIO_HITS,
	RATIO_MISSES,
	RATIO_MPKI,
};

struct ratio {
	enum ratio_kind kind;
	char name[96];		       /* "IPC", "L2-hit-ratio", "branch-MPKI:k" */
	size_t numerator, denominator; /* events */
};

struct ratios {
	ARRAY(struct ratio) list;
};

/* Finds what the snapshot's available events allow. Only events of one CPU mode are paired. */
int ratios_find(const struct snapshot *snapshot, struct ratios *ratios);
void ratios_free(struct ratios *ratios);

/* Unknown where the misses outnumber their accesses: then the two did not count one thing. */
struct figure ratio_of(const struct ratio *ratio, const struct count *counts);

/* Of the best figures. Where those are only bounds, of the calls that were observed. */
struct figure ratio_of_region(const struct ratio *ratio, const struct region_row *row);
