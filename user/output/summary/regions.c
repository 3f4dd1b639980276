/* The tables of regions: as a tree, then by key and by task. */
#include "base/cleanup.h"
#include "output/summary/region_columns.h"

#include <inttypes.h>
#include <string.h>

enum {
	FEW_REGIONS = 40,
	FEW_KEYS = 20,
	FEW_TASKS = 12,
	FEW_OF_A_REGION = 3,
	DEEPEST_INDENT = 10,
};

static void add_name(struct summary *summary, const struct call_node *nodes, size_t count,
		     const struct call_node *node)
{
	const struct region_row *row = node->row;
	const char *file = nullptr;

	/* Add the file if two have this name, and its full path if their base names are equal. */
	for (size_t i = 0; row->file && i < count; i++) {
		const struct region_row *other = nodes[i].row;

		if (strcmp(other->name, row->name) != 0 ||
		    !optional_compare(other->file, row->file))
			continue;
		if (other->file && !strcmp(basename(other->file), basename(row->file)))
			file = row->file;
		file = file ?: basename(row->file);
	}
	document_label(summary->document,
		       node->depth < DEEPEST_INDENT ? node->depth : DEEPEST_INDENT, "%s%s%s",
		       row->name, file ? " in " : "", file ?: "");
}

static void add_names(struct summary *summary, const struct call_node *nodes, size_t count)
{
	document_label_column(summary->document, "region");
	for (size_t i = 0; i < count; i++)
		add_name(summary, nodes, count, &nodes[i]);
}

/* The rows that found no room. */
struct rest {
	size_t count;
	struct figure calls;
};

static void rest_add(struct rest *rest, const struct region_row *row)
{
	rest->count++;
	figure_add(&rest->calls, region_calls(row));
}

static void say_rest(struct summary *summary, const struct rest *rest, const char *noun)
{
	if (rest->count)
		document_add(
			summary->document, BLOCK_LINE,
			"Not shown: %zu more %s%s, with %s calls. JSON and CSV have every row.",
			rest->count, noun, plural(rest->count), units_exact(rest->calls).text);
}

static void add_tree(struct summary *summary)
{
	const struct snapshot *overall = summary->overall;
	size_t count = summary_row_limit(summary, overall->regions.count, FEW_REGIONS);
	AUTO_FREE struct call_node *nodes = calloc(count, sizeof(*nodes));
	struct rest rest = {};

	if (!nodes || call_tree_arrange(overall->regions.items, count, nodes)) {
		summary->document->failed = true;
		return;
	}
	document_table(summary->document);
	add_names(summary, nodes, count);
	summary_region_columns(summary, nodes, count, DETAIL_EXPLAINED);
	for (size_t i = count; i < overall->regions.count; i++)
		rest_add(&rest, &overall->regions.items[i]);
	say_rest(summary, &rest, "region");
}

/* Picks up to `room` of the largest rows, but not all from the largest region. Returns how many. */
static size_t pick_rows(struct summary *summary, const struct snapshot *rows, size_t room,
			struct call_node *nodes, struct rest *rest)
{
	size_t each = room / summary->overall->regions.count, count = 0;
	CLEANUP(lookup_free) struct lookup picked = {};

	each = room == rows->regions.count ? room : each < FEW_OF_A_REGION ? FEW_OF_A_REGION : each;
	ARRAY_EACH(row, &rows->regions) {
		size_t so_far = 0;

		if (count < room)
			lookup_find(&picked, row->name, strlen(row->name), &so_far);
		if (count == room || so_far == each) {
			rest_add(rest, row);
			continue;
		}
		nodes[count++].row = row;
		summary->document->failed |=
			lookup_set(&picked, row->name, strlen(row->name), so_far + 1) != 0;
	}
	return count;
}

