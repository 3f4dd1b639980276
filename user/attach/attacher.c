#include "attach/attacher.h"

#include "base/cleanup.h"
#include "base/ulimits.h"
#include "binaries/identity.h"
#include "kernel/uprobes.h"

#include <string.h>

enum {
	DROP_TRIES = 500,
	DROP_PAUSE_US = 1000
};

static int compare_indexes(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void site_list_normalize(struct site_list *sites)
{
	size_t kept = 0;

	ARRAY_SORT(&sites->all, compare_indexes);
	ARRAY_EACH(site, &sites->all)
		if (!kept || sites->all.items[kept - 1] != *site)
			sites->all.items[kept++] = *site;
	sites->all.count = kept;
}

/* Ends before beginnings, so that no call starts that could not end. They act in reverse. */
static int compare_for_attach(const void *left, const void *right, void *context)
{
	const struct binaries *binaries = context;
	const struct known_site *a = &binaries->sites.items[*(const uint32_t *)left];
	const struct known_site *b = &binaries->sites.items[*(const uint32_t *)right];
	bool a_is_home = a->file == binaries->regions.items[a->region].file;
	bool b_is_home = b->file == binaries->regions.items[b->region].file;

	return COMPARE(b->site.action.role == SITE_URETPROBE, a->site.action.role == SITE_URETPROBE) ?:
	       COMPARE(a_is_home, b_is_home) ?: COMPARE(a->file, b->file) ?:
	       COMPARE(b->site.action.role, a->site.action.role) ?: COMPARE(a->region, b->region);
}

static int reject(struct binaries *binaries, const struct known_site *known, int code)
{
	struct region *region = &binaries->regions.items[known->region];

	region->is_rejected = true;
	kernel_gates(binaries->kernel)[known->region].closed = true;
	free(region->refusal);
	if (asprintf(&region->refusal, "the kernel would not probe the %s at %#jx: %s",
		     known->site.instruction, (uintmax_t)known->site.address, strerror(-code)) >= 0)
		return 0;
	region->refusal = nullptr;
	return -ENOMEM;
}

/* One bad site fails a whole link, so a link that fails is halved until that site is found. */
static int attach(struct scope *scope, struct binaries *binaries, const uint32_t *sites, size_t count)
{
	AUTO_FREE struct uprobe_point *points = calloc(count + 1, sizeof(*points));
	const struct known_site *first = &binaries->sites.items[sites[0]];
	struct link link = {};
	int status = points ? 0 : -ENOMEM;

	if (!ulimits_have_fds(SPARE_FDS))
		return -EMFILE;
	for (size_t i = 0; !status && i < count; i++) {
		const struct site *site = &binaries->sites.items[sites[i]].site;

		points[i] = (struct uprobe_point){site->offset, site->semaphore_offset, sites[i]};
		status = ARRAY_ADD(&link.sites.all, sites[i]);
	}
	file_watch_guard(&first->file->watch);
	/* After overlayfs has copied the file up, a probe would go into the copy. */
	if (!status &&
	    !identity_leads_to(binaries->kernel, elf_file_fd(first->file->elf), first->file->id)) {
		for (size_t i = 0; !status && i < count; i++)
			status = reject(binaries, &binaries->sites.items[sites[i]], -ESTALE);
		ARRAY_FREE(&link.sites.all);
		return status;
	}
	link.fd = status
			  ?: uprobes_attach(binaries->kernel,
					    &(struct uprobe_batch){
						    elf_file_fd(first->file->elf), scope->pid,
						    first->site.action.role == SITE_URETPROBE,
						    points, count});
	if (link.fd >= 0 && ARRAY_ADD(&scope->links, link) == 0)
		return 0;
	ARRAY_FREE(&link.sites.all);
	cleanup_fd(&link.fd);
	if (link.fd >= 0 || status)
		return -ENOMEM;
	if (link.fd == -ESRCH || link.fd == -EMFILE || link.fd == -ENFILE)
		return link.fd == -ESRCH ? -ESRCH : -EMFILE;
	if (count == 1)
		return reject(binaries, first, link.fd);
	return attach(scope, binaries, sites, count / 2)
		       ?: attach(scope, binaries, sites + count / 2, count - count / 2);
}

static bool can_share_link(const struct known_site *a, const struct known_site *b)
{
	return a->file == b->file &&
	       (a->site.action.role == SITE_URETPROBE) == (b->site.action.role == SITE_URETPROBE);
}

static int attach_all(struct scope *scope, struct binaries *binaries, uint32_t *sites, size_t count)
{
	size_t limit = uprobes_batch_limit(binaries->kernel);
	const struct known_site *known = binaries->sites.items;
	int status = 0;

	qsort_r(sites, count, sizeof(*sites), compare_for_attach, binaries);
	for (size_t first = 0, end = 0; !status && first < count; first = end) {
		while (end < count && end - first < limit &&
		       can_share_link(&known[sites[first]], &known[sites[end]]))
			end++;
		status = attach(scope, binaries, sites + first, end - first);
	}
	return status;
}

static void drop_link(struct link *link, struct kernel *kernel, bool is_over)
{
	(is_over ? uprobes_detach_at_end : uprobes_detach)(kernel, link->fd);
	ARRAY_FREE(&link->sites.all);
}

static const uint32_t *find(const struct site_list *sorted, uint32_t site)
{
	return sorted->all.count ? bsearch(&site, sorted->all.items, sorted->all.count,
					   sizeof(site), compare_indexes)
				 : nullptr;
}

static bool is_kept(const struct link *link, const struct site_list *wanted)
{
	ARRAY_EACH(site, &link->sites.all)
		if (!find(wanted, *site))
			return false;
	return true;
}

static void keep_regions_that_are_in(struct site_list *sites, const struct binaries *binaries)
{
	size_t kept = 0;

	ARRAY_EACH(site, &sites->all) {
		const struct known_site *known = &binaries->sites.items[*site];
		const struct region *region = &binaries->regions.items[known->region];

		if ((region->is_attached || known->site.action.role == SITE_HAND_OVER) &&
		    !known->is_idle && !region->is_rejected && !region->file->is_retired &&
		    !known->file->is_retired)
			sites->all.items[kept++] = *site;
	}
	sites->all.count = kept;
}

int scope_apply(struct scope *scope, struct binaries *binaries, struct site_list *wanted)
{
	AUTO_FREE bool *is_attached = calloc(wanted->all.count + 1, sizeof(*is_attached));
	AUTO_FREE uint32_t *absent = calloc(wanted->all.count + 1, sizeof(*absent));
	size_t absent_count = 0, kept = 0;
	int status;

	if (!is_attached || !absent)
		return -ENOMEM;
	keep_regions_that_are_in(wanted, binaries);
	site_list_normalize(wanted);
	ARRAY_EACH(link, &scope->links)
		if (is_kept(link, wanted))
			ARRAY_EACH(site, &link->sites.all)
				is_attached[find(wanted, *site) - wanted->all.items] = true;
	for (size_t i = 0; i < wanted->all.count; i++)
		if (!is_attached[i])
			absent[absent_count++] = wanted->all.items[i];
	status = attach_all(scope, binaries, absent, absent_count);
	binaries->has_attached |= scope->links.count;
	binaries->is_short_of_fds |= status == -EMFILE;
	ARRAY_EACH(link, &scope->links)
		if (is_kept(link, wanted))
			scope->links.items[kept++] = *link;
		else
			drop_link(link, binaries->kernel, false);
	scope->links.count = kept;
	return status;
}

void scope_clear(struct scope *scope, struct kernel *kernel, bool is_over)
{
	ARRAY_EACH(link, &scope->links)
		drop_link(link, kernel, is_over);
	ARRAY_FREE(&scope->links);
	scope->is_short = false;
}

/*
 * Links are closed side by side, and each takes its breakpoints out first. The grace period after
 * that is the whole host's, and can last for minutes. Perf events go one after another.
 */
void scope_await_dropped(struct kernel *kernel)
{
	if (uprobes_batch_limit(kernel) == 1)
		uprobes_await_detached(kernel);
	for (int try = 0; try < DROP_TRIES && uprobes_are_detaching(kernel); try++)
		usleep(DROP_PAUSE_US);
}
