/* The table of target processes, and what each event from BPF means for one. */
#include "placement/placement.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "binaries/identity.h"
#include "kernel/uprobes.h"

/* The command and all that it started have ended. */
static bool is_over(const struct placement *placement)
{
	return placement->binaries->request->command && !placement->processes.count;
}

static void free_process(struct placement *placement, struct process *process)
{
	scope_clear(&process->scope, placement->binaries->kernel, is_over(placement));
	placement_forget_returns(placement, process, nullptr);
	free(process);
}

void placement_close(struct placement *placement)
{
	if (!placement->binaries)
		return;
	ARRAY_EACH(process, &placement->processes)
		scope_clear(&(*process)->scope, placement->binaries->kernel, false);
	scope_clear(&placement->system_wide, placement->binaries->kernel, is_over(placement));
	ARRAY_EACH(process, &placement->processes) {
		/* Nothing will take a breakpoint out of a copy that is made or run after this. */
		if ((*process)->has_unloaded_code)
			placement_search_copies(placement, *process, COPIES_AT_END);
		ARRAY_FREE(&(*process)->returns);
		free(*process);
	}
	copies_close(&placement->copies);
	ARRAY_EACH(file, &placement->binaries->files)
		file_watch_release(&(*file)->watch);
	ARRAY_FREE(&placement->processes);
	lookup_free(&placement->process_index);
	placement_forget_gaps(placement);
}

struct process *placement_find(const struct placement *placement, pid_t pid)
{
	size_t index;

	return lookup_find(&placement->process_index, &pid, sizeof(pid), &index)
		       ? placement->processes.items[index]
		       : nullptr;
}

struct process *placement_touch(struct placement *placement, pid_t pid, uint64_t since_ns)
{
	struct process *process = placement_find(placement, pid);

	if (!process) {
		process = calloc(1, sizeof(*process));
		if (!process || ARRAY_ADD(&placement->processes, process)) {
			free(process);
			return nullptr;
		}
		process->pid = process->scope.pid = pid;
		process->known_ns = clock_ns(CLOCK_MONOTONIC);
		if (lookup_set(&placement->process_index, &pid, sizeof(pid),
			       placement->processes.count - 1))
			return nullptr;
	}
	process->changed_ns = process->changed_ns ?: since_ns;
	process->is_stalled = process->is_fresh_fork = false;
	return process;
}

void placement_remove(struct placement *placement, struct process *process)
{
	struct process *last = placement->processes.items[--placement->processes.count];
	size_t index;

	lookup_find(&placement->process_index, &process->pid, sizeof(pid_t), &index);
	placement->processes.items[index] = last;
	lookup_set(&placement->process_index, &last->pid, sizeof(pid_t), index);
	lookup_remove(&placement->process_index, &process->pid, sizeof(pid_t));
	free_process(placement, process);
}

static bool uses_perf_events(const struct placement *placement)
{
	return uprobes_batch_limit(placement->binaries->kernel) == 1;
}

static void drop_probes(struct placement *placement, struct process *process)
{
	scope_clear(&process->scope, placement->binaries->kernel, false);
	placement_forget_returns(placement, process, nullptr);
	process->probed = nullptr;
}

int placement_end(struct placement *placement, struct process *process)
{
	int status;

	placement_take_copies(placement);
	status = placement_note_copies(placement, process);
	if (!status && process->changed_ns && !process->will_stop && !process->is_before_exec)
		status = placement_note_unseen(placement, process, true);
	if (!status && process->probed && process->scope.is_short)
		status = placement_note_blind(placement, process);
	placement_remove(placement, process);
	return status;
}

static int take_fork(struct placement *placement, const struct ring_event *event)
{
	struct process *parent = placement_find(placement, (pid_t)event->detail);
	struct process *child = placement_find(placement, (pid_t)event->pid);

	/* Either a task iteration has found it already, or its PID was another's, whose end was not seen. */
	if (child && child->known_ns > event->time_ns)
		return 0;
	if (child)
		placement_remove(placement, child);
	child = placement_touch(placement, (pid_t)event->pid, event->time_ns);
	if (!child)
		return -ENOMEM;
	placement_take_copies(placement);
	child->has_copies = parent && parent->has_copies;
	child->is_traced = child->will_stop = event->tid;
	child->program = parent ? parent->program : (struct file_id){};
	/* A look since the fork may have shown what the parent has become. */
	if (!parent || parent->changed_ns || parent->looked_ns > event->time_ns)
		return 0;
	child->file_set = parent->file_set;
	child->is_fresh_fork = true;
	if (!placement_has_own_sites(child->file_set)) {
		child->probed = child->file_set;
		child->changed_ns = 0;
	} else if (!child->is_traced && !placement->expects_newcomers) {
		/* More children will come. If their program can be shared, they miss nothing. */
		placement->expects_newcomers = true;
		return placement_update(placement, parent, true);
	}
	return 0;
}

