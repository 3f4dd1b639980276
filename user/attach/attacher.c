#include "attach/internal.h"

#include "base/numbers.h"
#include "kernel/control.h"
#include "kernel/uprobes.h"

#include <sys/param.h>

/*
 * Under a budget, about so many sites are attached at a time, which takes a few milliseconds. To
 * detach one region, the rest of its link is attached again, so that is quick too.
 */
enum {
	BATCH_SITES = 256,
	PERF_EVENT_BATCH_SITES = 16
};

/* NULL without memory. */
static struct scope *add_scope(struct attacher *attacher, pid_t pid)
{
	if (ARRAY_ADD(&attacher->scopes, (struct scope){.pid = pid}) ||
	    lookup_set(&attacher->scope_index, &pid, sizeof(pid), attacher->scopes.count - 1))
		return nullptr;
	return find_scope(attacher, pid);
}

struct attacher *attacher_new(struct kernel *kernel)
{
	bool is_slow = uprobes_batch_limit(kernel) == 1,
	     has_budget = kernel_settings(kernel)->budgeted;
	struct attacher *attacher = calloc(1, sizeof(*attacher));

	if (!attacher)
		return nullptr;
	attacher->kernel = attacher->linker.kernel = kernel;
	attacher->batch_sites = !has_budget ? SIZE_MAX
				: is_slow   ? PERF_EVENT_BATCH_SITES
					    : BATCH_SITES;
	attacher->allows_new_regions = !has_budget || !is_slow;
	attacher->turnstile = attacher->lock = attacher->gate_lock =
		(pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	if (!add_scope(attacher, EVERY_PROCESS))
		attacher_free(TAKE(attacher));
	return attacher;
}

static void empty_scope(const struct attacher *attacher, struct scope *scope, bool is_over)
{
	ARRAY_EACH(link, &scope->links)
		link_close(&attacher->linker, link, is_over);
	ARRAY_FREE(&scope->links);
	site_list_free(&scope->wanted);
}

void attacher_free(struct attacher *attacher)
{
	if (!attacher)
		return;
	ARRAY_EACH(scope, &attacher->scopes)
		empty_scope(attacher, scope, false);
	ARRAY_FREE(&attacher->scopes);
	ARRAY_FREE(&attacher->lapsed);
	lookup_free(&attacher->scope_index);
	ARRAY_FREE(&attacher->linker.probes);
	ARRAY_FREE(&attacher->linker.rejections);
	free(attacher);
}

static int define_scope(struct attacher *attacher, pid_t pid, pid_t tid,
			const struct probe_list *wanted)
{
	IN_TURN(attacher);
	struct scope *scope = find_scope(attacher, pid) ?: add_scope(attacher, pid);
	int status = 0;

	if (!scope)
		return -ENOMEM;
	scope->tid = tid;
	scope->wanted.all.count = 0;
	ARRAY_EACH(probe, &wanted->all)
		status = status ?: regions_define_probe(attacher, probe) ?: ARRAY_ADD(&scope->wanted.all, probe->site);
	site_list_normalize(&scope->wanted);
	scope->is_leaderless = wanted->is_leaderless;
	if (scope->is_spared && scope->is_leaderless)
		attacher->has_failed_spared = true;
	return status;
}

/* Light markers hand their logs over at one site for all regions, so the budget leaves that in. */
static bool may_attach(const struct attacher *attacher, const struct scope *scope, uint32_t site)
{
	const struct region_state *region = &attacher->regions[region_of(attacher, site)];
	enum site_role role = attacher->linker.probes.items[site].role;

	if (role == SITE_CALIBRATION)
		return !region->is_rejected && !scope->is_spared &&
		       region->allowed == SITES_ENTRIES;
	return !region->is_rejected &&
	       (role == SITE_HAND_OVER || scope->is_spared ||
		region->allowed >= (role_starts_call(role) ? SITES_ENTRIES : SITES_ALL));
}

/* A spared process needs probes of its own where the system-wide ones are sampled. */
static bool takes_over(const struct attacher *attacher, const struct scope *scope, uint32_t site)
{
	return scope->is_spared && attacher->regions[region_of(attacher, site)].is_sampled &&
	       site_list_find(&attacher->scopes.items->wanted, site);
}

static bool is_kept(const struct attacher *attacher, const struct scope *scope,
		    const struct probe_link *link)
{
	ARRAY_EACH(site, &link->sites.all)
		if (!(site_list_find(&scope->wanted, *site) ||
		      takes_over(attacher, scope, *site)) ||
		    !may_attach(attacher, scope, *site))
			return false;
	return true;
}

static int compare_regions(const void *a, const void *b, void *attacher)
{
	return COMPARE(region_of(attacher, *(const uint32_t *)b),
		       region_of(attacher, *(const uint32_t *)a));
}

enum presence : unsigned char {
	NOT_LINKED,
	IN_OLD_LINK,
	IN_KEPT_LINK
};

static int list_wanted(const struct attacher *attacher, const struct scope *scope,
		       struct site_list *wanted)
{
	int status = site_list_add(wanted, &scope->wanted);

