#include "output/summary/slow_call_rules.h"

#include "model/latency.h"
#include "output/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
	LEAST_CALLS = 100,
	LEAST_TAIL_NS = 20000,
	MOST_SLOWEST = 64, /* regions whose slowest calls are judged; they are in order */
};

double score_tail(const struct finding_scope *scope)
{
	struct figure p99 = region_quantile(scope->row, 0.99),
		      p50 = region_quantile(scope->row, 0.5);

	if (histogram_calls(&scope->row->latency) < LEAST_CALLS || scope->snapshot->slowest.count)
		return 0;
	return p99.value >= LEAST_TAIL_NS && p99.value >= 10 * p50.value &&
			       figure_error(p99) < p99.value
		       ? p99.value
		       : 0;
}

void say_tail(struct document *document, const struct finding_scope *scope)
{
	document_add(document, BLOCK_ITEM,
		     "1 call in 100 of %s takes %s or more, against a median of %s.", scope->name,
		     units_amount(region_quantile(scope->row, 0.99), UNIT_NS).text,
		     units_amount(region_quantile(scope->row, 0.5), UNIT_NS).text);
}

/* Of regions that share their longest wait, the innermost has the least wall-time, and wins. */
double score_long_waits(const struct finding_scope *scope)
{
	const struct region_row *row = scope->row;

	if (!row->longest_wait_ns || scope->snapshot->slowest.count)
		return 0;
	return (double)row->longest_wait_ns + 1 / log2(2 + fmax(region_total(row, 0).value, 0));
}

void say_long_waits(struct document *document, const struct finding_scope *scope)
{
	const struct region_row *row = scope->row;

	if (!row->long_waits)
		document_add(document, BLOCK_ITEM,
			     "%s was still in an earlier wait, which reached %s.", scope->name,
			     units_ns(row->longest_wait_ns).text);
	else if (row->long_waits == 1)
		document_add(document, BLOCK_ITEM, "%s waited once for %s.", scope->name,
			     units_ns(row->longest_wait_ns).text);
	else
		document_add(document, BLOCK_ITEM,
			     "%s waited %" PRIu64
			     " times for %s or more; the longest wait took %s.",
			     scope->name, row->long_waits, units_ns(LONG_WAIT_NS).text,
			     units_ns(row->longest_wait_ns).text);
}

double score_outlasted(const struct finding_scope *scope)
{
	return (double)scope->row->outlasted;
}

void say_outlasted(struct document *document, const struct finding_scope *scope)
{
	uint64_t calls = scope->row->outlasted;

	document_add(
		document, BLOCK_ITEM,
		"%" PRIu64
		" call%s of %s outlasted a window of probes: %s in the totals, but not in the percentiles.",
		calls, plural(calls), scope->name, calls == 1 ? "it is" : "they are");
}

static const struct slow_region *slowest_of(const struct finding_scope *scope)
{
	const struct snapshot *snapshot = scope->snapshot;

	for (size_t i = 0; scope->row->name && i < snapshot->slowest.count && i < MOST_SLOWEST;
	     i++) {
		const struct slow_region *region = &snapshot->slowest.items[i];

		if (region->tail_calls && region->typical_calls &&
		    !strcmp(region->name, scope->row->name))
			return region;
	}
	return nullptr;
}

/* What a call of the slowest 1% uses beyond a typical one. NAN where that is not known. */
static struct figure excess(const struct finding_scope *scope, const char *event)
{
	const struct slow_region *region = slowest_of(scope);
	size_t index;

	if (!region || !snapshot_find_event(scope->snapshot, event, &index))
		return (struct figure){.value = NAN};
	return (struct figure){.value = figure_of(count_at(region->tail, index)).value /
						(double)region->tail_calls -
					figure_of(count_at(region->typical, index)).value /
						(double)region->typical_calls};
}

double score_slow_waits(const struct finding_scope *scope)
{
	double ns = excess(scope, "wall-time").value;

	return ns >= LEAST_TAIL_NS && excess(scope, "off-cpu-time").value >= ns / 2 ? ns : 0;
}

static void say_excess(struct document *document, const struct finding_scope *scope)
{
	document_add(document, BLOCK_ITEM, "The slowest 1%% of %s take %s more than a typical call",
		     scope->name, units_amount(excess(scope, "wall-time"), UNIT_NS).text);
}

void say_slow_waits(struct document *document, const struct finding_scope *scope)
{
	say_excess(document, scope);
	document_extend(document, ", %s of it off-CPU.",
			units_amount(excess(scope, "off-cpu-time"), UNIT_NS).text);
}

double score_slow_faults(const struct finding_scope *scope)
{
	double ns = excess(scope, "wall-time").value;
	double faults = excess(scope, "minor-faults").value;

	return faults >= 1 && ns > 0 && faults >= ns * FAULTS_PER_NS ? ns : 0;
}

void say_slow_faults(struct document *document, const struct finding_scope *scope)
{
	say_excess(document, scope);
	document_extend(document, ", with %s more minor faults.",
			units_amount(excess(scope, "minor-faults"), UNIT_COUNT).text);
}
