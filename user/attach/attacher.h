/*
 * Owns the targets' probe links, and opens and closes the regions' gates. A probe is attached while
 * its process wants it and the budget allows its region. Two threads say so, and the first never
 * keeps the second waiting for more than one small link.
 */
#pragma once

#include "base/array.h"
#include "budget/probing.h"
#include "kernel/kernel.h"

enum {
	EVERY_PROCESS = 0 /* as a PID: the system-wide probes */
};

struct probe {
	uint32_t site, region; /* the site's number, and its region's ID */
	int fd;		       /* borrowed for as long as any process wants the probe */
	struct file_id file;
	uint64_t offset, semaphore_offset;
	enum site_role role;
	bool is_in_region_file;
	bool is_hidden; /* its region is */
};

struct probe_list {
	ARRAY(struct probe) all;
	bool is_leaderless; /* so only system-wide probes reach the process */
};

/* The kernel would not attach a site. Its region is not probed from then on. */
struct rejection {
	uint32_t site;
	int code;
};

/* What the caller does while a long attach holds no lock. An error ends the attach. */
struct between_batches {
	int (*run)(void *context); /* optional */
	void *context;
};

struct attacher;

/* NULL without memory. */
struct attacher *attacher_new(struct kernel *kernel);

/* Detaches whatever is left. */
void attacher_free(struct attacher *attacher);

/* For the thread that follows the processes. */

/*
 * Attaches the probes that the process lacks, and only then detaches the others, so a site that
 * stays misses no hit. `tid` is a live thread. Gives -ESRCH if it has ended, and -EMFILE if some
 * are left out for lack of descriptors.
 */
int attacher_set(struct attacher *attacher, pid_t pid, pid_t tid, const struct probe_list *wanted,
		 struct between_batches between);

/* With `is_over`, nothing will run the sites again, and nobody need wait for them to go. */
void attacher_clear(struct attacher *attacher, pid_t pid, bool is_over);

struct link_state {
	bool has_links;
	bool lacked_fds; /* so some probes were left out */
};

struct link_state attacher_state_of(struct attacher *attacher, pid_t pid);

/* Whether each was ever so, of any process. */
struct link_state attacher_history(struct attacher *attacher);

/* Takes the oldest. False if there is none. */
bool attacher_next_rejection(struct attacher *attacher, struct rejection *rejection);

/* For the budget. Regions are named by index. */

/* One more than the highest index that a wanted probe has had. */
size_t attacher_region_count(const struct attacher *attacher);
bool attacher_has_probes(const struct attacher *attacher, size_t region);
bool attacher_is_hidden(const struct attacher *attacher, size_t region);

/* A new region has all of its sites, unless there is a budget and probes are slow to remove. */
enum site_set attacher_allows(const struct attacher *attacher, size_t region);

/* Takes effect at attacher_apply. To take a region's exits voids its calls that are in flight. */
void attacher_allow(struct attacher *attacher, size_t region, enum site_set sites);
int attacher_apply(struct attacher *attacher);

/* Whether a spared process has ever been left without some probes. */
bool attacher_has_failed_spared(const struct attacher *attacher);

/* Those that can have probes of their own. Free `*pids`. */
int attacher_list_processes(struct attacher *attacher, pid_t **pids, size_t *count);

/*
 * A spared process keeps all of its sites, and its calls pass every gate. Spare one only while
 * every region is exact. False if it cannot be done.
 */
bool attacher_spare(struct attacher *attacher, pid_t pid, bool spares);

/* False once it has ended. */
bool attacher_is_spared(struct attacher *attacher, pid_t pid);

/* Call it before clearing a process that runs on: if it was spared, it is no longer exact. */
int attacher_note_lapse(struct attacher *attacher, pid_t pid);

/* Takes one of those. 0 if there is none. */
pid_t attacher_next_lapse(struct attacher *attacher);

/* Says what becomes of the calls that begin from now on. */
void attacher_set_gate(struct attacher *attacher, size_t region, enum probing probing);
