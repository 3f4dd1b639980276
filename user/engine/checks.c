/* Whether the targets and the regions match anything, at the start and at the end. */
#include "engine/run.h"

#include "base/cleanup.h"
#include "binaries/diagnostics.h"
#include "binaries/runtime_regions.h"
#include "kernel/control.h"
#include "kernel/tables.h"

#include <unistd.h>

static bool awaits_frames(const struct run *run, size_t index)
{
	return spec_is_of_runtime(&run->request->regions.items[index]) &&
	       !spec_is_matched(&run->binaries.specs[index]);
}

/* Only stacks can match such a -r, so before the end there is at most a warning. */
static int check_frames(struct run *run, size_t index, bool has_ended)
{
	const struct region_spec *spec = &run->request->regions.items[index];
	struct error diagnosis = {};
	int status;

	if (spec->is_chosen || (run->request->command && !has_ended && !run->request->dry_run))
		return 0;
	if (run->request->dry_run)
		return delivery_say(&run->delivery, "%s has no probes: stacks give its totals",
				    spec->text);
	status = profiler_diagnose(run->profiler, spec, has_ended, &diagnosis);
	if (status)
		*run->error = diagnosis;
	return status ?: diagnosis.text[0] ? delivery_say(&run->delivery, "%s", diagnosis.text) : 0;
}

int check_regions(struct run *run, pid_t pid, bool may_come)
{
	for (size_t i = 0; i < run->request->regions.count; i++) {
		bool awaits_file =
			run->binaries.specs[i].may_be_loaded && !run->binaries.specs[i].has_file;
		struct error diagnosis = {};
		int status = diagnose_spec(&run->binaries, i, pid, &diagnosis);

		if (awaits_frames(run, i))
			status = check_frames(run, i, false);
		else if (status == -ENOTSUP &&
			 (run->request->dry_run || (run->request->is_service && may_come)))
			status = 0;
		else if (status == -ENOENT && run->is_measuring && !run->request->dry_run &&
			 (may_come || (awaits_file && !run->request->command)))
			status = delivery_say(
				&run->delivery,
				"%s\n  going on: it may match in a later process or library",
				diagnosis.text);
		else if (status)
			*run->error = diagnosis;
		if (status)
			return status;
	}
	return 0;
}

int show_sites(struct run *run)
{
	run->is_measuring = false;
	return dry_run_show(&run->binaries, run->sink->show_sites, run->sink->context);
}

static int find_target(void *context, const void *key, const void *value)
{
	(void)context, (void)key;
	return (pid_t)((const struct aggregate *)value)->pid == getpid() ? VISIT_KEEP : -EEXIST;
}

/* A name or cgroup may select nothing yet. */
static bool has_had_targets(struct run *run)
{
	return run->request->command || request_has_chosen(run->request) ||
	       kernel_control(run->kernel)->aggregates_ended >
		       run->following.aggregates_ended_before ||
	       table_scan(run->kernel, TABLE_AGGREGATES, find_target, nullptr);
}

int check_at_end(struct run *run)
{
	AUTO_FREE char *targets = request_target_words(run->request, " or ");
	int status = 0;

	if (placement_lacked_fds(run->placement) &&
	    (run->request->command || !attacher_history(run->attacher).has_links))
		return -EMFILE;
	if (!run->request->is_service && !has_had_targets(run))
		return error_set(run->error, -ESRCH, "no process has matched %s",
				 targets ?: "the targets");
	for (size_t i = 0; !status && i < run->request->regions.count; i++)
		status = awaits_frames(run, i) ? check_frames(run, i, true)
					       : diagnose_spec(&run->binaries, i, 0, run->error);
	return status;
}

int check_targets(struct run *run)
{
	const struct request *request = run->request;
	bool only_pids = selection_has_only_pids(&run->selection);
	AUTO_FREE char *targets = request_target_words(request, " or ");

	if (only_pids && request->targets.count == 1)
		return check_regions(run, request->targets.items[0].pid, false);
	if (has_had_targets(run))
		return check_regions(run, 0, !only_pids);
	if (!targets)
		return -ENOMEM;
	if (request->dry_run)
		return error_set(run->error, -ESRCH, "no process matches %s", targets);
	return delivery_say(&run->delivery,
			    "no process matches %s\n  going on: one may start later", targets);
}
