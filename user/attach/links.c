#include "attach/links.h"

#include "base/cleanup.h"
#include "base/ulimits.h"
#include "binaries/identity.h"
#include "kernel/uprobes.h"

#include <linux/magic.h>
#include <sys/vfs.h>

/* Ends before beginnings, so that no call starts that could not end. They act in reverse. */
static int compare_for_attach(const void *left, const void *right, void *context)
{
	const struct probe *probes = context;
	const struct probe *a = &probes[*(const uint32_t *)left],
			   *b = &probes[*(const uint32_t *)right];

	return COMPARE(b->role == SITE_URETPROBE, a->role == SITE_URETPROBE) ?:
	       COMPARE(a->is_in_region_file, b->is_in_region_file) ?: COMPARE(a->fd, b->fd) ?:
	       COMPARE(b->role, a->role) ?: COMPARE(a->region, b->region);
}

static int reject(struct linker *linker, const uint32_t *sites, size_t count, int code)
{
	for (size_t i = 0; i < count; i++)
		if (ARRAY_ADD(&linker->rejections, (struct rejection){sites[i], code}))
			return -ENOMEM;
	return 0;
}

/* After overlayfs has copied the file up, a probe would go into the copy. */
static bool was_copied_up(const struct linker *linker, const struct probe *probe)
{
	struct statfs system;

	return (fstatfs(probe->fd, &system) || system.f_type == OVERLAYFS_SUPER_MAGIC) &&
	       !identity_leads_to(linker->kernel, probe->fd, probe->file);
}

/* One bad site fails a whole link, so a link that fails is halved until that site is found. */
static int add_link(struct linker *linker, struct scope *scope, const uint32_t *sites, size_t count)
{
	AUTO_FREE struct uprobe_point *points = calloc(count + 1, sizeof(*points));
	const struct probe *first = &linker->probes.items[sites[0]];
	CLEANUP(site_list_free) struct site_list linked = {};
	AUTO_CLOSE int fd = -1;
	struct probe_link *link;

	if (!ulimits_have_fds(SPARE_FDS))
		return -EMFILE;
	if (was_copied_up(linker, first))
		return reject(linker, sites, count, -ESTALE);
	for (size_t i = 0; i < count; i++) {
		const struct probe *probe = &linker->probes.items[sites[i]];

		if (!points || ARRAY_ADD(&linked.all, probe->site))
			return -ENOMEM;
		points[i] =
			(struct uprobe_point){probe->offset, probe->semaphore_offset, probe->site};
	}
	fd = uprobes_attach(linker->kernel,
			    &(struct uprobe_batch){first->fd, scope->tid,
						   first->role == SITE_URETPROBE, points, count});
	if (fd == -ESRCH || fd == -EMFILE || fd == -ENFILE)
		return fd == -ESRCH ? -ESRCH : -EMFILE;
	if (fd < 0 && count == 1)
		return reject(linker, sites, 1, fd);
	if (fd < 0)
		return add_link(linker, scope, sites, count / 2)
			       ?: add_link(linker, scope, sites + count / 2, count - count / 2);
	link = ARRAY_PUSH(&scope->links);
	if (!link)
		return -ENOMEM;
	*link = (struct probe_link){TAKE_FD(fd), TAKE_OR(linked, (struct site_list){})};
	return 0;
}

static bool can_share_link(const struct probe *a, const struct probe *b)
{
	return a->fd == b->fd && (a->role == SITE_URETPROBE) == (b->role == SITE_URETPROBE);
}

int links_add(struct linker *linker, struct scope *scope, uint32_t *sites, size_t count)
{
	size_t limit = uprobes_batch_limit(linker->kernel);
	struct probe *probes = linker->probes.items;
	int status = 0;

	qsort_r(sites, count, sizeof(*sites), compare_for_attach, probes);
	for (size_t first = 0, end = 0; !status && first < count; first = end) {
		while (end < count && end - first < limit &&
		       can_share_link(&probes[sites[first]], &probes[sites[end]]))
			end++;
		status = add_link(linker, scope, sites + first, end - first);
	}
	return status;
}

void link_close(const struct linker *linker, struct probe_link *link, bool is_over)
{
	(is_over ? uprobes_detach_at_end : uprobes_detach)(linker->kernel, link->fd);
	site_list_free(&link->sites);
}
