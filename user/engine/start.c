/* The first probes of targets that are running already. */
#include "engine/run.h"

#include "base/cleanup.h"
#include "base/ulimits.h"
#include "kernel/control.h"

static int scan_all(struct run *run)
{
	for (size_t i = 0; i < placement_process_count(run->placement); i++) {
		struct process *process = placement_process_at(run->placement, i);
		int status = placement_scan(run->placement, process, true);

		if (status == -EACCES && selection_has_only_pids(&run->selection))
			return error_system(run->error, status, "cannot read what process %d maps",
					    process->pid);
		if (status == -ENOMEM || status == -EMFILE)
			return status;
	}
	return 0;
}

/* Plans the files that are named by path and that no target runs yet. Gives one for each -r. */
static int plan_ahead(struct run *run, struct file_set **ahead)
{
	int status = 0;

	for (size_t i = 0; !status && i < run->request->regions.count; i++) {
		const struct spec_state *state = &run->binaries.specs[i];

		if (state->real_path && !state->has_file &&
		    !selection_has_only_pids(&run->selection))
			status = binaries_find_lone_file(&run->binaries, state->real_path,
							 &ahead[i]);
	}
	return status;
}

static int probe_all(struct run *run, struct file_set *const *ahead)
{
	int status = 0;

	for (size_t i = 0; !status && i < placement_process_count(run->placement); i++) {
		struct process *process = placement_process_at(run->placement, i);

		if (process->file_set)
			status = placement_probe(run->placement, process, true);
	}
	for (size_t i = 0; !status && i < run->request->regions.count; i++)
		if (ahead[i])
			status = placement_probe_ahead(run->placement, ahead[i]);
	if (!status && placement_lacked_fds(run->placement) &&
	    !attacher_history(run->attacher).has_links)
		return -EMFILE;
	return status;
}

/* All are planned before any is probed: an error then leaves every target untouched. */
int start_running_targets(struct run *run)
{
	AUTO_FREE struct file_set **ahead = calloc(run->request->regions.count + 1, sizeof(*ahead));
	int status = ahead ? 0 : -ENOMEM;

	run->following.aggregates_ended_before = kernel_control(run->kernel)->aggregates_ended;
	status = status ?: follow_adopt(run) ?: scan_all(run) ?: plan_ahead(run, ahead) ?:
		ulimits_check(SPARE_FDS, run->error) ?: check_targets(run);
	if (status)
		return status;
	return run->request->dry_run ? show_sites(run) : probe_all(run, ahead);
}
