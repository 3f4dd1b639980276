/* The one loop: a request -> snapshots. Front ends differ only in what they do with them. */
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
	struct event_set *events; /* the engine marks those that turn out to be unavailable */
	uint64_t duration_ns, interval_ns; /* 0 for none */
	unsigned repeats; /* further runs after the first, until one fails or is interrupted */
	enum grouping by;
	double budget; /* 0 is off */
	enum returns returns;
	bool dry_run;
	enum marker_mode markers;
	bool implies_markers; /* set by the engine: nobody asked for its one region */
	/*
	 * Nobody attends the run, and it has no end. SIGUSR1 ends an interval at once, rows name
	 * their cgroups, and what is missing or refused now may come later.
	 */
	bool is_service;
	int split_argument; /* negative for none */
	bool split_string;
	unsigned slowest;
	const struct sampler *profile; /* optional: its stacks come with the one snapshot */
};

/* A line of --dry-run. A refused region has one, with no `role`. */
struct site_report {
	const char *region, *file, *role, *instruction, *why;
	uint64_t address, cost_ns;
	uint64_t least_call_ns, most_call_ns; /* of all the hits in one call of the region */
	bool stepped;
};

/* `deliver` and `say` run on a thread of their own, so they may block without harm to the target.
 */
struct sink {
	/* Gets each interval's differences, or the whole run. A failure ends the run. */
	int (*deliver)(void *context, struct snapshot *snapshot, struct error *error);
	void (*say)(void *context, const char *message);
	int (*show_sites)(void *context, const struct site_report *sites, size_t count);
	void *context;
};

/*
 * Runs until the time is up, the targets have ended or a signal says so; then waits for the
 * command. Takes over the process's signals. `exit_status` is the command's, as a shell gives it,
 * or -1.
 */
int engine_run(const struct request *request, const struct sink *sink, int *exit_status,
	       struct error *error);
