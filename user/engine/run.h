/* The state of one engine_run, which the loop and its handlers share. */
#pragma once

#include "engine/collector.h"
#include "engine/cpus.h"
#include "engine/delivery.h"
#include "profiler/profiler.h"
#include "tracker/selection.h"
#include "target/launch.h"
#include "target/restarts.h"

/* A signal that BPF has sent to make a traced thread stop. */
struct hold_request {
	pid_t pid, tid;
	int signal;
};

struct command {
	struct inheritance inheritance;
	struct launch launch;
	ARRAY(struct hold_request) holds;
	struct restarts restarts;
	int signal;		 /* that has killed it, or 0 */
	unsigned traced_threads; /* roughly, and not counting leaders */
	int exit_status;	 /* -1 while it runs */
	bool is_checked;	 /* the regions have been looked up in it */
	bool is_stopped;
};

struct run {
	const struct request *request;
	const struct sink *sink;
	struct error *error;
	struct features features;
	struct selection selection;
	struct kernel *kernel;
	struct cpus cpus;
	struct binaries binaries;
	struct placement placement;
	struct governor governor;
	struct collector collector;
	struct profiler profiler;
	struct delivery delivery;
	struct command command;
	int signal_fd;
	uint64_t end_ns; /* when the measurement is to end */
	bool is_measuring, has_warned;
	bool is_last; /* a signal or the end of the targets rules out a further run */
	bool wants_suspend, forwarded_suspend, wants_snapshot;
	uint32_t events_dropped, ticks;
	uint64_t process_events; /* in this turn of the loop */
};

/* signals.c */

/* Before any thread starts, so that all of them block the signals. Returns their signalfd. */
int signals_take_over(struct inheritance *inheritance);

/* Takes in the signals that have come, and with them the command's stops and its end. */
int signals_handle(struct run *run);

/* Whether a signal that would end a run has come since the last one ended. */
bool signals_interrupt(void);

/* follow.c: keeps up with the target processes. */

/* Adopts the processes that are selected, and marks those that are new. */
int follow_adopt(struct run *run);

/* Takes in all events. Cheap, but for an alarm or a drain. */
int follow_events(struct run *run);

/* Probes the processes that have changed and that no hold will stop. */
int follow_changes(struct run *run, bool at_tick);

/* Probes a process that has just been looked at. */
int follow_probe(struct run *run, struct process *process, bool was_stopped);

/* Probes the running targets, unless a region is of no use or this is a dry run. */
int follow_start(struct run *run);

/* Fails if no process, or one of the regions, has ever matched. */
int follow_finish(struct run *run);

/* Fails on a region that is refused, or unmatched if nothing more `may_come`; else says so. */
int follow_check_regions(struct run *run, pid_t pid, bool may_come);
int follow_show_sites(struct run *run);

/* no_tsc.c: light markers in a thread that may not read the time-stamp counter. */

int no_tsc_take_event(struct run *run, const struct ring_event *event);

/* Call it between adopting threads and probing them. */
int no_tsc_check_adopted(struct run *run);

/* command.c: the launched command. */

int command_start(struct run *run);

/* The first time, looks the regions up in the command, and cancels it if they are of no use. */
int command_check(struct run *run, const struct process *process);

/* Handles the stops and the end of the command and all that is traced. */
int command_follow(struct run *run);

/* Traces again the processes whose children would now be missed. */
void command_hold_again(struct run *run);

/* Ends a command that is held before its first instruction. */
void command_cancel(struct run *run);
