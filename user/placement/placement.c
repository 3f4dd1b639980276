/* Decides for each file whether it is probed in each process or in all, and moves the probes. */
#include "placement/placement.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "binaries/identity.h"
#include "target/process_traits.h"

/* Each link walks every process that maps the file, so a link for each grows with the square. */
enum {
	MANY_PROCESSES = 16
};

static void free_sites(struct site_list *sites)
{
	ARRAY_FREE(&sites->all);
}

static bool is_shared(const struct file_plan *file_plan)
{
	return file_plan->file->system_wide.file;
}

bool placement_has_own_sites(const struct file_set *file_set)
{
	ARRAY_EACH(file_plan, &file_set->plans)
		if (file_plan->sites.all.count && !is_shared(file_plan))
			return true;
	return false;
}

/* As a server that has forked its workers, and will fork more. */
static bool has_siblings(const struct placement *placement, const struct process *process)
{
	ARRAY_EACH(other, &placement->processes)
		if (*other != process && file_id_equal((*other)->program, process->program))
			return process->file_set->traits & PROCESS_FORKS;
	return false;
}

static bool should_share(const struct placement *placement, const struct process *process,
			 const struct file_plan *file_plan)
{
	unsigned traits = process->file_set->traits;
	bool is_program = file_plan->file == process->file_set->files.items[0];

	if (file_plan->file->is_retired)
		return false;
	if (placement->shares_all)
		return true;
	if (file_plan->file->has_untraced_users || !file_plan->sites.all.count)
		return false;
	if (process->is_leaderless)
		return true;
	if (placement->binaries->request->command)
		return (traits & PROCESS_USES_PTRACE) ? traits & (PROCESS_FORKS | PROCESS_LOADS_CODE)
					       : is_program && (traits & PROCESS_FORKS);
	return placement->processes.count >= MANY_PROCESSES ||
	       (is_program && (placement->expects_newcomers || has_siblings(placement, process)));
}

/* Returns 1 if the file has become shared. */
static int share(struct placement *placement, const struct process *process,
		 const struct file_plan *own)
{
	struct file *file = own->file;
	int status;

	/* Shared probes stay while nothing runs the file, which is when it may be overwritten. */
	if (is_shared(own) || !should_share(placement, process, own) ||
	    !file_watch_guard(&file->watch))
		return 0;
	if (!placement->shares_all) {
		file->has_untraced_users =
			identity_has_untraced_users(placement->binaries->kernel, file->id);
		if (file->has_untraced_users)
			return 0;
	}
	status = binaries_plan_file(placement->binaries, process->file_set, file, &file->system_wide);
	file->system_wide_ns = clock_ns(CLOCK_MONOTONIC);
	return status ?: 1;
}

static int add_sites(struct site_list *to, const struct site_list *sites)
{
	ARRAY_EACH(site, &sites->all)
		if (ARRAY_ADD(&to->all, *site))
			return -ENOMEM;
	return 0;
}

static int add_own_sites(struct site_list *to, const struct file_set *file_set)
{
	ARRAY_EACH(file_plan, &file_set->plans)
		if (!is_shared(file_plan) && add_sites(to, &file_plan->sites))
			return -ENOMEM;
	return 0;
}

static int apply_own(struct placement *placement, struct process *process,
		     const struct file_set *file_set)
{
	CLEANUP(free_sites) struct site_list wanted = {};
	int status = add_own_sites(&wanted, file_set);

	ARRAY_EACH(known, &process->returns)
		if (!status && known->site != NO_SITE)
			status = ARRAY_ADD(&wanted.all, known->site);
	status = status ?: copies_learn_sites(&placement->copies, placement->binaries) ?: scope_apply(&process->scope, placement->binaries, &wanted) ?: placement_answer_returns(placement, process);
	process->scope.is_short |= status == -EMFILE;
	return status == -ESRCH || status == -EMFILE ? 0 : status;
}

int placement_apply_to(struct placement *placement, struct process *process)
{
	return apply_own(placement, process, process->probed);
}

static int apply_shared(struct placement *placement)
{
	CLEANUP(free_sites) struct site_list wanted = {};

	ARRAY_EACH(file, &placement->binaries->files)
		if ((*file)->system_wide.file && add_sites(&wanted, &(*file)->system_wide.sites))
			return -ENOMEM;
	return copies_learn_sites(&placement->copies, placement->binaries)
		       ?: scope_apply(&placement->system_wide, placement->binaries, &wanted);
}

static int apply_each(struct placement *placement)
{
	int status = 0;

	ARRAY_EACH(process, &placement->processes)
		if (!status && (*process)->probed)
			status = apply_own(placement, *process, (*process)->probed);
	return status;
}

/* Whichever side takes over a site is attached first. */
static int apply_both(struct placement *placement, bool shared_first)
{
	int status = shared_first ? apply_shared(placement) : apply_each(placement);

	return status ?: shared_first ? apply_each(placement) : apply_shared(placement);
}

