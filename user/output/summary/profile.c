/* A profile's top entries: for each region, by function and line, stack, kind and memory. */
#include "base/cleanup.h"
#include "model/name_tree.h"
#include "output/profile/formats.h"
#include "output/summary/callers.h"
#include "output/summary/parts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
	FEW_REGIONS = 4,
	FEW_DETAILS = 3, /* rows below a row */
};

/* Finds the row for a sample below `node`. Gives `node` itself if the sample has no place there.
 * `owner` begins a function's row. */
typedef size_t row_finder(struct name_tree *tree, size_t node, const struct profile *profile,
			  const struct profile_sample *sample, const char *owner);

static size_t by_function(struct name_tree *tree, size_t node, const struct profile *profile,
			  const struct profile_sample *sample, const char *owner)
{
	const struct profile_location *location;

	if (!sample->frame)
		return name_tree_child(tree, node, "%s[%s]", owner,
				       sample->tags[TAG_MODE] ?: sample->tags[TAG_KIND] ?: "unknown");
	location = profile_location_of(profile, sample->frame);
	node = name_tree_child(tree, node, "%s%s%s", owner, location->function,
			       profile_suffix_of(location));
	return location->source ? name_tree_child(tree, node, "%s:%" PRIu32,
						  basename(location->source), location->line)
				: node;
}

static size_t by_callers(struct name_tree *tree, size_t node, const struct profile *profile,
			 const struct profile_sample *sample, const char *owner)
{
	AUTO_FREE char *line = nullptr;

	if (!sample->frame || !profile->frames.items[sample->frame].caller)
		return node;
	line = callers_line(profile, sample->frame);
	tree->failed |= !line;
	return name_tree_child(tree, node, "%s%s", owner, line ?: "");
}

static size_t by_kind(struct name_tree *tree, size_t node, const struct profile *profile,
		      const struct profile_sample *sample, const char *)
{
	const char *kind = sample->tags[TAG_KIND], *access = sample->tags[TAG_ACCESS];
	const char *mode = sample->tags[TAG_MODE];

	(void)profile;
	if (kind)
		node = name_tree_child(tree, node, "%s", kind);
	if (!mode)
		return node;
	return name_tree_child(
		tree, node, "%s%sin %s%s", access ?: "", access ? " " : "", mode,
		strcmp(mode, PROFILE_USER_MODE) != 0 && strcmp(mode, "kernel") != 0 ? "" : " mode");
}

static size_t by_memory(struct name_tree *tree, size_t node, const struct profile *profile,
			const struct profile_sample *sample, const char *)
{
	const char *memory = sample->tags[TAG_MEMORY];

	(void)profile;
	return memory ? name_tree_child(tree, node, "%s", memory) : node;
}

static const struct breakdown {
	const char *title;
	row_finder *find;
	size_t few;
} BREAKDOWNS[] = {
	{"function, line", by_function, 10},
	{"function < callers", by_callers, 5},
	{"kind", by_kind, 8},
	{"memory", by_memory, 6},
};

struct breakdown_rows {
	ARRAY(const struct name_node *) all;
	size_t left_out;
};

static void choose_rows(struct summary *summary, const struct name_tree *tree,
			const struct name_node *parent, size_t few, struct breakdown_rows *rows)
{
	size_t count = 0, room;

	for (size_t i = parent->first_child; i; i = tree->nodes.items[i].next)
		count++;
	room = summary_row_limit(summary, count, few);
	rows->left_out = count - room;
	for (size_t i = parent->first_child; room--; i = tree->nodes.items[i].next) {
		const struct name_node *row = &tree->nodes.items[i];
		size_t detail = row->first_child;

		summary->document->failed |= ARRAY_ADD(&rows->all, row) != 0;
		for (int shown = 0; detail && shown < FEW_DETAILS; shown++) {
			summary->document->failed |=
				ARRAY_ADD(&rows->all, &tree->nodes.items[detail]) != 0;
			detail = tree->nodes.items[detail].next;
		}
	}
}

static void add_amount(struct document *document, struct figure figure, enum unit unit)
{
	document_cell(document, figure.value, units_amount(figure, unit).text);
}

/* What has no stack was not timed either. */
static struct figure time_of(const struct name_node *row)
{
	return row->time_ns ? name_node_figure(row, row->time_ns) : (struct figure){.value = NAN};
}

static void add_columns(struct summary *summary, const struct breakdown_rows *rows,
			const struct name_node *whole)
{
	const struct profile *profile = &summary->snapshot->profile;
	struct document *document = summary->document;

	document_column(document, nullptr, profile->event);
	ARRAY_EACH(row, &rows->all)
		add_amount(document, name_node_figure(*row, (*row)->value), profile->unit);
	document_column(document, nullptr, "share");
	ARRAY_EACH(row, &rows->all) {
		struct figure share = {.value = (double)(*row)->value / (double)whole->value};

		document_cell(document, share.value, units_percent(share).text);
	}
	if (whole->time_ns) {
		document_column(document, nullptr, "time");
		ARRAY_EACH(row, &rows->all)
			add_amount(document, time_of(*row), UNIT_NS);
		document_column(document, nullptr, "each");
		ARRAY_EACH(row, &rows->all)
			add_amount(document,
				   (struct figure){.value = time_of(*row).value /
							    (double)(*row)->value},
				   UNIT_NS);
	}
	if (whole->estimated || profile->unit == UNIT_NS) {
		document_column(document, nullptr, "stacks");
		ARRAY_EACH(row, &rows->all)
			add_amount(document, (struct figure){.value = (double)(*row)->observed},
				   UNIT_COUNT);
	}
}

