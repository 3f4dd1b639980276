/* Decides for each file whether it is probed in each process or in all, and moves the probes. */
#include "engine/placement.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "engine/identity.h"
#include "target/process_traits.h"

/* Each link walks every process that maps the file, so a link for each grows with the square. */
enum {
	MANY_PROCESSES = 16
};

static void free_sites(struct site_list *sites)
{
	ARRAY_FREE(&sites->all);
}

static bool is_shared(const struct layout *layout)
{
	return layout->file->shared.file;
}

bool placement_has_own_sites(const struct image *image)
{
	ARRAY_EACH(layout, &image->layouts)
		if (layout->sites.all.count && !is_shared(layout))
			return true;
	return false;
}

/* As a server that has forked its workers, and will fork more. */
static bool has_siblings(const struct placement *placement, const struct process *process)
{
	ARRAY_EACH(other, &placement->processes)
		if (*other != process && file_id_equal((*other)->program, process->program))
			return process->image->traits & PROCESS_FORKS;
	return false;
}

static bool should_share(const struct placement *placement, const struct process *process,
			 const struct layout *layout)
{
	unsigned traits = process->image->traits;
	bool is_program = layout->file == process->image->files.items[0];

	if (layout->file->is_retired)
		return false;
	if (placement->shares_all)
		return true;
	if (layout->file->has_bystanders || !layout->sites.all.count)
		return false;
	if (process->is_leaderless)
		return true;
	if (placement->catalog->request->command)
		return (traits & PROCESS_USES_PTRACE)
			       ? traits & (PROCESS_FORKS | PROCESS_LOADS_CODE)
			       : is_program && (traits & PROCESS_FORKS);
	return placement->processes.count >= MANY_PROCESSES ||
	       (is_program && (placement->expects_newcomers || has_siblings(placement, process)));
}

/* Returns 1 if the file has become shared. */
static int share(struct placement *placement, const struct process *process,
		 const struct layout *own)
{
	struct file *file = own->file;
	int status;

	/* Shared probes stay while nothing runs the file, which is when it may be overwritten. */
	if (is_shared(own) || !should_share(placement, process, own) ||
	    !file_watch_guard(&file->watch))
		return 0;
	if (!placement->shares_all) {
		file->has_bystanders =
			identity_has_untraced_users(placement->catalog->kernel, file->id);
		if (file->has_bystanders)
			return 0;
	}
	status = catalog_lay_out(placement->catalog, process->image, file, &file->shared);
	file->shared_ns = clock_ns(CLOCK_MONOTONIC);
	return status ?: 1;
}

static int add_sites(struct site_list *to, const struct site_list *sites)
{
	ARRAY_EACH(site, &sites->all)
		if (ARRAY_ADD(&to->all, *site))
			return -ENOMEM;
	return 0;
}

static int add_own_sites(struct site_list *to, const struct image *image)
{
	ARRAY_EACH(layout, &image->layouts)
		if (!is_shared(layout) && add_sites(to, &layout->sites))
			return -ENOMEM;
	return 0;
}

