/* The processes that keep all of their sites while a region is sampled. */
#include "attach/internal.h"

#include "kernel/control.h"
#include "kernel/uprobes.h"

bool attacher_has_failed_spared(const struct attacher *attacher)
{
	return attacher->has_failed_spared;
}

int attacher_list_processes(struct attacher *attacher, pid_t **pids, size_t *count)
{
	IN_TURN(attacher);

	*pids = calloc(attacher->scopes.count, sizeof(**pids));
	*count = 0;
	if (!*pids)
		return -ENOMEM;
	ARRAY_EACH(scope, &attacher->scopes)
		if (scope->pid != EVERY_PROCESS && !scope->is_leaderless)
			(*pids)[(*count)++] = scope->pid;
	return 0;
}

bool attacher_spare(struct attacher *attacher, pid_t pid, bool spares)
{
	IN_TURN(attacher);
	struct scope *scope = find_scope(attacher, pid);

	if (!scope || uprobes_spare(attacher->kernel, pid, spares))
		return false;
	scope->is_spared = spares;
	attacher->changes++;
	for (size_t i = 0; !spares && i < attacher->region_count; i++)
		kernel_gates(attacher->kernel)[i].epoch +=
			attacher->regions[i].allowed != SITES_ALL;
	return true;
}

bool attacher_is_spared(struct attacher *attacher, pid_t pid)
{
	IN_TURN(attacher);
	const struct scope *scope = find_scope(attacher, pid);

	return scope && scope->is_spared;
}

int attacher_note_lapse(struct attacher *attacher, pid_t pid)
{
	IN_TURN(attacher);
	const struct scope *scope = find_scope(attacher, pid);

	return scope && scope->is_spared ? ARRAY_ADD(&attacher->lapsed, pid) : 0;
}

pid_t attacher_next_lapse(struct attacher *attacher)
{
	IN_TURN(attacher);

	return attacher->lapsed.count ? attacher->lapsed.items[--attacher->lapsed.count] : 0;
}
