#include "engine/placement.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/uprobes.h"
#include "target/bystanders.h"
#include "target/habits.h"

/* Each link walks every process that maps the file, so a link for each grows with the square. */
enum {
	MANY_PROCESSES = 16
};

static void free_sites(struct site_list *sites)
{
	ARRAY_FREE(&sites->all);
}

/* The command and all that it started have ended. */
static bool is_over(const struct placement *placement)
{
	return placement->catalog->request->command && !placement->processes.count;
}

static void free_process(struct placement *placement, struct process *process)
{
	scope_clear(&process->scope, placement->catalog->kernel, is_over(placement));
	free(process);
}

void placement_forget_gaps(struct placement *placement)
{
	ARRAY_EACH(gap, &placement->gaps)
		ARRAY_FREE(&gap->files);
	ARRAY_FREE(&placement->gaps);
	lookup_free(&placement->gap_index);
	placement->ended_unprobed = 0;
}

void placement_close(struct placement *placement)
{
	ARRAY_EACH(process, &placement->processes)
		free_process(placement, *process);
	if (placement->catalog)
		scope_clear(&placement->shared, placement->catalog->kernel, is_over(placement));
	ARRAY_FREE(&placement->processes);
	lookup_free(&placement->process_index);
	placement_forget_gaps(placement);
}

struct process *placement_find(const struct placement *placement, pid_t pid)
{
	size_t index;

	return lookup_find(&placement->process_index, &pid, sizeof(pid), &index)
		       ? placement->processes.items[index]
		       : NULL;
}

struct process *placement_touch(struct placement *placement, pid_t pid, uint64_t since_ns)
{
	struct process *process = placement_find(placement, pid);

	if (!process) {
		process = calloc(1, sizeof(*process));
		if (!process || ARRAY_ADD(&placement->processes, process)) {
			free(process);
			return NULL;
		}
		process->pid = process->scope.pid = pid;
		if (lookup_set(&placement->process_index, &pid, sizeof(pid),
			       placement->processes.count - 1))
			return NULL;
	}
	process->changed_ns = process->changed_ns ?: since_ns;
	return process;
}

const struct gap *placement_gap(const struct placement *placement, pid_t pid)
{
	size_t index;

	return lookup_find(&placement->gap_index, &pid, sizeof(pid), &index)
		       ? &placement->gaps.items[index]
		       : NULL;
}

static bool is_shared(const struct layout *layout)
{
	return layout->file->shared.file;
}

static bool has_own_sites(const struct image *image)
{
	ARRAY_EACH(layout, &image->layouts)
		if (layout->sites.all.count && !is_shared(layout))
			return true;
	return false;
}

static bool has_file(const struct image *image, const struct file *file)
{
	ARRAY_EACH(each, &image->files)
		if (*each == file)
			return true;
	return false;
}

/* Notes that the process ran unprobed since it changed: those of its files that `probed` lacks. */
static int add_gap(struct placement *placement, const struct process *process,
		   const struct image *probed, bool is_unbounded)
{
	struct gap *gap = (struct gap *)placement_gap(placement, process->pid);

	if (!gap) {
		gap = ARRAY_PUSH(&placement->gaps);
		if (!gap || lookup_set(&placement->gap_index, &process->pid, sizeof(pid_t),
				       placement->gaps.count - 1))
			return -ENOMEM;
	}
	gap->ns += clock_ns(CLOCK_MONOTONIC) - process->changed_ns;
	gap->is_unbounded |= is_unbounded;
	ARRAY_EACH(layout, &process->image->layouts) {
		bool was_probed =
			(probed && has_file(probed, layout->file)) ||
			(is_shared(layout) && layout->file->shared_ns < process->changed_ns);

		if (!was_probed && ARRAY_ADD(&gap->files, layout->file))
			return -ENOMEM;
	}
	return 0;
}

