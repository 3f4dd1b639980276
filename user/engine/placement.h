/*
 * Keeps every target process probed, as it forks, execs and loads libraries. Probes are limited
 * to one process each, unless a file is shared: probed everywhere, because only targets run it.
 */
#pragma once

#include "engine/scope.h"

struct process {
	pid_t pid;
	const struct image *image;  /* NULL until its files are known */
	const struct image *probed; /* what its probes were last brought up to; NULL if none */
	struct scope scope;
	uint64_t changed_ns; /* since when its probes may be out of date; 0 if they are not */
	bool is_traced, is_leaderless;
	bool awaits_hold;    /* it will stop before it runs what has changed */
	bool is_fresh_fork;  /* `image` is its parent's, and still right */
	bool is_before_exec; /* the command, while it is still a copy of the tool */
};

/* The time for which a process ran some files unprobed. */
struct gap {
	ARRAY(const struct file *) files;
	uint64_t ns;
	bool is_unbounded;
};

struct placement {
	struct catalog *catalog;
	bool shares_all;	/* every process is a target */
	bool expects_newcomers; /* that no target starts, and that therefore cannot be held */
	ARRAY(struct process *) processes;
	struct scope shared;
	ARRAY(struct gap) gaps;
	struct lookup process_index, gap_index;
	uint64_t ended_unprobed;
};

void placement_close(struct placement *placement);

/* NULL if it is not known. */
struct process *placement_find(const struct placement *placement, pid_t pid);

/* Finds or adds a process, whose probes are out of date since `since_ns`. NULL without memory. */
struct process *placement_touch(struct placement *placement, pid_t pid, uint64_t since_ns);

/* Follows a fork, exec, new library or exit. The probes wait for placement_update. */
int placement_notice(struct placement *placement, const struct notice *notice);

/*
 * Looks at what the process maps. Unless `forced`, gives -EAGAIN while the loader is at work.
 * Gives -ESRCH if it has ended.
 */
int placement_look(struct placement *placement, struct process *process, bool forced);

/* Brings its probes up to date after a look. Unless it `was_held`, it has a gap if any are new. */
int placement_update(struct placement *placement, struct process *process, bool was_held);

/* Applies a change in which regions are in, or in which files are shared. */
int placement_apply(struct placement *placement);

/* Limits a shared file's probes to the targets, because a bystander has hit `site`. */
int placement_unshare(struct placement *placement, uint32_t site);

/* Whether the process must stay under ptrace for nothing to be missed. */
bool placement_needs_hold(const struct process *process);

/* Every site that the processes should have. */
int placement_list_sites(const struct placement *placement, struct site_list *sites);

/* NULL if it has none. */
const struct gap *placement_gap(const struct placement *placement, pid_t pid);
void placement_forget_gaps(struct placement *placement);
