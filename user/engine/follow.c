/* Keeps up with the target processes: notices from BPF -> probes in the right places. */
#include "engine/run.h"

#include "base/clock.h"
#include "engine/verdict.h"
#include "kernel/tables.h"

#include <unistd.h>

/* After this long, a process is not waited for to stop, or to finish loading. */
static const uint64_t OVERDUE_NS = NS_PER_S / 2;
/* A JIT changes its code all the time. After so many looks in vain, it gets one for each tick. */
enum {
	VAIN_LOOK_LIMIT = 32
};

static int touch_owner(void *context, const void *key, const void *value)
{
	const struct owner_totals *owner = value;
	struct placement *placement = context;
	pid_t pid = (pid_t)owner->pid;

	(void)key;
	if (!owner->live_threads || !pid || pid == getpid() || placement_find(placement, pid))
		return VISIT_KEEP;
	return placement_touch(placement, pid, owner->watched_from_ns) ? VISIT_KEEP : -ENOMEM;
}

int follow_adopt(struct run *run)
{
	int status = kernel_sweep(run->kernel, SWEEP_ADOPT, 0);

	if (status || !(run->request->regions.count || run->placement.see_files))
		return status;
	return table_scan(run->kernel, TABLE_OWNERS, touch_owner, &run->placement);
}

static int take_notice(struct run *run, const struct notice *notice)
{
	int status;

	switch (notice->kind) {
	case NOTICE_STRANGER:
		status = placement_unshare(&run->placement, notice->detail);
		if (status <= 0)
			return status;
		command_hold_again(run);
		kernel_control(run->kernel)->stranger_seen = false;
		return placement_apply_unshared(&run->placement);
	case NOTICE_MAPPED:
		if (notice->detail &&
		    ARRAY_ADD(&run->command.holds,
			      (struct hold_request){(pid_t)notice->pid, (pid_t)notice->tid,
						    (int)notice->detail}))
			return -ENOMEM;
		return placement_notice(&run->placement, notice);
	default:
		return placement_notice(&run->placement, notice);
	}
}

/* After lost notices, any process may have changed, and any may be new. */
static int recover(struct run *run)
{
	uint32_t dropped = kernel_control(run->kernel)->notices_dropped;
	uint32_t lost = dropped - run->notices_dropped;

	if (!lost)
		return 0;
	run->notices_dropped = dropped;
	ARRAY_EACH(process, &run->placement.processes)
		placement_touch(&run->placement, (*process)->pid, clock_ns(CLOCK_MONOTONIC));
	return follow_adopt(run) ?: collector_drain(&run->collector) ?: governor_step(&run->governor) ?:
	       snapshot_add_loss(&run->collector.snapshot, "forks, execs and exits that came too fast to follow", lost);
}

int follow_notices(struct run *run)
{
	bool wants[NOTICE_DRAIN + 1] = {0};
	struct notice notice;
	int status = 0;

	while (!status && kernel_next_notice(run->kernel, &notice)) {
		if (notice.kind == NOTICE_ALARM)
			status =
				governor_is_due(&run->governor) ? governor_step(&run->governor) : 0;
		else if (notice.kind == NOTICE_SELECTED || notice.kind == NOTICE_DRAIN)
			wants[notice.kind] = true;
		else
			status = take_notice(run, &notice);
	}
	if (!status && wants[NOTICE_SELECTED])
		status = follow_adopt(run);
	if (!status && wants[NOTICE_DRAIN])
		status = collector_drain(&run->collector);
	return status ?: recover(run);
}

static int follow_process(struct run *run, struct process *process, bool at_tick)
{
	bool is_overdue = at_tick && process->changed_ns + OVERDUE_NS < clock_ns(CLOCK_MONOTONIC);
	int status;

	if (at_tick && !process->changed_ns)
		process->vain_looks = 0;
	if (!process->changed_ns || process->is_before_exec ||
	    (process->awaits_hold && !is_overdue) ||
	    (!at_tick && (process->is_stalled || process->vain_looks >= VAIN_LOOK_LIMIT)))
		return 0;
	status = placement_look(&run->placement, process, is_overdue);
	if (status == -ENOEXEC)
		placement_remove(&run->placement, process);
	/* The notice of its end was lost. */
	if (status == -ESRCH && is_overdue)
		return placement_end(&run->placement, process);
	if (status)
		return status == -ENOMEM ? status : 0;
	return follow_probe(run, process, false);
}