static int remove_process(struct placement *placement, struct process *process)
{
	struct process *last = placement->processes.items[--placement->processes.count];
	int status = 0;
	size_t index;

	if (process->changed_ns && !process->probed && !process->is_traced) {
		placement->ended_unprobed += !process->image || has_own_sites(process->image);
		if (process->image && has_own_sites(process->image))
			status = add_gap(placement, process, NULL, true);
	}
	lookup_find(&placement->process_index, &process->pid, sizeof(pid_t), &index);
	placement->processes.items[index] = last;
	lookup_set(&placement->process_index, &last->pid, sizeof(pid_t), index);
	lookup_remove(&placement->process_index, &process->pid, sizeof(pid_t));
	free_process(placement, process);
	return status;
}

int placement_notice(struct placement *placement, const struct notice *notice)
{
	struct process *process = placement_find(placement, (pid_t)notice->pid);
	const struct process *parent = placement_find(placement, (pid_t)notice->detail);
	bool was_known = process;

	if (notice->kind == NOTICE_EXIT)
		return process ? remove_process(placement, process) : 0;
	if (!process && notice->kind != NOTICE_FORK && notice->kind != NOTICE_EXEC)
		return 0;
	process = placement_touch(placement, (pid_t)notice->pid, notice->time_ns);
	if (!process)
		return -ENOMEM;
	process->is_fresh_fork = false;
	if (notice->kind == NOTICE_FORK && parent && !was_known) {
		process->is_traced = process->awaits_hold = parent->is_traced;
		process->image = parent->changed_ns ? NULL : parent->image;
		process->is_fresh_fork = process->image;
		if (process->image && !has_own_sites(process->image)) {
			process->probed = process->image;
			process->changed_ns = 0;
		}
	} else if (notice->kind == NOTICE_EXEC) {
		/* A probe's filter is the old leader, which another thread's exec has replaced. */
		if (process->is_leaderless)
			scope_clear(&process->scope, placement->catalog->kernel, false);
		process->is_leaderless = process->is_before_exec = false;
		process->awaits_hold = process->is_traced;
		process->image = process->probed = NULL;
	} else if (notice->kind == NOTICE_LEADER_EXIT) {
		process->is_leaderless = true;
		process->awaits_hold = false;
	} else if (notice->kind == NOTICE_MAPPED) {
		process->awaits_hold = notice->detail;
	}
	return 0;
}

int placement_look(struct placement *placement, struct process *process, bool forced)
{
	CLEANUP(mappings_free) struct mappings mappings = {0};
	int status = mappings_read(process->pid, &mappings);
	struct image *image = NULL;

	if (!status && !mappings.files.count)
		return -ESRCH;
	status = status ?: catalog_find_image(placement->catalog, &mappings, forced, &image);
	if (status || !image)
		return status ?: -EAGAIN;
	process->image = image;
	process->is_leaderless |= mappings.task != process->pid;
	return 0;
}

static bool is_target(const void *placement, pid_t pid)
{
	return placement_find(placement, pid);
}

static bool should_share(const struct placement *placement, const struct process *process,
			 const struct layout *layout)
{
	unsigned habits = process->image->habits;
	bool is_program = layout->file == process->image->files.items[0];

	if (placement->shares_all)
		return true;
	if (layout->file->has_bystanders || layout->crosses_files || !layout->sites.all.count)
		return false;
	if (process->is_leaderless)
		return true;
	if (placement->catalog->request->command)
		return (habits & HABIT_FORKS) && (is_program || (habits & HABIT_TRACES));
	return placement->processes.count >= MANY_PROCESSES ||
	       (is_program && placement->expects_newcomers);
}

/* Returns 1 if the shared sites have changed. They must be safe in every process that has them. */
static int share(struct placement *placement, const struct process *process,
		 const struct layout *own)
{
	struct file *file = own->file;
	unsigned hazards = own->hazards | file->shared.hazards |
			   (elf_file_facts(file->elf)->is_program ? 0 : HAZARD_STRANGERS);
	bool was_shared = is_shared(own);
	int status;

	if (was_shared ? hazards == file->shared.hazards : !should_share(placement, process, own))
		return 0;
	if (!was_shared && !placement->shares_all) {
		file->has_bystanders = bystander_maps(file->id, is_target, placement);
		if (file->has_bystanders)
			return 0;
	}
	status = catalog_lay_out(placement->catalog, process->image, file, hazards, &file->shared);
	if (file->shared.crosses_files && !placement->shares_all) {
		file->has_bystanders = true;
		file->shared.file = NULL;
		return status ?: was_shared;
	}
	if (!was_shared)
		file->shared_ns = clock_ns(CLOCK_MONOTONIC);
	return status ?: 1;
}

