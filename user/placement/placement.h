/*
 * Keeps every target process probed, as it forks, execs and loads libraries. Probes are limited
 * to one process each, unless a file is shared: probed everywhere, because only targets run it.
 */
#pragma once

#include "placement/copies.h"
#include "attach/attacher.h"

/* A return address outside its region's file, or one that can have no site. */
struct process_return {
	struct return_key key;
	uint32_t site;		 /* or NO_SITE */
	const struct file *file; /* null if the address is in none */
	bool is_answered;
};

struct process {
	pid_t pid, live_tid;	/* the thread through which it was last looked at */
	struct file_id program; /* its executable; zero if not known */
	struct file_set *file_set;	/* NULL until its files are known */
	struct file_set *probed;	/* what its probes were last brought up to; NULL if none */
	struct scope scope;
	ARRAY(struct process_return) returns;
	uint64_t known_ns, looked_ns;
	uint64_t changed_ns;	 /* since when its probes may be out of date; 0 if they are not */
	uint64_t copy_search_ns; /* when to look for copies of its code again */
	bool has_unloaded_code, has_copies;
	unsigned vain_looks; /* in a row, that found the same files */
	bool is_traced, is_leaderless;
	bool will_stop;    /* it will stop before it runs what has changed */
	bool is_stalled;     /* a look failed, and the next waits for news or for a tick */
	bool is_fresh_fork;  /* `file_set` is its parent's, and still right */
	bool is_before_exec; /* the command, while it is still a copy of the tool */
};

/* The time for which a process ran some files unprobed. */
struct gap {
	ARRAY(const struct file *) files;
	uint64_t ns;
	bool is_unbounded;
	bool is_of_all_files;
	bool has_copies; /* it runs copies of the regions that are marked `is_copied` */
};

struct placement {
	struct binaries *binaries;
	bool shares_all;	/* every process is a target */
	bool expects_newcomers; /* that cannot be held */
	/* Optional: sees what a process maps, at each look, and even without regions. */
	int (*see_files)(void *context, const struct mappings *mappings);
	void *see_files_context;
	ARRAY(struct process *) processes;
	struct scope system_wide;
	struct copies copies;
	ARRAY(struct gap) gaps;
	struct lookup process_index, gap_index;
	uint64_t started_ns, gaps_from_ns, ended_unprobed;
};

/* processes.c: which processes there are, and what has happened to them. */

void placement_close(struct placement *placement);

/* NULL if it is not known. */
struct process *placement_find(const struct placement *placement, pid_t pid);

/* Finds or adds a process, whose probes are out of date since `since_ns`. NULL without memory. */
struct process *placement_touch(struct placement *placement, pid_t pid, uint64_t since_ns);

/* Follows a fork, exec, new library or exit. The probes wait for placement_update. */
int placement_event(struct placement *placement, const struct ring_event *event);

/* The last process takes its place in the array. Only an end counts what it may have missed. */
void placement_remove(struct placement *placement, struct process *process);
int placement_end(struct placement *placement, struct process *process);

/*
 * Looks at what the process maps. Unless `forced`, gives -EAGAIN while the loader is at work.
 * Gives -ESRCH if it has ended, and -ENOEXEC for a kernel thread.
 */
int placement_look(struct placement *placement, struct process *process, bool forced);

/* placement.c: which probes are where. */

/* Brings its probes up to date after a look. Unless it `was_stopped`, it has a gap if any are new. */
int placement_update(struct placement *placement, struct process *process, bool was_stopped);

/* Applies a change in which regions are in, or in which files are shared. */
int placement_apply(struct placement *placement);

/* Applies a change in the return sites of a process that is probed. */
int placement_apply_to(struct placement *placement, struct process *process);

/* Probes a lone file_set's file before any target runs it, if that slows nobody else. */
int placement_share_ahead(struct placement *placement, struct file_set *file_set);

/* A bystander has hit `site`. Returns 1 if its file is no longer shared; then apply that. */
int placement_unshare(struct placement *placement, uint32_t site);
int placement_apply_unshared(struct placement *placement);

/* Takes the probes out of files that are being rewritten, and then lets the writers go on. */
int placement_drop_retired(struct placement *placement);

/* Lets the binaries forget what no process runs. Right after a snapshot, `rows_are_taken`. */
int placement_evict(struct placement *placement, bool rows_are_taken);

/* Whether the process must stay under ptrace for nothing to be missed. */
bool placement_needs_hold(const struct process *process);

/* Whether the file_set has sites that are probed in each process by itself. */
bool placement_has_own_sites(const struct file_set *file_set);

/* Every site that has been planned, before any is probed. */
int placement_list_sites(const struct placement *placement, struct site_list *sites);

/* copy_searches.c: when a process is searched for copies of its code. */

enum copy_occasion {
	COPIES_AFTER_CHANGE,
	COPIES_IF_DUE,
	COPIES_AT_END
};

void placement_search_copies(struct placement *placement, struct process *process,
			     enum copy_occasion occasion);
void placement_search_all_copies(struct placement *placement, enum copy_occasion occasion);

/* Marks the processes and regions for which copies have been found. */
void placement_take_copies(struct placement *placement);

/* return_sites.c: probes in the callers of a region. */

/* Takes up those in other files that were planned for its file_set, and drops those of files it has
 * lost. */
int placement_plan_returns(const struct placement *placement, struct process *process);

/* Once they are attached, tells the BPF programs of them. */
int placement_answer_returns(const struct placement *placement, struct process *process);

/* Drops all but those whose files are in `kept`, which is optional. */
void placement_forget_returns(const struct placement *placement, struct process *process,
			      const struct file_set *kept);

/* A call has found no return site. */
int placement_learn_caller(struct placement *placement, struct return_key key);

/* Other code hits a return site. Takes it out if no call uses it, until one asks for it again. */
int placement_drop_idle_site(struct placement *placement, uint32_t site);

/* gaps.c: what ran unprobed since the last snapshot. */

/* The process has just been probed, and has run what is new in its file_set since it changed. */
int placement_note_late(struct placement *placement, const struct process *process);

/* A region that was probed may be refused in its new file_set. */
int placement_note_refused(struct placement *placement, const struct process *process);

/* Its own probes cannot be relied on, for an unknown time. */
int placement_note_blind(struct placement *placement, const struct process *process);

/* It has changed, and ends or reaches a snapshot before it could be looked at. */
int placement_note_unseen(struct placement *placement, const struct process *process,
			  bool has_ended);

/* If it runs copied code, its calls there are missing. */
int placement_note_copies(struct placement *placement, const struct process *process);

/* Notes the gaps that are still open. */
int placement_note_open_gaps(struct placement *placement);

/* Adds the losses and the note that go with the gaps. */
int placement_describe_gaps(const struct placement *placement, struct snapshot *snapshot);

/* NULL if it has none. */
const struct gap *placement_gap(const struct placement *placement, pid_t pid);
void placement_forget_gaps(struct placement *placement);