int follow_probe(struct run *run, struct process *process, bool was_held)
{
	int status = command_check(run, process);

	if (status || !run->is_measuring)
		return status;
	status = placement_drop_retired(&run->placement)
			 ?: placement_update(&run->placement, process, was_held);
	/* Planning can take long, and probes that are in must not wait for it. */
	return status ?: governor_is_due(&run->governor) ? governor_step(&run->governor) : 0;
}

static int follow_cgroups(struct run *run)
{
	int renewed = selection_renew_cgroups(&run->selection, run->kernel);

	if (renewed <= 0)
		return renewed;
	return follow_adopt(run)
		       ?: snapshot_add_loss(&run->collector.snapshot,
					    "cgroups that were new, for up to a second each",
					    renewed);
}

int follow_changes(struct run *run, bool at_tick)
{
	struct placement *placement = &run->placement;
	int status;

	run->catalog.has_writer |= at_tick;
	status = (at_tick ? follow_cgroups(run) : 0) ?: placement_drop_retired(placement);
	/* Backwards, since a process may be removed. */
	for (size_t i = placement->processes.count; !status && run->is_measuring && i--;)
		status = follow_process(run, placement->processes.items[i], at_tick);
	return status ?: at_tick ? placement_evict(placement, false) : 0;
}

int follow_check_regions(struct run *run, pid_t pid, bool may_come)
{
	for (size_t i = 0; i < run->request->regions.count; i++) {
		bool awaits_file =
			run->catalog.specs[i].may_be_loaded && !run->catalog.specs[i].has_file;
		struct error verdict = {0};
		int status = verdict_on_spec(&run->catalog, i, pid, &verdict);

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
	struct site_list sites = {0};
	int status = placement_list_sites(&run->placement, &sites)
			     ?: verdict_show_sites(&run->catalog, &sites, run->sink);

	ARRAY_FREE(&sites.all);
	run->is_measuring = false;
	return status;
}

static int find_target(void *context, const void *key, const void *value)
{
	(void)context, (void)key;
	return (pid_t)((const struct owner_totals *)value)->pid == getpid() ? VISIT_KEEP : -EEXIST;
}

/* A name or cgroup may select nothing yet. */
static bool has_had_targets(struct run *run)
{
	return run->request->command ||
	       kernel_control(run->kernel)->owners_ended > run->selection.owners_ended_before ||
	       table_scan(run->kernel, TABLE_OWNERS, find_target, NULL);
}

int follow_finish(struct run *run)
{
	char targets[256];
	int status = 0;

	if (!run->request->is_service && !has_had_targets(run))
		return error_set(run->error, -ESRCH, "no process has matched %s",
				 selection_describe(run->request, targets, sizeof(targets)));
	for (size_t i = 0; !status && i < run->request->regions.count; i++)
		status = verdict_on_spec(&run->catalog, i, 0, run->error);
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
		struct spec_state *state = &run->catalog.specs[i];
		struct image *image = NULL;

		if (!probes)
			state->is_ahead = state->real_path && !state->has_file;
		if (!status && state->is_ahead)
			status = catalog_find_lone_image(&run->catalog, state->real_path, &image);
		if (!status && image && probes)
			status = placement_share_ahead(&run->placement, image);
	}
	return status;
}

int follow_start(struct run *run)
{
	const struct request *request = run->request;
	bool only_pids = run->selection.kinds == 1U << SELECT_PID;
	int status;

	run->selection.owners_ended_before = kernel_control(run->kernel)->owners_ended;
	status = follow_adopt(run);
	/* All are planned before any is probed: an error then leaves every target untouched. */
	ARRAY_EACH(process, &run->placement.processes) {
		int looked = status ?: placement_look(&run->placement, *process, true);

		if (looked == -EACCES && only_pids)
			status = error_system(run->error, looked,
					      "cannot read what process %d maps", (*process)->pid);
		else if (looked == -ENOMEM)
			status = looked;
	}
	status = status ?: prepare_named_files(run, false) ?: check_targets(run);
	if (status || request->dry_run)
		return status ?: follow_show_sites(run);
	ARRAY_EACH(process, &run->placement.processes)
		if (!status && (*process)->image)
			status = placement_update(&run->placement, *process, true);
	return status ?: prepare_named_files(run, true) ?: follow_changes(run, true);
}
