/* Tells the attacher which probes each process wants, and which are wanted system-wide. */
#include "placement/internal.h"

#include "base/cleanup.h"
#include "kernel/uprobes.h"

static void free_probes(struct probe_list *probes)
{
	ARRAY_FREE(&probes->all);
}

static int want_site(const struct binaries *binaries, uint32_t number, struct probe_list *wanted)
{
	const struct known_site *known = &binaries->sites.items[number];
	const struct region *region = region_of_site(binaries, known);

	if (known->is_idle || known->file->is_retired || region->file->is_retired)
		return 0;
	binaries_guard(known->file);
	return ARRAY_ADD(&wanted->all, (struct probe){
					       .site = number,
					       .region = region->id,
					       .fd = elf_file_fd(known->file->elf),
					       .file = known->file->id,
					       .offset = known->site.offset,
					       .semaphore_offset = known->site.semaphore_offset,
					       .role = known->site.action.role,
					       .is_in_region_file = known->file == region->file,
					       .is_hidden = region->is_hidden,
				       });
}

static int want_plan(const struct binaries *binaries, const struct file_plan *plan,
		     struct probe_list *wanted)
{
	int status = 0;

	ARRAY_EACH(site, &plan->sites.all)
		status = status ?: want_site(binaries, *site, wanted);
	return status;
}

int apply_rejections(struct placement *placement)
{
	struct rejection rejection;
	int status = 0;

	while (!status && attacher_next_rejection(placement->options.attacher, &rejection))
		status = binaries_reject_site(placement->options.binaries, rejection.site,
					      rejection.code);
	return status;
}

static int set_probes(struct placement *placement, pid_t pid, pid_t tid,
		      const struct probe_list *wanted)
{
	struct between_batches between = {pid == EVERY_PROCESS ? setup_costs_charge_ahead : nullptr,
					  placement};
	int status =
		copies_learn_sites(&placement->copies, placement->options.binaries)
			?: attacher_set(placement->options.attacher, pid, tid, wanted, between);

	return apply_rejections(placement) ?: status;
}

int apply_to_process(struct placement *placement, struct placed_process *target,
		     const struct file_set *file_set)
{
	const struct binaries *binaries = placement->options.binaries;
	const struct process *process = &target->process;
	CLEANUP(free_probes) struct probe_list wanted = {.is_leaderless = process->is_leaderless};
	/* A link filters by process. A perf event can follow any thread that is alive. */
	pid_t tid = uprobes_batch_limit(binaries->kernel) == 1 ? process->live_tid : 0;
	int status = 0;

	ARRAY_EACH(plan, &file_set->plans)
		if (!status && !is_system_wide(plan->file))
			status = want_plan(binaries, plan, &wanted);
	ARRAY_EACH(known, &target->returns)
		if (!status && known->site != NO_SITE)
			status = want_site(binaries, known->site, &wanted);
	status = status ?: set_probes(placement, process->pid, tid ?: process->pid, &wanted) ?: process_returns_answer(placement, target);
	return status == -ESRCH || status == -EMFILE ? 0 : status;
}

int apply_system_wide(struct placement *placement)
{
	const struct binaries *binaries = placement->options.binaries;
	CLEANUP(free_probes) struct probe_list wanted = {};
	int status = 0;

	ARRAY_EACH(file, &binaries->files)
		if (!status && is_system_wide(*file))
			status = want_plan(binaries, &(*file)->system_wide, &wanted);
	return status ?: set_probes(placement, EVERY_PROCESS, EVERY_PROCESS, &wanted);
}

int placement_apply(struct placement *placement, enum apply_order order)
{
	int status = order == SYSTEM_WIDE_FIRST ? apply_system_wide(placement) : 0;

	ARRAY_EACH(target, &placement->processes)
		if (!status && (*target)->process.probed)
			status = apply_to_process(placement, *target, (*target)->process.probed);
	return status ?: order == SYSTEM_WIDE_LAST ? apply_system_wide(placement) : 0;
}

bool is_command_over(const struct placement *placement)
{
	return placement->options.request->command && !placement->processes.count;
}
