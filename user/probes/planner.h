/* The state while one region is planned. After an allocation fails, additions do nothing. */
#pragma once

#include "base/error.h"
#include "probes/flow_cache.h"

/* A place for a probe: an instruction of a flow, and the branch condition under which it counts. */
struct spot {
	uint32_t step;
	uint8_t condition;
};

struct planner {
	struct code_file *file;
	const struct region_match *match;
	const struct plan_options *options;
	struct plan *plan;
	int status;
};

/* Keeps a failure for plan_region to return. True if `status` is none. */
bool planner_check(struct planner *planner, int status);

/* NULL without memory. */
const struct flow *planner_flow(struct planner *planner, struct code_file *file, uint64_t address);

/* Refuses the region, and returns NULL, unless a sound function starts at `address`. */
const struct flow *planner_function(struct planner *planner, uint64_t address);

/* The new site is valid until the next is added. NULL without memory. */
struct site *planner_add_at(struct planner *planner, struct code_file *file,
			    const struct instruction *instruction, enum site_role role);
struct site *planner_add(struct planner *planner, const struct flow *flow, struct spot spot,
			 enum site_role role);

/* Makes a begin SITE_ANCHORED, if its call has saved its return address by then. */
void planner_anchor(const struct flow *flow, struct site *site);

/* Only the first refusal is kept. */
void planner_refuse(struct planner *planner, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Only the first note on extra calls is kept. */
void planner_note_extra(struct planner *planner, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Notes on missing calls are joined. */
void planner_miss(struct planner *planner, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static inline struct spot spot_at(uint32_t step)
{
	return (struct spot){step, CONDITION_ALWAYS};
}

/* The spot on a branch that acts when control follows this edge out of it. */
struct spot spot_on_edge(const struct flow *flow, const struct edge *edge);

/* One for each shape of region. */
void plan_function(struct planner *planner);
void plan_pair(struct planner *planner);
void plan_static_probes(struct planner *planner);
void plan_markers(struct planner *planner);
void plan_lines(struct planner *planner);

/* Adds the site of one USDT note. NULL if it is refused, or without memory. */
struct site *plan_static_probe(struct planner *planner, const struct code_point *point,
			       enum site_role role);

/* Adds spans for a function's inlined copies. Those with no certain bounds are missing. */
void plan_inlined_copies(struct planner *planner);
