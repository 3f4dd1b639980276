/* The few things that stand out, each with its evidence and a command that tells more. */
#include "output/summary/finding_rules.h"
#include "output/summary/parts.h"

#include <stdio.h>
#include <string.h>

/* The row that a rule scores highest. */
struct worst_row {
	double score;
	struct region_row row; /* borrowed */
};

static void offer(const struct summary *summary, const struct finding_rule *rule,
		  const struct region_row *row, struct worst_row *worst)
{
	struct finding_scope scope = {.snapshot = summary->snapshot, .row = row};
	double score = finding_rule_applies(rule, &scope) ? rule->score(&scope) : 0;

	if (score > worst->score)
		*worst = (struct worst_row){score, *row};
}

/*
 * A launched command's processes are judged together. Other processes are judged one by one, and
 * only if they lived for half of the measurement or more.
 */
static struct worst_row find_worst(const struct summary *summary, const struct finding_rule *rule)
{
	const struct snapshot *overall = summary->overall;
	const struct snapshot *tasks =
		summary->snapshot->command.count ? overall : summary->snapshot;
	struct worst_row worst = {};

	ARRAY_EACH(row, &overall->regions)
		offer(summary, rule, row, &worst);
	if (overall->regions.count)
		return worst;
	ARRAY_EACH(row, &tasks->processes)
		if (tasks == overall || row->elapsed_ns >= tasks->elapsed_ns / 2)
			offer(summary, rule,
			      &(struct region_row){
				      .task = row->task, .total = row->total, .self = row->total},
			      &worst);
	return worst;
}

/* A region's rows are in order, so the first is of the process that matters most. */
static const struct task_info *task_of(const struct snapshot *snapshot,
				       const struct region_row *row)
{
	if (row->name)
		ARRAY_EACH(other, &snapshot->regions)
			if (!strcmp(other->name, row->name))
				return &other->task;
	return &row->task;
}

/* The user's own, unless a finding is about one process or program among many. */
static void extend_target(struct document *document, const struct snapshot *snapshot,
			  const struct task_info *task)
{
	if (snapshot->command.count) {
		document_extend(document, " -- ");
		summary_extend_command(document, snapshot, "COMMAND");
	} else if (task->pid) {
		document_extend(document, " -d 10s -p %d", task->pid);
	} else if (task->comm) {
		document_extend(document, " -d 10s --comm ");
		summary_extend_quoted(document, task->comm);
	} else {
		document_extend(document, " -d 10s %s", snapshot->target ?: "TARGET");
	}
}

static void extend_region(struct document *document, const struct region_row *row)
{
	document_extend(document, "-r %s", row->is_marker ? "marker:" : "");
	if (row->prefix) {
		summary_extend_quoted(document, row->prefix);
	} else if (row->file && !strncmp(row->name, "0x", 2)) {
		summary_extend_quoted(document, row->file);
		document_extend(document, ":");
	}
	summary_extend_quoted(document, row->name);
	document_extend(document, " ");
}

static void add_command(struct summary *summary, const struct finding_rule *rule,
			const struct region_row *row)
{
	const struct snapshot *snapshot = summary->snapshot;
	struct document *document = summary->document;

	document_add(document, BLOCK_COMMAND, "regionstat %s ", rule->command);
	if (row->name)
		extend_region(document, row);
	document_extend(document, "%s", row->name ? rule->for_region : rule->for_process);
	extend_target(document, snapshot, task_of(snapshot, row));
}

static bool could_use_auto(const struct snapshot *snapshot)
{
	ARRAY_EACH(note, &snapshot->notes)
		if (strcmp(*note, AUTO_FOUND_NOTHING) == 0)
			return false;
	return !snapshot->regions.count && snapshot->processes.count && snapshot->interval <= 1 &&
	       (snapshot->command.count || snapshot->target);
}

void summary_suggest_auto(struct summary *summary)
{
	if (!could_use_auto(summary->snapshot))
		return;
	document_add(summary->document, BLOCK_HEADING,
		     "To find and measure the functions that matter");
	document_add(summary->document, BLOCK_COMMAND, "regionstat stat -r auto");
	extend_target(summary->document, summary->snapshot, &(struct task_info){});
}

void summary_add_findings(struct summary *summary)
{
	bool any = false;

	for (const struct finding_rule *rule = finding_rules; rule->score; rule++) {
		const struct worst_row worst = find_worst(summary, rule);
		const struct region_row *row = &worst.row;
		char process[96] = "the target";

		if (!worst.score)
			continue;
		if (!any)
			document_add(summary->document, BLOCK_HEADING, "Findings");
		any = true;
		if (row->task.pid)
			snprintf(process, sizeof(process), "%.64s %d", row->task.comm ?: "process",
				 row->task.tid ?: row->task.pid);
		else if (row->task.comm)
			snprintf(process, sizeof(process), "%.64s", row->task.comm);
		rule->say(summary->document,
			  &(struct finding_scope){summary->snapshot, row, row->name ?: process});
		add_command(summary, rule, row);
	}
}
