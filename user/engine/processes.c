/* The table of target processes, and what each notice from BPF means for one. */
#include "engine/placement.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "engine/identity.h"
#include "kernel/uprobes.h"

/* The command and all that it started have ended. */
static bool is_over(const struct placement *placement)
{
	return placement->catalog->request->command && !placement->processes.count;
}

static void free_process(struct placement *placement, struct process *process)
{
	scope_clear(&process->scope, placement->catalog->kernel, is_over(placement));
	placement_forget_returns(placement, process, nullptr);
	free(process);
}

void placement_close(struct placement *placement)
{
	if (!placement->catalog)
		return;
	ARRAY_EACH(process, &placement->processes)
		scope_clear(&(*process)->scope, placement->catalog->kernel, false);
	scope_clear(&placement->shared, placement->catalog->kernel, is_over(placement));
	ARRAY_EACH(process, &placement->processes) {
		/* Nothing will take a breakpoint out of a copy that is made or run after this. */
		if ((*process)->has_unloaded_code)
			placement_search_copies(placement, *process, COPIES_AT_END);
		ARRAY_FREE(&(*process)->returns);
		free(*process);
	}
	copies_close(&placement->copies);
	ARRAY_EACH(file, &placement->catalog->files)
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
	return uprobes_batch_limit(placement->catalog->kernel) == 1;
}

static void drop_probes(struct placement *placement, struct process *process)
{
	scope_clear(&process->scope, placement->catalog->kernel, false);
	placement_forget_returns(placement, process, nullptr);
	process->probed = nullptr;
}

int placement_end(struct placement *placement, struct process *process)
{
	int status;

	placement_take_copies(placement);
	status = placement_note_copies(placement, process);
	if (!status && process->changed_ns && !process->awaits_hold && !process->is_before_exec)
		status = placement_note_unseen(placement, process, true);
	if (!status && process->probed && process->scope.is_short)
		status = placement_note_blind(placement, process);
	placement_remove(placement, process);
	return status;
}

static int take_fork(struct placement *placement, const struct notice *notice)
{
	struct process *parent = placement_find(placement, (pid_t)notice->detail);
	struct process *child = placement_find(placement, (pid_t)notice->pid);

	/* Either a sweep has found it already, or its PID was another's, whose end was not seen. */
	if (child && child->known_ns > notice->time_ns)
		return 0;
	if (child)
		placement_remove(placement, child);
	child = placement_touch(placement, (pid_t)notice->pid, notice->time_ns);
	if (!child)
		return -ENOMEM;
	placement_take_copies(placement);
	child->has_copies = parent && parent->has_copies;
	child->is_traced = child->awaits_hold = notice->tid;
	child->program = parent ? parent->program : (struct file_id){};
	/* A look since the fork may have shown what the parent has become. */
	if (!parent || parent->changed_ns || parent->looked_ns > notice->time_ns)
		return 0;
	child->image = parent->image;
	child->is_fresh_fork = true;
	if (!placement_has_own_sites(child->image)) {
		child->probed = child->image;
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
static int take_exec(struct placement *placement, const struct notice *notice)
{
	struct process *process = placement_touch(placement, (pid_t)notice->pid, notice->time_ns);

	if (!process)
		return -ENOMEM;
	process->is_traced = process->awaits_hold = notice->tid;
	if (process->is_leaderless || uses_perf_events(placement) ||
	    (!process->is_traced && !file_id_equal(process->program, notice->program)))
		drop_probes(placement, process);
	placement_forget_returns(placement, process, nullptr);
	process->is_leaderless = process->is_before_exec = false;
	process->program = notice->program;
	process->image = nullptr;
	process->vain_looks = 0;
	placement_take_copies(placement);
	if (placement_note_copies(placement, process))
		return -ENOMEM;
	process->has_copies = process->has_unloaded_code = false;
	return 0;
}

/* A filter needs the leader to put a probe in, and a perf event's to keep it in. */
static void take_leader_exit(struct placement *placement, struct process *process,
			     const struct notice *notice)
{
	process->is_leaderless = true;
	if (notice->detail) /* it is the first step of another thread's exec */
		return;
	placement_touch(placement, process->pid, notice->time_ns);
	process->awaits_hold = false;
	process->vain_looks = 0;
	if (uses_perf_events(placement) && process->scope.links.count)
		drop_probes(placement, process);
}

int placement_notice(struct placement *placement, const struct notice *notice)
{
	struct process *process = placement_find(placement, (pid_t)notice->pid);

	if (notice->kind == NOTICE_FORK)
		return take_fork(placement, notice);
	if (notice->kind == NOTICE_EXEC)
		return take_exec(placement, notice);
	if (!process)
		return 0;
	if (notice->kind == NOTICE_EXIT && notice->time_ns > placement->started_ns)
		return placement_end(placement, process);
	if (notice->kind == NOTICE_EXIT) {
		placement_remove(placement, process);
	} else if (notice->kind == NOTICE_LEADER_EXIT) {
		take_leader_exit(placement, process, notice);
	} else if (notice->time_ns > process->looked_ns) { /* each thread tells of new code */
		placement_touch(placement, process->pid, notice->time_ns);
		process->awaits_hold |= notice->detail != 0;
	}
	return 0;
}

static int find_image(struct placement *placement, struct process *process, bool forced,
		      struct image **image)
{
	CLEANUP(mappings_free) struct mappings mappings = {};
	int status = identity_read_mappings(placement->catalog->kernel, process->pid, &mappings);

	if (!status && !mappings.files.count)
		return process_is_kernel_thread(process->pid) ? -ENOEXEC : -ESRCH;
	if (!status && placement->see_files)
		status = placement->see_files(placement->see_files_context, &mappings);
	status = status
			 ?: catalog_find_image(placement->catalog, &mappings, forced,
					       !process->image || process->image->is_inert, image);
	process->live_tid = mappings.task;
	process->is_leaderless |= !status && mappings.task != process->pid;
	/* A perf event can follow any thread that is alive. */
	if (!status && uses_perf_events(placement))
		process->scope.pid = mappings.task;
	return status ?: *image ? 0 : -EAGAIN;
}

int placement_look(struct placement *placement, struct process *process, bool forced)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct image *image = nullptr;
	int status = find_image(placement, process, forced, &image);

	process->is_stalled = status;
	if (status)
		return status;
	catalog_mark_used(image, now_ns);
	process->vain_looks = image == process->image ? process->vain_looks + 1 : 0;
	process->image = image;
	process->program = image->files.items[0]->id;
	process->looked_ns = now_ns;
	return 0;
}
