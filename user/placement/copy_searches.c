/* When a process is searched for copies of its code. One that hits a breakpoint there is at once.
 */
#include "placement/placement.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/areas.h"
#include "target/copied_code.h"

#include <sys/param.h>

/* A JIT may have much code, and changes it all the time. It is searched for this share of that. */
static constexpr uint64_t PAUSE_FACTOR = 1000;

void placement_search_copies(struct placement *placement, struct process *process,
			     enum copy_occasion occasion)
{
	CLEANUP(areas_free) struct mapped_areas areas = {};
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool waits = occasion == COPIES_IF_DUE ||
		     (occasion == COPIES_AFTER_CHANGE && process->has_unloaded_code);
	pid_t tid = process->live_tid ?: process->pid;

	if (!process->probed || !process->probed->plans.count ||
	    (waits && now_ns < process->copy_search_ns))
		return;
	areas_read(placement->binaries->kernel, tid, &areas);
	process->has_unloaded_code = copied_code_may_exist(areas.all.items, areas.all.count);
	if (process->has_unloaded_code)
		copies_search(&placement->copies, process->pid, tid);
	/* Programs copy their code as they start, so the pauses double. */
	process->copy_search_ns =
		now_ns + MAX(PAUSE_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns),
			     now_ns - MAX(process->looked_ns, process->known_ns));
}

void placement_search_all_copies(struct placement *placement, enum copy_occasion occasion)
{
	ARRAY_EACH(process, &placement->processes)
		placement_search_copies(placement, *process, occasion);
	placement_take_copies(placement);
}

void placement_take_copies(struct placement *placement)
{
	struct copied_regions found;

	copies_take(&placement->copies, &found);
	ARRAY_EACH(copy, &found.all) {
		struct region *region = &placement->binaries->regions.items[copy->region];
		struct process *process = placement_find(placement, copy->pid);

		if (!region->file)
			continue;
		region->is_copied = true;
		if (process)
			process->has_copies = true;
		else /* the event of its start is still to come, or was lost */
			placement_note_copies(
				placement, &(struct process){.pid = copy->pid, .has_copies = true});
	}
	ARRAY_FREE(&found.all);
}