/* `rows` are split either by key or by task. */
static void add_split(struct summary *summary, const struct snapshot *rows, bool by_key)
{
	size_t count =
		summary_row_limit(summary, rows->regions.count, by_key ? FEW_KEYS : FEW_TASKS);
	const char *noun = by_key ? "key" : task_noun(summary->snapshot->by, 1);
	AUTO_FREE struct call_node *nodes = calloc(count, sizeof(*nodes));
	bool one_region = summary->overall->regions.count == 1;
	bool asked_for =
		by_key || summary->snapshot->by != BY_PROCESS || summary->options->expanded;
	struct rest rest = {};

	if (!nodes) {
		summary->document->failed = true;
		return;
	}
	count = pick_rows(summary, rows, count, nodes, &rest);
	document_add(summary->document, BLOCK_HEADING, "%s by %s",
		     one_region ? rows->regions.items->name : "Regions", noun);
	document_table(summary->document);
	if (!one_region)
		add_names(summary, nodes, count);
	document_label_column(summary->document, noun);
	for (size_t i = 0; i < count; i++) {
		if (by_key)
			summary_key(summary, &nodes[i].row->key);
		else
			summary_task(summary, &nodes[i].row->task, 0);
	}
	summary_region_columns(summary, nodes, count, asked_for ? DETAIL_FULL : DETAIL_BRIEF);
	say_rest(summary, &rest, "row");
}

/* Merges away either the tasks or the keys, and shows the other. */
static void add_merged_split(struct summary *summary, bool by_key)
{
	CLEANUP(merger_free)
	struct merger merger = {.by = by_key ? BY_REGION : summary->snapshot->by,
				.without_keys = !by_key};

	if (merger_add_rows(&merger, summary->snapshot)) {
		summary->document->failed = true;
		return;
	}
	order_apply(&summary->options->order, &merger.sum);
	add_split(summary, &merger.sum, by_key);
}

static void say_never_called(struct summary *summary)
{
	const struct snapshot *snapshot = summary->snapshot;
	uint64_t called = summary->overall->regions.count, probed = snapshot->regions_probed;
	const char *when = snapshot->interval	       ? "not called in this interval"
			   : snapshot->overhead.budget ? "never called while probed"
						       : "never called";
	const struct process_row *all = summary->overall->processes.items;
	size_t cpu;

	if (probed <= called)
		return;
	document_add(summary->document, BLOCK_LINE, "%" PRIu64 " %sregion%s %s.", probed - called,
		     called ? "more " : "", probed - called == 1 ? " was" : "s were", when);
	if (called || snapshot->interval > 1)
		return;
	if (!all ||
	    (snapshot_find_event(snapshot, "cpu-time", &cpu) && !count_at(all->total, cpu).value))
		document_extend(summary->document,
				" The target did not run: give it work, or measure for longer.");
	else
		document_extend(
			summary->document,
			" The target may not have reached that code, or the compiler may have inlined it%s.",
			snapshot->command.count
				? ""
				: "; a call that began before the measurement is not seen");
}

static void say_only_task(struct summary *summary, const struct task_info *task)
{
	AUTO_FREE char *words = task_words(task, summary->snapshot->by);

	summary->document->failed |= !words;
	document_add(summary->document, BLOCK_LINE, "Every call was in %s.", words ?: "");
}

void summary_add_regions(struct summary *summary)
{
	const struct snapshot *snapshot = summary->snapshot;
	bool has_keys = false, has_tasks = snapshot->processes.count > 1;

	if (!snapshot->regions.count && !snapshot->regions_probed)
		return;
	document_add(summary->document, BLOCK_HEADING, "Regions");
	if (snapshot->regions.count)
		add_tree(summary);
	say_never_called(summary);
	ARRAY_EACH(row, &snapshot->regions)
		has_keys |= row->key.kind != KEY_NONE;
	if (has_keys)
		add_merged_split(summary, true);
	if (has_keys && has_tasks)
		add_merged_split(summary, false);
	else if (has_tasks && snapshot->regions.count == 1)
		say_only_task(summary, &snapshot->regions.items->task);
	else if (has_tasks && snapshot->regions.count)
		add_split(summary, snapshot, false);
}
