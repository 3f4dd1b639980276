#include "tracker/process.h"

#include "base/clock.h"

static constexpr uint64_t OVERDUE_NS = NS_PER_S / 2;
/* A JIT changes its code all the time. After so many scans in vain, it gets one for each tick. */
static constexpr unsigned VAIN_SCAN_LIMIT = 32;

struct process process_new(pid_t pid, uint64_t since_ns, uint64_t now_ns)
{
	return (struct process){
		.pid = pid, .state = STATE_CHANGED, .known_ns = now_ns, .changed_ns = since_ns};
}

struct process process_new_command(pid_t pid, uint64_t now_ns)
{
	struct process command = process_new(pid, now_ns, now_ns);

	command.state = STATE_STARTING;
	command.is_traced = true;
	return command;
}

struct process process_new_child(const struct process *parent, bool has_own_sites,
				 const struct ring_event *fork, uint64_t now_ns)
{
	struct process child = process_new((pid_t)fork->pid, fork->time_ns, now_ns);

	child.is_traced = child.will_stop = fork->tid;
	if (parent)
		child.executable = parent->executable;
	/* A scan since the fork may have shown what the parent has become. */
	if (!parent || parent->state != STATE_PROBED || parent->scanned_ns > fork->time_ns)
		return child;
	child.file_set = parent->file_set;
	child.state = STATE_FORKED;
	if (!has_own_sites)
		process_take_probes(&child);
	return child;
}

void process_take_change(struct process *process, uint64_t since_ns)
{
	if (process->state == STATE_PROBED)
		process->changed_ns = since_ns;
	if (process->state != STATE_STARTING)
		process->state = STATE_CHANGED;
}

static unsigned detach(struct process *process)
{
	process->probed = nullptr;
	process->may_lose_probes = false;
	return ACTION_DETACH;
}

/*
 * Probes stay over an exec where they can, and nothing is missed. They must go if they were
 * planned for another program and it runs at once; or if their filter has lapsed, with the old
 * leader or, for a perf event, with a change of user.
 */
static unsigned take_exec(struct process *process, const struct ring_event *exec,
			  struct process_links links)
{
	bool keeps_probes = !process->is_leaderless && !links.are_perf_events &&
			    (exec->tid || file_id_equal(process->executable, exec->program));

	process_take_change(process, exec->time_ns);
	process->state = STATE_CHANGED;
	process->is_traced = process->will_stop = exec->tid;
	process->is_leaderless = false;
	process->executable = exec->program;
	process->file_set = nullptr;
	process->vain_scans = 0;
	return ACTION_FORGET_ADDRESSES | (keeps_probes ? 0 : detach(process));
}

/* A link's filter needs the leader to attach a probe, and a perf event's to keep it attached. */
static unsigned take_leader_exit(struct process *process, const struct ring_event *exit,
				 struct process_links links)
{
	process->is_leaderless = true;
	if (exit->detail) /* it is the first step of another thread's exec */
		return 0;
	process_take_change(process, exit->time_ns);
	process->will_stop = false;
	process->vain_scans = 0;
	return links.are_perf_events && links.exist ? detach(process) : 0;
}

unsigned process_take_event(struct process *process, const struct ring_event *event,
			    struct process_links links)
{
	if (event->kind == RING_EXEC)
		return take_exec(process, event, links);
	if (event->kind == RING_LEADER_EXIT)
		return take_leader_exit(process, event, links);
	if (event->kind == RING_EXIT)
		return ACTION_END;
	/* Each thread tells of the same new code. */
	if (event->kind == RING_MAPPED && event->time_ns > process->scanned_ns) {
		process_take_change(process, event->time_ns);
		process->will_stop |= event->detail != 0;
	}
	return 0;
}

void process_take_scan(struct process *process, const struct scan_result *scan)
{
	if (scan->live_tid) {
		process->live_tid = scan->live_tid;
		process->is_leaderless |= scan->live_tid != process->pid;
	}
	if (!scan->file_set) {
		process->state = STATE_STALLED;
		process->will_stop &= !scan->is_loading;
		return;
	}
	if (process->state == STATE_STALLED)
		process->state = STATE_CHANGED;
	process->vain_scans = scan->file_set == process->file_set ? process->vain_scans + 1 : 0;
	process->file_set = scan->file_set;
	process->executable = scan->executable;
	process->scanned_ns = scan->began_ns;
}

void process_take_probes(struct process *process)
{
	process->state = STATE_PROBED;
	process->probed = process->file_set;
	process->may_lose_probes |= process->is_leaderless;
	process->will_stop = false;
}

void process_set_traced(struct process *process, bool is_traced)
{
	process->is_traced = is_traced;
}

enum scan_need process_needs_scan(struct process *process, uint64_t now_ns, bool is_tick)
{
	if (is_tick && process->state == STATE_PROBED)
		process->vain_scans = 0;
	if (process->state == STATE_PROBED || process->state == STATE_STARTING)
		return SCAN_NOT_NOW;
	if (is_tick && process->changed_ns + OVERDUE_NS < now_ns)
		return SCAN_OVERDUE;
	if (process->will_stop || (!is_tick && (process->state == STATE_STALLED ||
						process->vain_scans >= VAIN_SCAN_LIMIT)))
		return SCAN_NOT_NOW;
	return SCAN_NOW;
}
