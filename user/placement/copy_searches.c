/* When a process is searched for copies of its code. One that traps in a copy is searched at once.
 */
#include "placement/internal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/areas.h"
#include "target/copied_code.h"

#include <sys/param.h>

/* A JIT may have much code, and changes it all the time. A pause is this many searches long. */
static constexpr uint64_t PAUSE_FACTOR = 1000;

void copy_search(struct placement *placement, struct placed_process *target,
		 enum copy_occasion occasion)
{
	CLEANUP(areas_free) struct mapped_areas areas = {};
	const struct process *process = &target->process;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool waits = occasion == COPIES_IF_DUE ||
		     (occasion == COPIES_AFTER_CHANGE && target->has_unloaded_code);
	pid_t tid = process->live_tid ?: process->pid;

	if (!process->probed || !process->probed->plans.count ||
	    (waits && now_ns < target->copy_search_ns))
		return;
	areas_read(placement->options.kernel, tid, &areas);
	target->has_unloaded_code = copied_code_may_exist(areas.all.items, areas.all.count);
	if (target->has_unloaded_code)
		copies_search(&placement->copies, process->pid, tid);
	/* Programs copy their code as they start, so the pauses double. */
	target->copy_search_ns =
		now_ns + MAX(PAUSE_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns),
			     now_ns - MAX(process->scanned_ns, process->known_ns));
}

int copy_search_take_results(struct placement *placement)
{
	struct binaries *binaries = placement->options.binaries;
	struct copied_regions found;
	int status = 0;

	copies_take(&placement->copies, &found);
	ARRAY_EACH(copy, &found.all) {
		struct process *process = placement_find(placement, copy->pid);

		if (!binaries->regions.all.items[copy->region].file)
			continue;
		binaries_note_copy(binaries, copy->region);
		if (process)
			placed(process)->has_copies = true;
		else /* the event of its start is still to come, or was lost */
			status = status ?: unprobed_note_copies(&placement->unprobed, copy->pid);
	}
	ARRAY_FREE(&found.all);
	return status;
}

int copy_search_all(struct placement *placement, enum copy_occasion occasion)
{
	ARRAY_EACH(target, &placement->processes)
		copy_search(placement, *target, occasion);
	return copy_search_take_results(placement);
}