static int add_sites(struct site_list *to, const struct layout *layout)
{
	ARRAY_EACH(site, &layout->sites.all)
		if (ARRAY_ADD(&to->all, *site))
			return -ENOMEM;
	return 0;
}

static int add_own_sites(struct site_list *to, const struct image *image)
{
	ARRAY_EACH(layout, &image->layouts)
		if (!is_shared(layout) && add_sites(to, layout))
			return -ENOMEM;
	return 0;
}

static int apply_own(struct placement *placement, struct process *process)
{
	CLEANUP(free_sites) struct site_list wanted = {0};
	int fresh;

	if (!process->image)
		return 0;
	fresh = add_own_sites(&wanted, process->image)
			?: scope_apply(&process->scope, placement->catalog, &wanted);
	if (fresh == -EMFILE)
		return add_gap(placement, process, NULL, true);
	return fresh == -ESRCH ? 0 : fresh;
}

static int apply_shared(struct placement *placement)
{
	CLEANUP(free_sites) struct site_list wanted = {0};

	ARRAY_EACH(file, &placement->catalog->files)
		if ((*file)->shared.file && add_sites(&wanted, &(*file)->shared))
			return -ENOMEM;
	return scope_apply(&placement->shared, placement->catalog, &wanted);
}

static int apply_each(struct placement *placement)
{
	int status = 0;

	ARRAY_EACH(process, &placement->processes)
		if (status >= 0 && (*process)->probed)
			status = apply_own(placement, *process);
	return status < 0 ? status : 0;
}

/* Whichever side takes over a site is attached first. */
static int apply_both(struct placement *placement, bool shared_first)
{
	int status = shared_first ? apply_shared(placement) : apply_each(placement);

	if (status >= 0)
		status = shared_first ? apply_each(placement) : apply_shared(placement);
	return status < 0 ? status : 0;
}

int placement_apply(struct placement *placement)
{
	return apply_both(placement, true);
}

int placement_update(struct placement *placement, struct process *process, bool was_held)
{
	const struct image *probed = process->probed;
	bool shared_anew = false, loses_filter;
	int status = 0;

	ARRAY_EACH(layout, &process->image->layouts) {
		status = share(placement, process, layout);
		if (status < 0)
			return status;
		shared_anew |= status;
	}
	status = shared_anew ? placement_apply(placement) : 0;
	status = status ?: apply_own(placement, process);
	if (status < 0)
		return status;
	/* A filter needs the leader to put a probe in, and a perf event's to keep it in. */
	loses_filter =
		process->is_leaderless && uprobes_batch_limit(placement->catalog->kernel) == 1;
	if (process->is_leaderless && has_own_sites(process->image))
		status = add_gap(placement, process, NULL, true);
	else if (!was_held && (status || shared_anew || (!probed && placement->shared.links.count)))
		status = add_gap(placement, process, loses_filter ? NULL : probed, false);
	else
		status = 0;
	process->probed = process->image;
	process->changed_ns = 0;
	return status;
}

int placement_unshare(struct placement *placement, uint32_t site)
{
	struct catalog *catalog = placement->catalog;
	struct file *file =
		site < catalog->sites.count ? (struct file *)catalog->sites.items[site].file : NULL;

	if (!file || !file->shared.file || placement->shares_all)
		return 0;
	file->has_bystanders = true;
	file->shared.file = NULL;
	return apply_both(placement, false);
}

bool placement_needs_hold(const struct process *process)
{
	unsigned habits = process->image->habits;

	return !(habits & HABIT_TRACES) &&
	       ((habits & HABIT_LOADS) ||
		((habits & HABIT_FORKS) && has_own_sites(process->image)));
}

int placement_list_sites(const struct placement *placement, struct site_list *sites)
{
	ARRAY_EACH(process, &placement->processes)
		if ((*process)->image && add_own_sites(sites, (*process)->image))
			return -ENOMEM;
	site_list_normalize(sites);
	return 0;
}
