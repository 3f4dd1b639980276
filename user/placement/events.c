/* Does what each ring buffer event calls for, and notes what its process may have missed. */
#include "placement/internal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/uprobes.h"

void placement_remove(struct placement *placement, struct process *process)
{
	pid_t pid = process->pid;

	process_returns_forget(placement, placed(process), nullptr);
	process_table_remove(placement, process);
	attacher_clear(placement->options.attacher, pid, is_command_over(placement));
}

/* The files that it may have run are still to be in a snapshot, so they must not be evicted. */
static void keep_likely_files(const struct placement *placement, const struct process *process)
{
	ARRAY_EACH(file_set, &placement->options.binaries->file_sets)
		if (file_id_equal(executable_of(*file_set)->id, process->executable))
			binaries_mark_used(*file_set, clock_ns(CLOCK_MONOTONIC));
}

static int note_unprobed(struct placement *placement, struct placed_process *target, bool has_ended)
{
	const struct process *process = &target->process;
	struct unprobed *unprobed = &placement->unprobed;
	int status = target->has_copies ? unprobed_note_copies(unprobed, process->pid) : 0;

	if (!status && process_runs_unprobed(process)) {
		keep_likely_files(placement, process);
		status = unprobed_note_unscanned(unprobed, process, has_ended);
	}
	if (!status && process->probed &&
	    (process->may_lose_probes ||
	     attacher_state_of(placement->options.attacher, process->pid).lacked_fds))
		status = unprobed_note_unreliable(unprobed, process);
	return status;
}

int placement_note_unprobed(struct placement *placement, bool is_last)
{
	int status = copy_search_all(placement, is_last ? COPIES_AT_END : COPIES_IF_DUE)
			     ?: apply_rejections(placement);

	ARRAY_EACH(target, &placement->processes)
		status = status ?: note_unprobed(placement, *target, false);
	return status;
}

int placement_end(struct placement *placement, struct process *process)
{
	int status = copy_search_take_results(placement)
			     ?: note_unprobed(placement, placed(process), true);

	placement_remove(placement, process);
	return status;
}

static int take_fork(struct placement *placement, const struct ring_event *fork)
{
	struct process *child = placement_find(placement, (pid_t)fork->pid), *parent;
	int status;

	/* Either a task iteration has found it already, or its PID was another's, whose end was
	 * lost. */
	if (child && child->known_ns > fork->time_ns)
		return 0;
	if (child)
		placement_remove(placement, child);
	parent = placement_find(placement, (pid_t)fork->detail);
	status = placement_add(placement,
			       process_new_child(parent,
						 parent && parent->file_set &&
							 file_set_has_own_sites(parent->file_set),
						 fork, clock_ns(CLOCK_MONOTONIC)))
			 ?: copy_search_take_results(placement);
	if (status || !parent)
		return status;
	child = placement_find(placement, (pid_t)fork->pid);
	placed(child)->has_copies |= placed(parent)->has_copies;
	if (child->state != STATE_FORKED || child->is_traced ||
	    placement->options.expects_newcomers || placement->has_untraced_forks)
		return 0;
	placement->has_untraced_forks = true;
	placement->first_forker = parent->pid;
	return 0;
}

static int forget_copies(struct placement *placement, struct placed_process *target)
{
	int status = copy_search_take_results(placement);

	if (!status && target->has_copies)
		status = unprobed_note_copies(&placement->unprobed, target->process.pid);
	target->has_copies = target->has_unloaded_code = false;
	return status;
}

static int take_change(struct placement *placement, struct process *process,
		       const struct ring_event *event)
{
	struct attacher *attacher = placement->options.attacher;
	unsigned actions = process_take_event(
		process, event,
		(struct process_links){attacher_state_of(attacher, process->pid).has_links,
				       uprobes_batch_limit(placement->options.kernel) == 1});

	if (actions & ACTION_END && event->time_ns > placement->began_ns)
		return placement_end(placement, process);
	if (actions & ACTION_END) {
		placement_remove(placement, process);
		return 0;
	}
	if (actions & ACTION_DETACH && attacher_note_lapse(attacher, process->pid))
		return -ENOMEM;
	if (actions & ACTION_DETACH)
		attacher_clear(attacher, process->pid, false);
	if (actions & (ACTION_DETACH | ACTION_FORGET_ADDRESSES))
		process_returns_forget(placement, placed(process), nullptr);
	return actions & ACTION_FORGET_ADDRESSES ? forget_copies(placement, placed(process)) : 0;
}

int placement_take_event(struct placement *placement, const struct ring_event *event)
{
	int status = setup_costs_note(placement, event);
	pid_t pid = (pid_t)event->pid;
	struct process *process;

	if (status || event->kind == RING_UNTRACED_EXEC)
		return status;
	if (event->kind == RING_CALLER)
		return return_sites_learn(placement, event->caller);
	if (event->kind == RING_IDLE_SITE)
		return return_sites_drop_idle(placement, event->detail);
	if (event->kind == RING_FORK)
		return take_fork(placement, event);
	if (event->kind == RING_EXEC && !placement_find(placement, pid))
		status = placement_add(placement,
				       process_new(pid, event->time_ns, clock_ns(CLOCK_MONOTONIC)));
	process = placement_find(placement, pid);
	return status ?: process ? take_change(placement, process, event) : 0;
}

int placement_charge(struct placement *placement, struct governor *governor)
{
	struct process *parent = placement_find(placement, TAKE_OR(placement->first_forker, 0));
	int status = 0;

	placement->governor = governor;
	/* More children will come. If their program is probed system-wide, they miss nothing. */
	if (parent && parent->state == STATE_PROBED)
		status = placement_probe(placement, parent, true);
	return status ?: setup_costs_charge(placement);
}
