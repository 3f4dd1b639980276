/*
 * What is known of one target process, and how each event changes that. These functions touch
 * neither the kernel nor the clock: they say what the caller has to do.
 */
#pragma once

#include "bpf/shared.h"

#include <stdint.h>
#include <sys/types.h>

struct file_set;

enum process_state {
	STATE_CHANGED,	/* its mappings must be scanned, and its probes brought up to date */
	STATE_STALLED,	/* a scan has failed, and the next waits for an event or a tick */
	STATE_FORKED,	/* it still runs its parent's files, and lacks only its own probes */
	STATE_PROBED,	/* its probes are up to date */
	STATE_STARTING, /* the command, while it is still a copy of the tool */
};

struct process {
	pid_t pid;
	pid_t live_tid; /* the thread through which it was last scanned */
	enum process_state state;
	struct file_id executable; /* zero if not known */
	struct file_set *file_set; /* NULL until its files are known */
	struct file_set *probed; /* what its probes were last brought up to; NULL if it has none */
	uint64_t known_ns, scanned_ns;
	uint64_t changed_ns;  /* when it last left STATE_PROBED */
	unsigned vain_scans;  /* in a row, that found the same files */
	bool is_traced;	      /* by the tool's ptrace */
	bool will_stop;	      /* under ptrace, before it runs what has changed */
	bool is_leaderless;   /* its first thread has ended */
	bool may_lose_probes; /* they were attached without that thread, and go with any other link
			       */
};

/* How the process's own probes are attached. */
struct process_links {
	bool exist;
	bool are_perf_events; /* each follows one thread, and ends with a change of user */
};

enum process_action {
	ACTION_DETACH = 1 << 0,		  /* its own probes */
	ACTION_FORGET_ADDRESSES = 1 << 1, /* it has a new address space */
	ACTION_END = 1 << 2,
};

/* One that has run unprobed since `since_ns`. */
struct process process_new(pid_t pid, uint64_t since_ns, uint64_t now_ns);

/* The command, between its fork and its exec. */
struct process process_new_command(pid_t pid, uint64_t now_ns);

/*
 * `parent` is NULL if it is not known. If it has no `own_sites`, all of its probes are system-wide,
 * and so the child has them too.
 */
struct process process_new_child(const struct process *parent, bool has_own_sites,
				 const struct ring_event *fork, uint64_t now_ns);

/* For an exec, new code or an exit. Returns a set of enum process_action. */
unsigned process_take_event(struct process *process, const struct ring_event *event,
			    struct process_links links);

/* Its probes may have been out of date since then. */
void process_take_change(struct process *process, uint64_t since_ns);

struct scan_result {
	struct file_set *file_set; /* NULL if the scan has failed */
	struct file_id executable;
	pid_t live_tid;	 /* or 0 */
	bool is_loading; /* the loader is at work, and goes on without another stop */
	uint64_t began_ns;
};

void process_take_scan(struct process *process, const struct scan_result *scan);

/* Its probes now fit `file_set`. */
void process_take_probes(struct process *process);
void process_set_traced(struct process *process, bool is_traced);

enum scan_need {
	SCAN_NOT_NOW,
	SCAN_NOW,
	SCAN_OVERDUE, /* it is no longer waited for to stop, or to finish loading */
};

/* Ask at each turn of the loop, and say which turns are the tick of each second. */
enum scan_need process_needs_scan(struct process *process, uint64_t now_ns, bool is_tick);

/* Whether it may be running code that has no probes yet. */
static inline bool process_runs_unprobed(const struct process *process)
{
	return process->state != STATE_PROBED && process->state != STATE_STARTING &&
	       !process->will_stop;
}