int placement_apply(struct placement *placement)
{
	return apply_both(placement, true);
}

int placement_update(struct placement *placement, struct process *process, bool was_stopped)
{
	bool shared_anew = false;
	int status = 0;

	ARRAY_EACH(file_plan, &process->file_set->plans) {
		status = share(placement, process, file_plan);
		if (status < 0)
			return status;
		shared_anew |= status;
	}
	status = shared_anew ? placement_apply(placement) : 0;
	status = status ?: placement_plan_returns(placement, process) ?: apply_own(placement, process, process->file_set);
	if (!status && !was_stopped)
		status = placement_note_late(placement, process);
	if (!status && process->probed && process->probed != process->file_set)
		status = placement_note_refused(placement, process);
	/* Without the leader, its own probes go when any other link to them is closed. */
	process->scope.is_short |= process->is_leaderless;
	process->probed = process->file_set;
	process->changed_ns = 0;
	process->will_stop = false;
	/* A copy that is made from now on has the breakpoints, and shows when it is run. */
	if (!process->is_fresh_fork)
		placement_search_copies(placement, process, COPIES_AFTER_CHANGE);
	return status;
}

int placement_share_ahead(struct placement *placement, struct file_set *file_set)
{
	const struct process nobody = {.file_set = file_set};
	int status = 0;

	ARRAY_EACH(file_plan, &file_set->plans) {
		if (is_shared(file_plan) ||
		    !(placement->shares_all || elf_file_facts(file_plan->file->elf)->is_program))
			continue;
		status = share(placement, &nobody, file_plan);
		file_plan->file->is_pinned = status > 0;
	}
	return status > 0 ? apply_shared(placement) : status;
}

int placement_unshare(struct placement *placement, uint32_t site)
{
	struct binaries *binaries = placement->binaries;
	struct file *file = site < binaries->sites.count ? binaries->sites.items[site].file : nullptr;

	if (!file || !file->system_wide.file || placement->shares_all)
		return 0;
	file->has_untraced_users = true;
	file->system_wide.file = nullptr;
	return 1;
}

int placement_apply_unshared(struct placement *placement)
{
	return apply_both(placement, false);
}

int placement_drop_retired(struct placement *placement)
{
	struct binaries *binaries = placement->binaries;
	int status;

	ARRAY_EACH(file, &binaries->files)
		if (binaries->has_writer && file_watch_has_writer(&(*file)->watch))
			binaries_retire(binaries, *file);
	binaries->has_writer = false;
	if (!TAKE_OR(binaries->has_retired, false))
		return 0;
	ARRAY_EACH(file, &binaries->files)
		if ((*file)->is_retired)
			(*file)->system_wide.file = nullptr;
	ARRAY_EACH(process, &placement->processes)
		if ((*process)->probed && file_set_is_retired((*process)->probed))
			placement_touch(placement, (*process)->pid, clock_ns(CLOCK_MONOTONIC));
	status = placement_apply(placement);
	scope_await_dropped(binaries->kernel);
	ARRAY_EACH(file, &binaries->files)
		if ((*file)->is_retired)
			file_watch_release(&(*file)->watch);
	return status;
}

/* A shared file may have users that are not known yet, so it is unshared a round before it goes. */
int placement_evict(struct placement *placement, bool rows_are_taken)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool unshared = false;

	ARRAY_EACH(process, &placement->processes) {
		binaries_mark_used((*process)->file_set, now_ns);
		binaries_mark_used((*process)->probed, now_ns);
	}
	ARRAY_EACH(each, &placement->binaries->files) {
		struct file *file = *each;

		if (rows_are_taken && file->system_wide.file &&
		    binaries_is_stale(placement->binaries, file, now_ns)) {
			file->system_wide.file = nullptr;
			file->used_ns = now_ns;
			unshared = true;
		}
	}
	return (unshared ? apply_shared(placement) : 0)
		       ?: binaries_evict(placement->binaries, now_ns, rows_are_taken);
}

static bool asks_for_return_sites(const struct file_set *file_set)
{
	ARRAY_EACH(file_plan, &file_set->plans)
		if (file_plan->asks_for_return_sites)
			return true;
	return false;
}

bool placement_needs_hold(const struct process *process)
{
	unsigned traits = process->file_set->traits;

	return !(traits & PROCESS_USES_PTRACE) &&
	       ((traits & PROCESS_LOADS_CODE) || asks_for_return_sites(process->file_set) ||
		((traits & PROCESS_FORKS) && placement_has_own_sites(process->file_set)));
}

int placement_list_sites(const struct placement *placement, struct site_list *sites)
{
	ARRAY_EACH(file_set, &placement->binaries->file_sets)
		ARRAY_EACH(file_plan, &(*file_set)->plans)
			if (add_sites(sites, &file_plan->sites) ||
			    add_sites(sites, &file_plan->foreign_sites))
				return -ENOMEM;
	site_list_normalize(sites);
	return 0;
}
