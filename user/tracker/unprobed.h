/* Which files each process ran, or may have run, without their probes since the last snapshot. */
#pragma once

#include "base/array.h"
#include "base/lookup.h"
#include "tracker/process.h"

struct binaries;
struct file;

struct unprobed_time {
	ARRAY(const struct file *) files;
	uint64_t ns;
	bool is_unbounded;
	bool is_of_all_files;
	bool is_of_all_processes;
	bool has_copies; /* it runs copies of the regions that are marked `is_copied` */
};

/* Fill in `binaries`. */
struct unprobed {
	const struct binaries *binaries;
	ARRAY(struct unprobed_time) times;
	struct lookup index; /* by PID */
	uint64_t from_ns;
	uint64_t ended; /* processes that ended before they could be probed */
};

/* It is about to count as probed, and has run what is new in its files since it changed. */
int unprobed_note_late(struct unprobed *unprobed, const struct process *process);

/* A region that was probed may be refused among its new files. */
int unprobed_note_refused(struct unprobed *unprobed, const struct process *process);

/* Its own probes cannot be relied on, for an unknown time. */
int unprobed_note_unreliable(struct unprobed *unprobed, const struct process *process);

/* It has changed, and ends or reaches a snapshot before it could be scanned. */
int unprobed_note_unscanned(struct unprobed *unprobed, const struct process *process,
			    bool has_ended);

/* It runs copied code, where its calls are not seen. */
int unprobed_note_copies(struct unprobed *unprobed, pid_t pid);

/* Regions have been added, which every process may have run so far. */
int unprobed_note_everything(struct unprobed *unprobed);

/* NULL if it has none. */
const struct unprobed_time *unprobed_find(const struct unprobed *unprobed, pid_t pid);

/* Forgets and frees all, and starts the next interval. */
void unprobed_restart(struct unprobed *unprobed);
