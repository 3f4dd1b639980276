/*
 * One run: its parts, and the state of the loop that joins them. The files below are the loop's
 * steps. Each uses only those that are declared above it.
 */
#pragma once

#include "budget/batching.h"
#include "engine/collector.h"
#include "engine/cpus.h"
#include "engine/delivery.h"
#include "profiler/profiler.h"
#include "target/launch.h"
#include "target/restarts.h"
#include "tracker/selection.h"

/* A signal that BPF has sent to make a traced thread stop. */
struct stop_request {
	pid_t pid, tid;
	int signal;
};

struct command {
	struct inheritance inheritance;
	struct launch launch;
	ARRAY(struct stop_request) stop_requests;
	struct restarts restarts;
	int signal;		 /* that has killed it, or 0 */
	unsigned traced_threads; /* roughly, and not counting leaders */
	int exit_status;	 /* -1 while it runs */
	bool is_checked;	 /* the regions have been looked up in it */
	bool is_stopped;
};

/* What signals have asked for, until the loop has done it. */
struct signal_requests {
	bool suspend, has_forwarded_suspend, snapshot;
	bool check_writers;
};

struct following {
	struct batching batching;
	uint64_t process_events; /* in this turn of the loop */
	uint64_t turn_began_ns;	 /* the thread's CPU time */
	size_t regions;		 /* when the turn began */
	bool is_start;		 /* so the budget pays for none of this turn */
	uint64_t skipped_threads, aggregates_ended_before;
	uint32_t events_dropped;
};

/* -r auto */
struct choosing {
	struct request *request; /* the run's own, to add to */
	uint64_t from_ns, due_ns;
	bool is_open; /* more functions may be chosen */
	bool may_start_again;
	bool has_drained; /* stacks of this interval are gone, which a new region would lack */
};

struct run {
	const struct request *request;
	const struct sink *sink;
	struct error *error;
	struct features features;
	struct event_set *events; /* the request's, less those that this host turns out to lack */

	struct selection selection;
	struct kernel *kernel;
	struct cpus cpus;
	unsigned copied_counters; /* see sampler_fit_copies */
	struct binaries binaries;
	struct attacher *attacher;
	struct placement *placement;
	struct governor *governor;
	struct profiler *profiler; /* NULL if nothing can need stacks */
	struct collector collector;
	struct delivery delivery;

	struct command command;
	struct following following;
	struct choosing choosing;
	struct signal_requests wanted;
	int signal_fd;
	uint64_t end_ns; /* when the measurement is to end */
	uint32_t ticks;
	bool is_measuring, has_warned;
	bool is_last;	    /* a signal or the end of the targets rules out a further run */
	bool starts_again;  /* with the functions that -r auto has chosen */
	bool found_markers; /* in a run with no regions, which is to start again with them */
};

static inline bool follows_files(const struct run *run)
{
	return run->request->regions.count || run->request->profile;
}

/* checks.c: whether the targets and the regions match anything. */

/* Fails on a region that is refused, or unmatched if nothing more `may_come`; else says so. */
int check_regions(struct run *run, pid_t pid, bool may_come);

/* For running targets, once all have been scanned. */
int check_targets(struct run *run);

/* Fails if no process, or one of the regions, has ever matched. */
int check_at_end(struct run *run);

/* For --dry-run, which ends there. */
int show_sites(struct run *run);

/* choosing.c: -r auto. */

/* Makes a copy of the request that regions can be added to. It borrows the rest. */
int choosing_prepare(const struct request *asked, struct request *own);
void choosing_free(struct request *own);

int choosing_start(struct run *run);

/* Looks at the stacks, if that is due. Running targets are then measured anew: see `starts_again`.
 */
int choosing_step(struct run *run, uint64_t now_ns);
uint64_t choosing_due_ns(const struct run *run);

/* The last look before stacks leave the maps. The context is the run. */
int choosing_before_stacks(void *context, bool is_last);

/* Notes the choice in it. */
int choosing_after_snapshot(struct run *run, bool is_last, struct snapshot *snapshot);

/* command.c: the launched command. */

int command_start(struct run *run);

/* The first time, looks the regions up in the command, and cancels it if they are of no use. */
int command_check(struct run *run, const struct process *process);

/* Traces again the processes whose children would now be missed. */
void command_trace_again(struct run *run);

/* Ends a command that is stopped before its first instruction. */
void command_cancel(struct run *run);
bool command_needs_ptrace(const struct run *run, const struct process *process);

/* no_tsc.c: light markers in a thread that may not read the time-stamp counter. */

int no_tsc_take_event(struct run *run, const struct ring_event *event);

/* Call it between adopting threads and probing them. */
int no_tsc_check_adopted(struct run *run);

/* follow.c: keeps up with the target processes. */

/* Adopts the processes that are selected, and adds those that are new. */
int follow_adopt(struct run *run);

/* Takes in all ring buffer events. */
int follow_events(struct run *run);

/* Probes the processes that have changed, and that will not stop for it. */
int follow_changes(struct run *run, bool is_tick);

/* Probes a process that has just been scanned. */
int follow_probe(struct run *run, struct process *process, bool was_stopped);

/* Charges the budget for the loop's CPU time since the last turn. That may turn batching on. */
int follow_end_turn(struct run *run);

/* start.c */

/* Probes the running targets, unless a region is of no use or this is a dry run. */
int start_running_targets(struct run *run);

/* stops.c */

/* Handles the stops and the end of the command and all that is traced. */
int stops_handle(struct run *run);

/* signals.c */

/* Before any thread starts, so that all of them block the signals. Returns their signalfd. */
int signals_take_over(struct inheritance *inheritance);

/* Takes in the signals that have come, and with them the command's stops and its end. */
int signals_handle(struct run *run);

/* Whether a signal that would end a run has come since the last one ended. */
bool signals_interrupt(void);

/* parts.c */

/* Opens every part, in the order in which they need each other. */
int parts_open(struct run *run);

/* Ends all measuring. With `waits`, returns only when the probes are out. */
void parts_stop(struct run *run, bool waits);
void parts_close(struct run *run);
