/* What a front end asks the engine to measure. Only -r auto changes it during the run. */
#pragma once

#include "base/error.h"
#include "events/events.h"
#include "events/sampler.h"
#include "model/snapshot.h"
#include "symbols/region_spec.h"

enum target_kind {
	TARGET_PID,
	TARGET_COMM,
	TARGET_CGROUP,
	TARGET_UNIT,
	TARGET_CONTAINER,
	TARGET_ALL
};

struct target {
	enum target_kind kind;
	pid_t pid;
	const char *name;
};

enum marker_mode {
	MARKERS_EXACT,
	MARKERS_LIGHT, /* then every region is a marker */
	MARKERS_OFF,   /* they are not measured for lack of other regions */
};

/* As --returns spells them. */
enum returns {
	RETURNS_AUTO,
	RETURNS_EXITS,
	RETURNS_HOOK
};

struct request {
	char *const *command; /* NULL unless one is launched, and then there are no `targets` */
	const char *user;     /* optional: runs the command */
	ARRAY(struct target) targets;
	ARRAY(struct region_spec) regions;
	const struct event_set *events;
	uint64_t duration_ns, interval_ns; /* 0 for none */
	unsigned repeats; /* further runs after the first, until one fails or is interrupted */
	enum grouping by;
	double budget; /* 0 is off */
	enum returns returns;
	bool dry_run;
	enum marker_mode markers;
	bool surveys; /* set by the engine: -r auto has yet to choose, and will add to `regions` */
	bool implies_markers; /* see request_with_all_markers */
	/*
	 * Nobody attends the run, and it has no end. SIGUSR1 ends an interval at once, rows name
	 * their cgroups, and what is missing or refused now may come later.
	 */
	bool is_service;
	int split_argument;	      /* negative for none */
	bool split_string, split_sql; /* the second only with the first */
	unsigned slowest;
	const struct sampler *profile; /* optional: its stacks come with the one snapshot */
};

bool request_has_kind(const struct request *request, enum region_kind kind);

/* Whether -r auto has added a region. */
static inline bool request_has_chosen(const struct request *request)
{
	return request->regions.count &&
	       request->regions.items[request->regions.count - 1].is_chosen;
}

static inline bool request_has_markers(const struct request *request)
{
	return request_has_kind(request, REGION_MARKER);
}

/* The options for its running targets, as a shell needs them. NULL without memory. */
char *request_target_words(const struct request *request, const char *between);

/* A copy that borrows the request's memory, with every marker as its one region. */
struct request request_with_all_markers(const struct request *request);

static inline bool request_tracks_growth(const struct request *request)
{
	return request->profile && request->profile->is_growth;
}

/* A profile uses the hook on traps only to learn of a new library sooner than a tick would. */
static inline enum hook_group request_spare_hooks(const struct request *request)
{
	return request->profile && request->budget > 0 ? HOOKS_FAULT : HOOKS_NONE;
}

static inline bool request_names_cgroups(const struct request *request)
{
	return request->by == BY_CGROUP || request->is_service;
}

/* Whether it allows uretprobes, if the kernel does. */
static inline bool request_may_hook_returns(const struct request *request)
{
	return !(request->budget > 0) && request->returns != RETURNS_EXITS;
}
