/*
 * Keeps every target process probed, as it forks, execs and loads libraries. A file is probed in
 * each process by itself, or else system-wide if only targets run it.
 */
#pragma once

#include "attach/attacher.h"
#include "binaries/binaries.h"
#include "governor/governor.h"
#include "tracker/unprobed.h"

/* Sees what a process maps, at each scan, and even without regions. The set may be NULL. */
struct mappings_viewer {
	int (*see)(void *context, const struct mappings *mappings, const struct file_set *file_set);
	void *context;
};

struct placement_options {
	const struct request *request;
	struct kernel *kernel;
	struct binaries *binaries;
	struct attacher *attacher;
	bool selects_everything;       /* every process is a target */
	bool expects_newcomers;	       /* that cannot be stopped until they are probed */
	struct mappings_viewer viewer; /* optional */
};

struct placement;

/* On most kernels a hook of this runs at every probe hit, so call it before calibration. */
int placement_open(const struct placement_options *options, struct placement **opened);

/* Detaches every probe for good. What is known of the processes stays. */
void placement_detach(struct placement *placement);
void placement_close(struct placement *placement);

/* What the processes did before this is not a part of the measurement. */
int placement_begin(struct placement *placement);

/* The processes. When one is removed, the last takes its index. */

size_t placement_process_count(const struct placement *placement);
struct process *placement_process_at(const struct placement *placement, size_t index);

/* NULL if it is not known. */
struct process *placement_find(const struct placement *placement, pid_t pid);
int placement_add(struct placement *placement, struct process process);

/* Only an end counts what it may have missed. */
void placement_remove(struct placement *placement, struct process *process);
int placement_end(struct placement *placement, struct process *process);

/* Follows a fork, exec, new library or exit, or an event about a return site. */
int placement_take_event(struct placement *placement, const struct ring_event *event);

/* Any of them may have changed since then. */
void placement_change_all(struct placement *placement, uint64_t since_ns);

/*
 * Reads what the process maps, and plans what is new. Unless `forced`, gives -EAGAIN while the
 * loader is at work. Gives -ESRCH if it has ended, and -ENOEXEC for a kernel thread.
 */
int placement_scan(struct placement *placement, struct process *process, bool forced);

/* Brings its probes up to date after a scan. Unless it `was_stopped`, it has run unprobed. */
int placement_probe(struct placement *placement, struct process *process, bool was_stopped);

/* Whether the process must stay under ptrace for nothing to be missed. */
bool placement_needs_ptrace(const struct process *process);

/* The files. */

/* Probes a lone file system-wide before any target runs it, if that slows nobody else. */
int placement_probe_ahead(struct placement *placement, struct file_set *file_set);

/* An untraced process has hit `site`. True if its file is no longer system-wide; then apply that.
 */
bool placement_take_untraced_hit(struct placement *placement, uint32_t site);

enum apply_order {
	SYSTEM_WIDE_FIRST,
	SYSTEM_WIDE_LAST, /* when the processes take sites over from it */
};

/* Brings all probes up to date with the files' plans. */
int placement_apply(struct placement *placement, enum apply_order order);

/* The request has gained regions after its first `known`. With `probes`, attaches to them. */
int placement_take_regions(struct placement *placement, size_t known, bool probes);

/* Detaches the probes of files that are being rewritten, and then lets the writers go on. */
int placement_drop_rewritten(struct placement *placement, bool may_have_writer);

/* Forgets the files that no process runs. Right after a snapshot, `rows_are_taken`. */
int placement_evict(struct placement *placement, bool rows_are_taken);

/* Costs and results. */

/*
 * Call it after a run of events. It makes probes system-wide if a first fork calls for that, and
 * charges the budget for the breakpoints that the events have caused.
 */
int placement_charge(struct placement *placement, struct governor *governor);

/* Call it each second: searches for copied code, and updates what a hit costs. */
int placement_tick(struct placement *placement);

/* Whether any file or probe was ever left out for lack of descriptors. */
bool placement_lacked_fds(const struct placement *placement);

/* Adds what is still going on, for a snapshot. The result lasts until placement_end_interval. */
int placement_note_unprobed(struct placement *placement, bool is_last);
const struct unprobed *placement_unprobed(const struct placement *placement);
void placement_end_interval(struct placement *placement);
