/* Repeated runs, each by itself and all summed, with one row for each region name. */
#pragma once

#include "model/figures.h"
#include "model/merger.h"
#include "model/spread.h"

struct run_sum {
	struct merger merger;
	struct lookup names; /* into merger.sum.regions */
};

struct run_numbers {
	ARRAY(size_t) list;
};

/* Zeroed, it has no runs. */
struct runs {
	ARRAY(struct run_sum) each;
	struct run_sum all;
	uint32_t last_interval;
	ARRAY(struct run_numbers) callers; /* for each name: the runs that called it */
	struct lookup names;		   /* into `callers` */
};

/* Whether a snapshot begins a run, given the interval before it, which is then updated. */
bool run_begins(const struct snapshot *snapshot, uint32_t *last_interval);

/* Adds a run, or a further interval of the last one. */
int runs_add(struct runs *runs, const struct snapshot *snapshot);

/* The same, but leaves `all` empty. */
int runs_add_each(struct runs *runs, const struct snapshot *snapshot, bool begins_run);
void runs_free(struct runs *runs);

/* NULL if the run did not call it. */
const struct region_row *run_find(const struct run_sum *run, const char *name);

/* One figure of a run. */
struct quantity {
	const char *region; /* NULL for the whole target, which has only totals */
	enum {
		QUANTITY_TOTAL,
		QUANTITY_CALLS,
		/* A run that did not call the region has none of these. */
		QUANTITY_PER_CALL,
		QUANTITY_QUANTILE,
	} kind;
	const char *event;
	double quantile;
};

/* Whether runs are summed for it, and not averaged. */
static inline bool quantity_adds_up(const struct quantity *quantity)
{
	return quantity->kind == QUANTITY_TOTAL || quantity->kind == QUANTITY_CALLS;
}

struct figure run_figure(const struct run_sum *run, const struct quantity *quantity);

struct repeated {
	struct spread spread; /* of the runs in which the figure is known */
	struct figure mean;   /* unknown, or marked, if it is so in any run; with its error */
};

/* Takes time only for the runs that called the region. */
struct repeated runs_repeated(const struct runs *runs, const struct quantity *quantity);