static int apply_own(struct placement *placement, struct process *process,
		     const struct image *image)
{
	CLEANUP(free_sites) struct site_list wanted = {};
	int status = add_own_sites(&wanted, image);

	ARRAY_EACH(known, &process->returns)
		if (!status && known->site != NO_SITE)
			status = ARRAY_ADD(&wanted.all, known->site);
	status = status ?: copies_learn_sites(&placement->copies, placement->catalog) ?: scope_apply(&process->scope, placement->catalog, &wanted) ?: placement_answer_returns(placement, process);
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

	ARRAY_EACH(file, &placement->catalog->files)
		if ((*file)->shared.file && add_sites(&wanted, &(*file)->shared.sites))
			return -ENOMEM;
	return copies_learn_sites(&placement->copies, placement->catalog)
		       ?: scope_apply(&placement->shared, placement->catalog, &wanted);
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

int placement_update(struct placement *placement, struct process *process, bool was_held)
{
	bool shared_anew = false;
	int status = 0;

	ARRAY_EACH(layout, &process->image->layouts) {
		status = share(placement, process, layout);
		if (status < 0)
			return status;
		shared_anew |= status;
	}
	status = shared_anew ? placement_apply(placement) : 0;
	status = status ?: placement_plan_returns(placement, process) ?: apply_own(placement, process, process->image);
	if (!status && !was_held)
		status = placement_note_late(placement, process);
	if (!status && process->probed && process->probed != process->image)
		status = placement_note_refused(placement, process);
	/* Without the leader, its own probes go when any other link to them is closed. */
	process->scope.is_short |= process->is_leaderless;
	process->probed = process->image;
	process->changed_ns = 0;
	process->awaits_hold = false;
	/* A copy that is made from now on has the breakpoints, and shows when it is run. */
	if (!process->is_fresh_fork)
		placement_search_copies(placement, process, COPIES_AFTER_CHANGE);
	return status;
}

int placement_share_ahead(struct placement *placement, struct image *image)
{
	const struct process nobody = {.image = image};
	int status = 0;

	ARRAY_EACH(layout, &image->layouts) {
		if (is_shared(layout) ||
		    !(placement->shares_all || elf_file_facts(layout->file->elf)->is_program))
			continue;
		status = share(placement, &nobody, layout);
		layout->file->is_pinned = status > 0;
	}
	return status > 0 ? apply_shared(placement) : status;
}

int placement_unshare(struct placement *placement, uint32_t site)
{
	struct catalog *catalog = placement->catalog;
	struct file *file = site < catalog->sites.count ? catalog->sites.items[site].file : nullptr;

	if (!file || !file->shared.file || placement->shares_all)
		return 0;
	file->has_bystanders = true;
	file->shared.file = nullptr;
	return 1;
}

int placement_apply_unshared(struct placement *placement)
{
	return apply_both(placement, false);
}

int placement_drop_retired(struct placement *placement)
{
	struct catalog *catalog = placement->catalog;
	int status;

	ARRAY_EACH(file, &catalog->files)
		if (catalog->has_writer && file_watch_has_writer(&(*file)->watch))
			catalog_retire(catalog, *file);
	catalog->has_writer = false;
	if (!TAKE_OR(catalog->has_retired, false))
		return 0;
	ARRAY_EACH(file, &catalog->files)
		if ((*file)->is_retired)
			(*file)->shared.file = nullptr;
	ARRAY_EACH(process, &placement->processes)
		if ((*process)->probed && image_is_retired((*process)->probed))
			placement_touch(placement, (*process)->pid, clock_ns(CLOCK_MONOTONIC));
	status = placement_apply(placement);
	scope_await_dropped(catalog->kernel);
	ARRAY_EACH(file, &catalog->files)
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
		catalog_mark_used((*process)->image, now_ns);
		catalog_mark_used((*process)->probed, now_ns);
	}
	ARRAY_EACH(each, &placement->catalog->files) {
		struct file *file = *each;

		if (rows_are_taken && file->shared.file &&
		    catalog_is_stale(placement->catalog, file, now_ns)) {
			file->shared.file = nullptr;
			file->used_ns = now_ns;
			unshared = true;
		}
	}
	return (unshared ? apply_shared(placement) : 0)
		       ?: catalog_evict(placement->catalog, now_ns, rows_are_taken);
}

static bool asks_for_return_sites(const struct image *image)
{
	ARRAY_EACH(layout, &image->layouts)
		if (layout->asks_for_return_sites)
			return true;
	return false;
}

bool placement_needs_hold(const struct process *process)
{
	unsigned traits = process->image->traits;

	return !(traits & PROCESS_USES_PTRACE) &&
	       ((traits & PROCESS_LOADS_CODE) || asks_for_return_sites(process->image) ||
		((traits & PROCESS_FORKS) && placement_has_own_sites(process->image)));
}

int placement_list_sites(const struct placement *placement, struct site_list *sites)
{
	ARRAY_EACH(image, &placement->catalog->images)
		ARRAY_EACH(layout, &(*image)->layouts)
			if (add_sites(sites, &layout->sites) ||
			    add_sites(sites, &layout->foreign_sites))
				return -ENOMEM;
	site_list_normalize(sites);
	return 0;
}