	if (!scope->is_spared)
		return status;
	ARRAY_EACH(site, &attacher->scopes.items->wanted.all)
		if (!status && takes_over(attacher, scope, *site))
			status = ARRAY_ADD(&wanted->all, *site);
	site_list_normalize(wanted);
	return status;
}

/*
 * Lists them by region, from the last. `for_budget` leaves out what attacher_set, on the other
 * thread, has yet to attach.
 */
static int find_missing(struct attacher *attacher, const struct scope *scope, bool for_budget,
			struct site_list *missing)
{
	CLEANUP(site_list_free) struct site_list all = {};
	int status = list_wanted(attacher, scope, &all);
	const uint32_t *wanted = all.all.items;
	AUTO_FREE enum presence *presence = calloc(all.all.count + 1, sizeof(*presence));

	if (status || !presence)
		return -ENOMEM;
	missing->all.count = 0;
	ARRAY_EACH(link, &scope->links) {
		enum presence in_link = is_kept(attacher, scope, link) ? IN_KEPT_LINK : IN_OLD_LINK;

		ARRAY_EACH(site, &link->sites.all) {
			const uint32_t *found = site_list_find(&all, *site);

			if (found)
				presence[found - wanted] = MAX(presence[found - wanted], in_link);
		}
	}
	for (size_t i = 0; !status && i < all.all.count; i++)
		if (presence[i] != IN_KEPT_LINK && may_attach(attacher, scope, wanted[i]) &&
		    (!for_budget || scope->is_spared || presence[i] == IN_OLD_LINK ||
		     attacher->regions[region_of(attacher, wanted[i])].is_newly_allowed))
			status = ARRAY_ADD(&missing->all, wanted[i]);
	if (missing->all.count > attacher->batch_sites)
		qsort_r(missing->all.items, missing->all.count, sizeof(*wanted), compare_regions,
			attacher);
	return status;
}

/* Where the last batch of whole regions starts. */
static size_t find_batch(const struct attacher *attacher, const struct site_list *missing)
{
	const uint32_t *sites = missing->all.items;
	size_t first = excess(missing->all.count, attacher->batch_sites);

	while (first && region_of(attacher, sites[first]) == region_of(attacher, sites[first - 1]))
		first--;
	return first;
}

static void close_old_links(const struct attacher *attacher, struct scope *scope)
{
	size_t kept = 0;

	ARRAY_EACH(link, &scope->links)
		if (is_kept(attacher, scope, link))
			scope->links.items[kept++] = *link;
		else
			link_close(&attacher->linker, link, false);
	scope->links.count = kept;
}

/* How far one scope has come towards the probes that it wants. */
struct progress {
	bool for_budget, has_list;
	uint64_t changes; /* the attacher's, when the list was made */
	struct site_list missing;
};

static void progress_free(struct progress *progress)
{
	site_list_free(&progress->missing);
}

static int attach_batch(struct attacher *attacher, struct scope *scope, struct site_list *missing)
{
	struct linker *linker = &attacher->linker;
	size_t first = find_batch(attacher, missing), rejections = linker->rejections.count;
	size_t count = TAKE_OR(missing->all.count, first) - first;
	int status = count ? links_add(linker, scope, missing->all.items + first, count) : 0;

	for (size_t i = rejections; i < linker->rejections.count; i++)
		regions_set_rejected(attacher,
				     region_of(attacher, linker->rejections.items[i].site), true);
	scope->lacked_fds |= status == -EMFILE;
	attacher->history.lacked_fds |= scope->lacked_fds;
	attacher->history.has_links |= scope->links.count;
	return status;
}

/* Attaches one batch. Returns 1 if there is more to do; else it has closed the old links. */
static int advance(struct attacher *attacher, struct scope *scope, struct progress *progress)
{
	int status = 0;

	if (!progress->has_list || progress->changes != attacher->changes)
		status = find_missing(attacher, scope, progress->for_budget, &progress->missing);
	progress->has_list = true;
	progress->changes = attacher->changes;
	status = status ?: attach_batch(attacher, scope, &progress->missing);
	if (!status && (progress->missing.all.count || progress->changes != attacher->changes))
		return 1;
	close_old_links(attacher, scope);
	return status;
}

static int advance_in_turn(struct attacher *attacher, pid_t pid, struct progress *progress)
{
	IN_TURN(attacher);

	return advance(attacher, find_scope(attacher, pid), progress);
}

static int update_scope(struct attacher *attacher, struct scope *scope)
{
	CLEANUP(progress_free) struct progress progress = {.for_budget = true};
	int status = 1;

	while (status > 0)
		status = advance(attacher, scope, &progress);
	return status;
}

static void update_spared(struct attacher *attacher)
{
	ARRAY_EACH(scope, &attacher->scopes) {
		int status = scope->is_spared ? update_scope(attacher, scope) : 0;

		if (status && status != -ESRCH)
			attacher->has_failed_spared = true;
	}
}

int attacher_set(struct attacher *attacher, pid_t pid, pid_t tid, const struct probe_list *wanted,
		 struct between_batches between)
{
	CLEANUP(progress_free) struct progress progress = {};
	int status = define_scope(attacher, pid, tid, wanted) ?: 1;