static void add_breakdown(struct summary *summary, const struct name_tree *tree,
			  const struct name_node *region, const struct breakdown *breakdown)
{
	struct document *document = summary->document;
	struct breakdown_rows rows = {};

	choose_rows(summary, tree, region, breakdown->few, &rows);
	if (rows.all.count) {
		document_table(document);
		document_label_column(document, breakdown->title);
		ARRAY_EACH(row, &rows.all)
			document_label(document, (*row)->depth - region->depth - 1, "%s",
				       (*row)->name);
		add_columns(summary, &rows, region);
	}
	if (rows.left_out)
		document_add(document, BLOCK_LINE, "and %zu more", rows.left_out);
	ARRAY_FREE(&rows.all);
}

/* Each breakdown has a tree of its own. All have the same regions, in the same order. */
static void add_regions(struct summary *summary, const struct name_tree *trees)
{
	const struct profile *profile = &summary->snapshot->profile;
	size_t at[LENGTH(BREAKDOWNS)], count = 0, room;

	for (size_t i = 0; i < LENGTH(BREAKDOWNS); i++)
		at[i] = trees[i].nodes.items->first_child;
	for (size_t i = at[0]; i; i = trees->nodes.items[i].next)
		count++;
	room = summary_row_limit(summary, count, FEW_REGIONS);
	for (size_t shown = 0; shown < room; shown++) {
		const struct name_node *region = &trees->nodes.items[at[0]];

		document_add(
			summary->document, BLOCK_HEADING, "%s %s%s%s",
			units_amount(name_node_figure(region, region->value), profile->unit).text,
			profile->event, *region->name ? " in " : "", region->name);
		for (size_t i = 0; i < LENGTH(BREAKDOWNS); i++) {
			region = &trees[i].nodes.items[at[i]];
			add_breakdown(summary, &trees[i], region, &BREAKDOWNS[i]);
			at[i] = region->next;
		}
	}
	if (!count)
		document_add(summary->document, BLOCK_HEADING, "No %s recorded", profile->event);
	if (room < count)
		document_add(summary->document, BLOCK_LINE,
			     "%zu more regions had less. The other formats have them all.",
			     count - room);
}

static void add_flame_graph(struct summary *summary)
{
	char *markup = nullptr;
	size_t size;
	FILE *stream = open_memstream(&markup, &size);
	bool failed = !stream || flame_graph_write(stream, summary->snapshot) || ferror(stream);

	failed |= stream && fclose(stream);
	document_add(summary->document, BLOCK_HEADING, "Flame graph");
	if (failed || ARRAY_ADD(&summary->document->blocks,
				(struct block){.kind = BLOCK_PICTURE, .text = markup})) {
		summary->document->failed = true;
		free(markup);
	}
}

/* A launched command has the tool's name until its exec, and what has no stack may have none. */
static bool has_several_programs(const struct profile *profile)
{
	const char *first = nullptr;

	ARRAY_EACH(sample, &profile->samples) {
		const char *comm = sample->frame ? sample->tags[TAG_COMM] : nullptr;

		first = first ?: comm;
		if (comm && strcmp(comm, first) != 0)
			return true;
	}
	return false;
}

void summary_add_profile(struct summary *summary)
{
	const struct profile *profile = &summary->snapshot->profile;
	struct name_tree trees[LENGTH(BREAKDOWNS)] = {};
	bool names_programs = has_several_programs(profile);

	if (!profile->event)
		return;
	for (size_t i = 0; i < LENGTH(BREAKDOWNS); i++) {
		ARRAY_EACH(sample, &profile->samples) {
			size_t region =
				name_tree_child(&trees[i], 0, "%s", sample->tags[TAG_REGION] ?: "");
			char owner[32] = "";

			if (names_programs && sample->tags[TAG_COMM])
				snprintf(owner, sizeof(owner), "%.24s: ", sample->tags[TAG_COMM]);

			name_tree_count(
				&trees[i],
				BREAKDOWNS[i].find(&trees[i], region, profile, sample, owner),
				sample);
		}
		summary->document->failed |= name_tree_sort(&trees[i], VALUES_DESCENDING) != 0;
	}
	ARRAY_EACH(note, &summary->snapshot->notes)
		if (strcmp(*note, COLLECTED_HEAP) == 0) {
			document_add(summary->document, BLOCK_HEADING,
				     "This profile cannot locate a leak");
			document_add(summary->document, BLOCK_ITEM, "%s", *note);
		}
	if (summary->options->expanded)
		add_flame_graph(summary);
	if (!summary->document->failed)
		add_regions(summary, trees);
	for (size_t i = 0; i < LENGTH(BREAKDOWNS); i++)
		name_tree_free(&trees[i]);
}
