#include "base/cleanup.h"
#include "output/summary/parts.h"

#include <inttypes.h>

static void extend_tasks(struct document *document, const struct snapshot *snapshot)
{
	const struct task_info *first = &snapshot->processes.items->task;
	size_t count = snapshot->processes.count;
	bool one_name = true;

	ARRAY_EACH(row, &snapshot->processes)
		one_name &= !optional_compare(row->task.comm, first->comm);
	document_extend(document, ": %s", first->comm ?: "?");
	if (count == 1)
		document_extend(document, " %d", first->pid);
	else if (one_name)
		document_extend(document, ", %zu %s", count, task_noun(snapshot->by, count));
	else
		document_extend(document, " and %zu other %s", count - 1,
				task_noun(snapshot->by, count - 1));
}

static void add_title(struct document *document, const struct snapshot *snapshot)
{
	document_add(document, BLOCK_TITLE, "regionstat");
	if (snapshot->interval) {
		document_extend(document, ", interval %" PRIu32, snapshot->interval);
	} else if (snapshot->command.count) {
		document_extend(document, ": ");
		summary_extend_command(document, snapshot, nullptr);
	} else if (snapshot->processes.count && snapshot->processes.items->task.pid) {
		extend_tasks(document, snapshot);
	}
	document_add(document, BLOCK_LINE, "%s elapsed", units_ns(snapshot->elapsed_ns).text);
	if (snapshot->started_unix_ns)
		document_extend(document, " from %s", units_date(snapshot->started_unix_ns).text);
	if (snapshot->host)
		document_extend(document, " on %s", snapshot->host);
	if (snapshot->kernel && snapshot->interval <= 1)
		document_extend(document, ", Linux %s", snapshot->kernel);
	if (snapshot->simulated)
		document_add(document, BLOCK_LINE, "Simulated, not counted: %s",
			     snapshot->simulated);
	if (snapshot->killed_by)
		document_add(document, BLOCK_ITEM, "The command was killed by %s.",
			     snapshot->killed_by);
	ARRAY_EACH(loss, &snapshot->lost)
		document_add(document, BLOCK_ITEM, "LOST %" PRIu64 " measurement%s: %s",
			     loss->count, plural(loss->count), loss->reason);
}

static void add_overhead(struct summary *summary)
{
	const struct overhead *overhead = &summary->snapshot->overhead;
	const struct process_row *all = summary->overall->processes.items;
	struct document *document = summary->document;

	if (!overhead->base_ns)
		return;
	document_add(document, BLOCK_FOOTER, "Overhead: about %s of %s",
		     units_percent((struct figure){.value = overhead_share(overhead)}).text,
		     overhead->base_ns > summary->snapshot->elapsed_ns ? "the target's CPU time"
								       : "one CPU");
	if (overhead->budget)
		document_extend(document, ", with a budget of %g%%", overhead->budget * 100);
	else
		document_extend(document, ", with no budget");
	document_extend(document, " (probes %s, hooks %s, tool %s).",
			units_ns(overhead->probes_ns).text, units_ns(overhead->hooks_ns).text,
			units_ns(overhead->tool_ns).text);
	if (all && all->subtracted_ns)
		document_add(document, BLOCK_LINE, "Times leave out %s that probes took.",
			     units_ns(all->subtracted_ns).text);
}

int summary_build(struct document *document, const struct snapshot *snapshot,
		  const struct summary_options *options)
{
	CLEANUP(merger_free) struct merger overall = {.by = BY_REGION, .without_keys = true};
	struct summary summary = {document, snapshot, options, .overall = &overall.sum};
	int status = merger_add_rows(&overall, snapshot) ?: ratios_find(snapshot, &summary.ratios);

	if (!status) {
		order_apply(&options->order, &overall.sum);
		add_title(document, snapshot);
		summary_add_runs(&summary);
		summary_add_regions(&summary);
		if (options->expanded && !snapshot->profile.event)
			summary_add_charts(&summary);
		summary_add_slowest(&summary);
		if (!snapshot->profile.event || !snapshot->regions.count)
			summary_add_processes(&summary);
		summary_add_profile(&summary);
		summary_add_notes(&summary);
		if (!snapshot->interval && !snapshot->profile.event && !snapshot->simulated)
			summary_add_findings(&summary);
		if (!snapshot->simulated)
			summary_suggest_auto(&summary);
		add_overhead(&summary);
	}
	ratios_free(&summary.ratios);
	return status ?: document->failed ? -ENOMEM : 0;
}