	while (status > 0) {
		status = advance_in_turn(attacher, pid, &progress);
		if (status > 0 && between.run)
			status = between.run(between.context) ?: status;
	}
	if (pid == EVERY_PROCESS) {
		IN_TURN(attacher);

		update_spared(attacher);
	}
	return status;
}

void attacher_clear(struct attacher *attacher, pid_t pid, bool is_over)
{
	IN_TURN(attacher);
	struct scope *scope = find_scope(attacher, pid);

	if (scope)
		empty_scope(attacher, scope, is_over);
	if (pid == EVERY_PROCESS)
		update_spared(attacher);
	if (!scope || pid == EVERY_PROCESS)
		return;
	if (scope->is_spared)
		uprobes_spare(attacher->kernel, pid, false);
	*scope = attacher->scopes.items[--attacher->scopes.count];
	lookup_set(&attacher->scope_index, &scope->pid, sizeof(pid),
		   scope - attacher->scopes.items);
	lookup_remove(&attacher->scope_index, &pid, sizeof(pid));
}

int attacher_apply(struct attacher *attacher)
{
	IN_TURN(attacher);

	for (size_t i = 0; i < attacher->region_count; i++) {
		struct region_state *region = &attacher->regions[i];

		region->is_newly_allowed = region->will_allow > region->allowed;
		region->allowed = region->will_allow;
	}
	attacher->changes++;
	update_spared(attacher);
	ARRAY_EACH(scope, &attacher->scopes) {
		int status = scope->is_spared ? 0 : update_scope(attacher, scope);

		if (status && (scope->pid == EVERY_PROCESS || status == -ENOMEM))
			return status;
	}
	return 0;
}

struct link_state attacher_state_of(struct attacher *attacher, pid_t pid)
{
	IN_TURN(attacher);
	const struct scope *scope = find_scope(attacher, pid);

	return scope ? (struct link_state){scope->links.count, scope->lacked_fds}
		     : (struct link_state){};
}

struct link_state attacher_history(struct attacher *attacher)
{
	IN_TURN(attacher);

	return attacher->history;
}

bool attacher_next_rejection(struct attacher *attacher, struct rejection *rejection)
{
	IN_TURN(attacher);

	if (attacher->rejections_taken == attacher->linker.rejections.count) {
		attacher->rejections_taken = attacher->linker.rejections.count = 0;
		return false;
	}
	*rejection = attacher->linker.rejections.items[attacher->rejections_taken++];
	return true;
}