/*
 * Probes stay over an exec where they can, and nothing is missed. They must go if they were
 * planned for another program and it runs at once; or if their filter has lapsed, with the old
 * leader or, for a perf event, with a change of user.
 */
static int take_exec(struct placement *placement, const struct ring_event *event)
{
	struct process *process = placement_touch(placement, (pid_t)event->pid, event->time_ns);

	if (!process)
		return -ENOMEM;
	process->is_traced = process->will_stop = event->tid;
	if (process->is_leaderless || uses_perf_events(placement) ||
	    (!process->is_traced && !file_id_equal(process->program, event->program)))
		drop_probes(placement, process);
	placement_forget_returns(placement, process, nullptr);
	process->is_leaderless = process->is_before_exec = false;
	process->program = event->program;
	process->file_set = nullptr;
	process->vain_looks = 0;
	placement_take_copies(placement);
	if (placement_note_copies(placement, process))
		return -ENOMEM;
	process->has_copies = process->has_unloaded_code = false;
	return 0;
}

/* A filter needs the leader to put a probe in, and a perf event's to keep it in. */
static void take_leader_exit(struct placement *placement, struct process *process,
			     const struct ring_event *event)
{
	process->is_leaderless = true;
	if (event->detail) /* it is the first step of another thread's exec */
		return;
	placement_touch(placement, process->pid, event->time_ns);
	process->will_stop = false;
	process->vain_looks = 0;
	if (uses_perf_events(placement) && process->scope.links.count)
		drop_probes(placement, process);
}

int placement_event(struct placement *placement, const struct ring_event *event)
{
	struct process *process = placement_find(placement, (pid_t)event->pid);

	if (event->kind == RING_FORK)
		return take_fork(placement, event);
	if (event->kind == RING_EXEC)
		return take_exec(placement, event);
	if (!process)
		return 0;
	if (event->kind == RING_EXIT && event->time_ns > placement->started_ns)
		return placement_end(placement, process);
	if (event->kind == RING_EXIT) {
		placement_remove(placement, process);
	} else if (event->kind == RING_LEADER_EXIT) {
		take_leader_exit(placement, process, event);
	} else if (event->time_ns > process->looked_ns) { /* each thread tells of new code */
		placement_touch(placement, process->pid, event->time_ns);
		process->will_stop |= event->detail != 0;
	}
	return 0;
}

static int find_file_set(struct placement *placement, struct process *process, bool forced,
		      struct file_set **file_set)
{
	CLEANUP(mappings_free) struct mappings mappings = {};
	int status = identity_read_mappings(placement->binaries->kernel, process->pid, &mappings);

	if (!status && !mappings.files.count)
		return process_is_kernel_thread(process->pid) ? -ENOEXEC : -ESRCH;
	if (!status && placement->see_files)
		status = placement->see_files(placement->see_files_context, &mappings);
	status = status
			 ?: binaries_find_file_set(placement->binaries, &mappings, forced,
					       !process->file_set || process->file_set->is_inert, file_set);
	process->live_tid = mappings.task;
	process->is_leaderless |= !status && mappings.task != process->pid;
	/* A perf event can follow any thread that is alive. */
	if (!status && uses_perf_events(placement))
		process->scope.pid = mappings.task;
	return status ?: *file_set ? 0 : -EAGAIN;
}

int placement_look(struct placement *placement, struct process *process, bool forced)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct file_set *file_set = nullptr;
	int status = find_file_set(placement, process, forced, &file_set);

	process->is_stalled = status;
	if (status)
		return status;
	binaries_mark_used(file_set, now_ns);
	process->vain_looks = file_set == process->file_set ? process->vain_looks + 1 : 0;
	process->file_set = file_set;
	process->program = file_set->files.items[0]->id;
	process->looked_ns = now_ns;
	return 0;
}
