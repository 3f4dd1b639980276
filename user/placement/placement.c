/* The start and the end, and files that go away in between. */
#include "placement/internal.h"

#include "base/clock.h"
#include "kernel/control.h"
#include "kernel/uprobes.h"

int placement_open(const struct placement_options *options, struct placement **opened)
{
	struct placement *placement = malloc(sizeof(*placement));

	*opened = placement;
	if (!placement)
		return -ENOMEM;
	*placement = (struct placement){.options = *options,
					.unprobed.binaries = options->binaries,
					.prices.kernel = options->kernel};
	if (!options->request->regions.count)
		return 0;
	hit_costs_start(placement);
	return copies_open(&placement->copies, options->kernel);
}

int placement_begin(struct placement *placement)
{
	unprobed_restart(&placement->unprobed);
	placement->began_ns = clock_ns(CLOCK_MONOTONIC);
	setup_costs_watch_programs(placement);
	return hit_costs_update(placement);
}

void placement_detach(struct placement *placement)
{
	struct attacher *attacher = placement->options.attacher;

	ARRAY_EACH(target, &placement->processes)
		attacher_clear(attacher, (*target)->process.pid, false);
	attacher_clear(attacher, EVERY_PROCESS, is_command_over(placement));
	/* Nothing will take a breakpoint out of a copy that is made or run after this. */
	ARRAY_EACH(target, &placement->processes)
		if (placement->copies.traps && (*target)->has_unloaded_code)
			copy_search(placement, *target, COPIES_AT_END);
	copies_close(&placement->copies);
	binaries_release_writers(placement->options.binaries, false);
}

void placement_close(struct placement *placement)
{
	if (!placement)
		return;
	placement_detach(placement);
	ARRAY_EACH(target, &placement->processes) {
		ARRAY_FREE(&(*target)->returns);
		free(*target);
	}
	ARRAY_FREE(&placement->processes);
	ARRAY_FREE(&placement->uncharged);
	lookup_free(&placement->process_index);
	unprobed_restart(&placement->unprobed);
	free(placement);
}

int placement_take_regions(struct placement *placement, size_t known, bool probes)
{
	int status = binaries_take_regions(placement->options.binaries, known, probes)
			     ?: unprobed_note_everything(&placement->unprobed);

	ARRAY_EACH(target, &placement->processes)
		if (!status && probes && (*target)->process.state == STATE_PROBED)
			status = placement_probe(placement, &(*target)->process, true);
	return status ?: probes ? placement_apply(placement, SYSTEM_WIDE_FIRST) : 0;
}

int placement_drop_rewritten(struct placement *placement, bool may_have_writer)
{
	struct binaries *binaries = placement->options.binaries;
	int status;

	if (!binaries_retire_rewritten(binaries, may_have_writer))
		return 0;
	ARRAY_EACH(target, &placement->processes) {
		struct process *process = &(*target)->process;

		if (process->probed && file_set_is_retired(process->probed))
			process_take_change(process, clock_ns(CLOCK_MONOTONIC));
	}
	status = placement_apply(placement, SYSTEM_WIDE_FIRST);
	uprobes_await_detached(binaries->kernel);
	binaries_release_writers(binaries, true);
	return status;
}

int placement_evict(struct placement *placement, bool rows_are_taken)
{
	struct binaries *binaries = placement->options.binaries;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	int status = apply_rejections(placement);

	ARRAY_EACH(target, &placement->processes) {
		binaries_mark_used((*target)->process.file_set, now_ns);
		binaries_mark_used((*target)->process.probed, now_ns);
	}
	if (!status && rows_are_taken && binaries_end_stale_system_wide(binaries, now_ns))
		status = apply_system_wide(placement);
	return status ?: binaries_evict(binaries, now_ns, rows_are_taken);
}

int placement_tick(struct placement *placement)
{
	if (!placement->options.selects_everything)
		control_rearm_untraced_hit(placement->options.kernel);
	setup_costs_watch_programs(placement);
	return copy_search_all(placement, COPIES_IF_DUE) ?: hit_costs_update(placement);
}

bool placement_lacked_fds(const struct placement *placement)
{
	return placement->options.binaries->lacked_fds ||
	       attacher_history(placement->options.attacher).lacked_fds;
}

const struct unprobed *placement_unprobed(const struct placement *placement)
{
	return &placement->unprobed;
}

void placement_end_interval(struct placement *placement)
{
	unprobed_restart(&placement->unprobed);
}
