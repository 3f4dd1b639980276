/* The start and the end of a run: whether the targets and regions match, and the first probes. */
#include "engine/run.h"

#include "base/ulimits.h"
#include "binaries/diagnostics.h"
#include "kernel/tables.h"

#include <unistd.h>

int follow_check_regions(struct run *run, pid_t pid, bool may_come)
{
	for (size_t i = 0; i < run->request->regions.count; i++) {
		bool awaits_file =
			run->binaries.specs[i].may_be_loaded && !run->binaries.specs[i].has_file;
		struct error verdict = {};
		int status = diagnose_spec(&run->binaries, i, pid, &verdict);

		if (status == -ENOTSUP &&
		    (run->request->dry_run || (run->request->is_service && may_come)))
			status = 0;
		else if (status == -ENOENT && run->is_measuring && !run->request->dry_run &&
			 (may_come || (awaits_file && !run->request->command)))
			status = delivery_say(
				&run->delivery,
				"%s\n  going on: it may match in a later process or library",
				verdict.text);
		else if (status)
			*run->error = verdict;
		if (status)
			return status;
	}
	return 0;
}

int follow_show_sites(struct run *run)
{
	struct site_list sites = {};
	int status = placement_list_sites(&run->placement, &sites)
			     ?: verdict_show_sites(&run->binaries, &sites, run->sink);

	ARRAY_FREE(&sites.all);
	run->is_measuring = false;
	return status;
}

static int find_target(void *context, const void *key, const void *value)
{
	(void)context, (void)key;
	return (pid_t)((const struct aggregate *)value)->pid == getpid() ? VISIT_KEEP : -EEXIST;
}

/* A name or cgroup may select nothing yet. */
static bool has_had_targets(struct run *run)
{
	return run->request->command ||
	       kernel_control(run->kernel)->aggregates_ended > run->selection.aggregates_ended_before ||
	       table_scan(run->kernel, TABLE_AGGREGATES, find_target, nullptr);
}

int follow_finish(struct run *run)
{
	char targets[256];
	int status = 0;

	if (run->binaries.is_short_of_fds && (run->request->command || !run->binaries.has_attached))
		return -EMFILE;
	if (!run->request->is_service && !has_had_targets(run))
		return error_set(run->error, -ESRCH, "no process has matched %s",
				 selection_describe(run->request, targets, sizeof(targets)));
	for (size_t i = 0; !status && i < run->request->regions.count; i++)
		status = diagnose_spec(&run->binaries, i, 0, run->error);
	return status;
}

static int check_targets(struct run *run)
{
	const struct request *request = run->request;
	bool only_pids = run->selection.kinds == 1U << SELECT_PID;
	char targets[256];

	if (only_pids && request->targets.count == 1)
		return follow_check_regions(run, request->targets.items[0].pid, false);
	if (has_had_targets(run))
		return follow_check_regions(run, 0, !only_pids);
	selection_describe(request, targets, sizeof(targets));
	if (request->dry_run)
		return error_set(run->error, -ESRCH, "no process matches %s", targets);
	return delivery_say(&run->delivery,
			    "no process matches %s\n  going on: one may start later", targets);
}

/* Plans, or else probes, the files that are named by path and that no target runs yet. */
static int prepare_named_files(struct run *run, bool probes)
{
	int status = 0;

	for (size_t i = 0; run->placement.expects_newcomers && i < run->request->regions.count;
	     i++) {
		struct spec_state *state = &run->binaries.specs[i];
		struct file_set *file_set = nullptr;

		if (!probes)
			state->is_ahead = state->real_path && !state->has_file;
		if (!status && state->is_ahead)
			status = binaries_find_lone_file_set(&run->binaries, state->real_path, &file_set);
		if (!status && file_set && probes)
			status = placement_share_ahead(&run->placement, file_set);
	}
	return status;
}

int follow_start(struct run *run)
{
	const struct request *request = run->request;
	bool only_pids = run->selection.kinds == 1U << SELECT_PID;
	int status;

	run->selection.aggregates_ended_before = kernel_control(run->kernel)->aggregates_ended;
	status = follow_adopt(run);
	/* All are planned before any is probed: an error then leaves every target untouched. */
	ARRAY_EACH(process, &run->placement.processes) {
		int looked = status ?: placement_look(&run->placement, *process, true);

		if (looked == -EACCES && only_pids)
			status = error_system(run->error, looked,
					      "cannot read what process %d maps", (*process)->pid);
		else if (looked == -ENOMEM || looked == -EMFILE)
			status = looked;
	}
	status = status ?: prepare_named_files(run, false) ?: ulimits_check(SPARE_FDS, run->error) ?: check_targets(run);
	if (status || request->dry_run)
		return status ?: follow_show_sites(run);
	ARRAY_EACH(process, &run->placement.processes)
		if (!status && (*process)->file_set)
			status = placement_update(&run->placement, *process, true);
	status = status ?: prepare_named_files(run, true);
	if (!status && run->binaries.is_short_of_fds && !run->binaries.has_attached)
		return -EMFILE;
	placement_forget_gaps(&run->placement);
	run->placement.started_ns = run->placement.gaps_from_ns;
	return status;
}
