/* Scans one process and probes it. Decides which of its files are probed system-wide. */
#include "placement/internal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "binaries/identity.h"
#include "target/process_traits.h"

/* Each link walks every process that maps the file, so a link for each grows with the square. */
enum {
	MANY_PROCESSES = 16
};

static int read_files(struct placement *placement, const struct process *process, bool forced,
		      struct scan_result *scan)
{
	const struct mappings_viewer *viewer = &placement->options.viewer;
	CLEANUP(mappings_free) struct mappings mappings = {};
	int status = identity_read_mappings(placement->options.kernel, process->pid, &mappings);

	if (!status && !mappings.files.count)
		return process_is_kernel_thread(process->pid) ? -ENOEXEC : -ESRCH;
	status = status
			 ?: binaries_find_file_set(placement->options.binaries, &mappings, forced,
						   process->file_set, &scan->file_set);
	if (!status && viewer->see)
		status = viewer->see(viewer->context, &mappings, scan->file_set);
	if (status)
		return status;
	scan->live_tid = mappings.task;
	return scan->file_set ? 0 : -EAGAIN;
}

int placement_scan(struct placement *placement, struct process *process, bool forced)
{
	struct scan_result scan = {.began_ns = clock_ns(CLOCK_MONOTONIC)};
	int status = read_files(placement, process, forced, &scan);

	scan.is_loading = status == -EAGAIN;
	if (!status) {
		scan.executable = executable_of(scan.file_set)->id;
		binaries_mark_used(scan.file_set, scan.began_ns);
	}
	process_take_scan(process, &scan);
	return status;
}

/* As a server that has forked its workers, and will fork more. */
static bool has_siblings(const struct placement *placement, const struct process *process)
{
	ARRAY_EACH(other, &placement->processes)
		if (&(*other)->process != process &&
		    file_id_equal((*other)->process.executable, process->executable))
			return process->file_set->traits & PROCESS_FORKS;
	return false;
}

static bool wants_system_wide(const struct placement *placement, const struct process *process,
			      const struct file_plan *plan)
{
	bool is_program = plan->file == executable_of(process->file_set);
	unsigned traits = process->file_set->traits;

	if (plan->file->is_retired)
		return false;
	if (placement->options.selects_everything)
		return true;
	if (plan->file->has_untraced_users || !plan->sites.all.count)
		return false;
	if (process->is_leaderless)
		return true;
	if (placement->options.request->command)
		return (traits & PROCESS_USES_PTRACE)
			       ? traits & (PROCESS_FORKS | PROCESS_LOADS_CODE)
			       : is_program && (traits & PROCESS_FORKS);
	return placement->processes.count >= MANY_PROCESSES ||
	       (is_program && (placement->options.expects_newcomers ||
			       placement->has_untraced_forks || has_siblings(placement, process)));
}

static bool should_become_system_wide(const struct placement *placement,
				      const struct process *process, const struct file_plan *plan)
{
	struct file *file = plan->file;

	/* Such probes stay while nothing runs the file, which is when it may be overwritten. */
	if (is_system_wide(file) || !wants_system_wide(placement, process, plan) ||
	    !binaries_guard(file))
		return false;
	if (placement->options.selects_everything ||
	    !identity_has_untraced_users(placement->options.kernel, file->id))
		return true;
	binaries_note_untraced_user(file);
	return false;
}

/* With `is_ahead`, the process is made up, and no target runs its file yet. */
static int widen_probes(struct placement *placement, const struct process *process, bool is_ahead)
{
	bool has_widened = false;
	int status = 0;

	ARRAY_EACH(plan, &process->file_set->plans) {
		if (status ||
		    (is_ahead && !placement->options.selects_everything &&
		     !elf_file_facts(plan->file->elf)->is_program) ||
		    !should_become_system_wide(placement, process, plan))
			continue;
		status = binaries_make_system_wide(placement->options.binaries, process->file_set,
						   plan->file, is_ahead);
		has_widened = true;
	}
	if (status || !has_widened)
		return status;
	status = placement_apply(placement, SYSTEM_WIDE_FIRST);
	ARRAY_EACH(plan, &process->file_set->plans)
		binaries_note_attached(plan->file);
	return status;
}

int placement_probe_ahead(struct placement *placement, struct file_set *file_set)
{
	return widen_probes(placement, &(struct process){.file_set = file_set}, true);
}

int placement_probe(struct placement *placement, struct process *process, bool was_stopped)
{
	bool has_new_files = process->probed && process->probed != process->file_set;
	bool is_fork = process->state == STATE_FORKED;
	int status;

	if (has_new_files)
		binaries_note_plugins(process->probed, process->file_set);
	status = widen_probes(placement, process, false) ?: process_returns_plan(placement, placed(process)) ?:
		 apply_to_process(placement, placed(process), process->file_set);
	if (!status && !was_stopped)
		status = unprobed_note_late(&placement->unprobed, process);
	if (!status && has_new_files)
		status = unprobed_note_refused(&placement->unprobed, process);
	process_take_probes(process);
	/* A copy that is made from now on has the breakpoints, and shows when it is run. */
	if (!is_fork)
		copy_search(placement, placed(process), COPIES_AFTER_CHANGE);
	return status;
}

bool placement_take_untraced_hit(struct placement *placement, uint32_t site)
{
	const struct binaries *binaries = placement->options.binaries;
	struct file *file =
		site < binaries->sites.count ? binaries->sites.items[site].file : nullptr;

	if (!file || !is_system_wide(file) || placement->options.selects_everything)
		return false;
	binaries_note_untraced_user(file);
	return true;
}

static bool asks_for_return_sites(const struct file_set *file_set)
{
	ARRAY_EACH(plan, &file_set->plans)
		if (plan->asks_for_return_sites)
			return true;
	return false;
}

bool placement_needs_ptrace(const struct process *process)
{
	unsigned traits = process->file_set->traits;

	return !(traits & PROCESS_USES_PTRACE) &&
	       ((traits & PROCESS_LOADS_CODE) || asks_for_return_sites(process->file_set) ||
		((traits & PROCESS_FORKS) && file_set_has_own_sites(process->file_set)));
}
