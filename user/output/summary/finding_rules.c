#include "output/summary/finding_rules.h"

#include "model/sampling.h"
#include "output/units.h"

#include <math.h>
#include <string.h>

enum {
	LEAST_WALL_NS = 10000000,
	LEAST_FAULTS = 1000,
	LEAST_CALLS = 100,
	LEAST_TAIL_NS = 20000,
	LEAST_CYCLES = 10000000,
	MOST_SLOWEST = 64, /* regions whose slowest calls are judged; they are in order */
};

/* At 50 for each ms, faults are a cost worth looking into. */
static constexpr double FAULTS_PER_NS = 50e-6;

/* A region is blamed only for what it used itself. NAN where that is not known. */
static struct figure used(const struct subject *subject, const char *event)
{
	struct figure figure = {.value = NAN};
	size_t index;

	if (snapshot_find_event(subject->snapshot, event, &index))
		figure = region_self(subject->snapshot, subject->row, index);
	return figure;
}

/* In a sampled row, a lower bound and an estimate are not on one scale. */
static struct figure quotient(const struct subject *subject, const char *above, const char *below)
{
	struct figure numerator = used(subject, above), denominator = used(subject, below);

	if (region_is_sampled(subject->row) && (numerator.at_least || denominator.at_least))
		return (struct figure){.value = NAN};
	return figure_divide(numerator, denominator);
}

static struct figure share_of(const struct subject *subject, const char *event)
{
	return quotient(subject, event, "wall-time");
}

static void say_share(struct document *document, const struct subject *subject, const char *event)
{
	bool has_children =
		count_at(subject->row->self, 0).value != count_at(subject->row->total, 0).value;

	document_add(document, BLOCK_ITEM, "%s of %s%s",
		     units_percent(share_of(subject, event)).text,
		     has_children ? "the self time of " : "", subject->name);
}

static bool reads_disk(const struct subject *subject)
{
	return used(subject, "read-bytes").value >= 1 << 20;
}

static bool is_preempted(const struct subject *subject)
{
	double queued = used(subject, "runqueue-time").value;

	if (!isnan(queued))
		return queued > used(subject, "off-cpu-time").value / 2;
	return used(subject, "involuntary-switches").value >
	       10 * used(subject, "voluntary-switches").value;
}

/* A whole process that sleeps is merely idle, and switches do not tell its idle threads apart. */
static double weigh_waiting(const struct subject *subject)
{
	bool has_cause = reads_disk(subject) ||
			 (is_preempted(subject) && (!isnan(used(subject, "runqueue-time").value) ||
						    !used(subject, "voluntary-switches").value));

	if (!subject->row->name && !has_cause)
		return 0;
	return share_of(subject, "off-cpu-time").value >= 0.3 ? used(subject, "off-cpu-time").value
							      : 0;
}

static void say_waiting(struct document *document, const struct subject *subject)
{
	say_share(document, subject, "off-cpu-time");
	document_extend(document, " is off-CPU");
	if (is_preempted(subject))
		document_extend(document, ", waiting for a CPU");
	else if (reads_disk(subject))
		document_extend(document, ", and it reads %s from disk",
				units_amount(used(subject, "read-bytes"), UNIT_BYTES).text);
	else if (used(subject, "voluntary-switches").value > 1)
		document_extend(document, ", blocking %s times",
				units_exact(used(subject, "voluntary-switches")).text);
	document_extend(document, ".");
}

static double weigh_fault_time(const struct subject *subject)
{
	return share_of(subject, "fault-time").value >= 0.1 ? used(subject, "fault-time").value : 0;
}

static void say_fault_time(struct document *document, const struct subject *subject)
{
	say_share(document, subject, "fault-time");
	document_extend(document, " goes to page faults.");
}

static double weigh_faults(const struct subject *subject)
{
	double faults = used(subject, "minor-faults").value;

	if (!isnan(used(subject, "fault-time").value))
		return 0;
	return faults >= LEAST_FAULTS &&
			       quotient(subject, "minor-faults", "cpu-time").value >= FAULTS_PER_NS
		       ? faults
		       : 0;
}

static void say_faults(struct document *document, const struct subject *subject)
{
	document_add(document, BLOCK_ITEM, "%s minor faults in %s of CPU time come from %s.",
		     units_amount(used(subject, "minor-faults"), UNIT_COUNT).text,
		     units_amount(used(subject, "cpu-time"), UNIT_NS).text, subject->name);
}

static double weigh_tail(const struct subject *subject)
{
	const struct histogram *latency = region_latency(subject->row);
	uint64_t p99;

	if (histogram_calls(&subject->row->latency) < LEAST_CALLS ||
	    subject->snapshot->slowest.count)
		return 0;
	p99 = histogram_quantile(latency, 0.99);
	return p99 >= LEAST_TAIL_NS && p99 / 10 >= histogram_quantile(latency, 0.5) ? (double)p99
										    : 0;
}

static void say_tail(struct document *document, const struct subject *subject)
{
	document_add(document, BLOCK_ITEM,
		     "1 call in 100 of %s takes %s or more, against a median of %s.", subject->name,
		     units_ns(histogram_quantile(region_latency(subject->row), 0.99)).text,
		     units_ns(histogram_quantile(region_latency(subject->row), 0.5)).text);
}

static double weigh_stalls(const struct subject *subject)
{
	double cycles = used(subject, "cycles").value;

	return cycles >= LEAST_CYCLES && quotient(subject, "instructions", "cycles").value < 0.5
		       ? cycles
		       : 0;
}

static void say_stalls(struct document *document, const struct subject *subject)
{
	document_add(document, BLOCK_ITEM, "Only %s instructions complete in each cycle of %s.",
		     units_real(quotient(subject, "instructions", "cycles")).text, subject->name);
}

static const struct slow_region *slowest_of(const struct subject *subject)
{
	const struct snapshot *snapshot = subject->snapshot;

	for (size_t i = 0; subject->row->name && i < snapshot->slowest.count && i < MOST_SLOWEST;
	     i++) {
		const struct slow_region *region = &snapshot->slowest.items[i];

		if (region->tail_calls && region->typical_calls &&
		    !strcmp(region->name, subject->row->name))
			return region;
	}
	return nullptr;
}

/* What a call of the slowest 1% uses beyond a typical one. NAN where that is not known. */
static struct figure excess(const struct subject *subject, const char *event)
{
	const struct slow_region *region = slowest_of(subject);
	size_t index;

	if (!region || !snapshot_find_event(subject->snapshot, event, &index))
		return (struct figure){.value = NAN};
	return (struct figure){.value = figure_of(count_at(region->tail, index)).value /
						(double)region->tail_calls -
					figure_of(count_at(region->typical, index)).value /
						(double)region->typical_calls};
}

static double weigh_slow_waits(const struct subject *subject)
{
	double ns = excess(subject, "wall-time").value;

	return ns >= LEAST_TAIL_NS && excess(subject, "off-cpu-time").value >= ns / 2 ? ns : 0;
}

static void say_excess(struct document *document, const struct subject *subject)
{
	document_add(document, BLOCK_ITEM, "The slowest 1%% of %s take %s more than a typical call",
		     subject->name, units_amount(excess(subject, "wall-time"), UNIT_NS).text);
}

static void say_slow_waits(struct document *document, const struct subject *subject)
{
	say_excess(document, subject);
	document_extend(document, ", %s of it off-CPU.",
			units_amount(excess(subject, "off-cpu-time"), UNIT_NS).text);
}

static double weigh_slow_faults(const struct subject *subject)
{
	double ns = excess(subject, "wall-time").value;
	double faults = excess(subject, "minor-faults").value;

	return faults >= 1 && ns > 0 && faults >= ns * FAULTS_PER_NS ? ns : 0;
}

static void say_slow_faults(struct document *document, const struct subject *subject)
{
	say_excess(document, subject);
	document_extend(document, ", with %s more minor faults.",
			units_amount(excess(subject, "minor-faults"), UNIT_COUNT).text);
}

const struct finding_rule finding_rules[] = {
	{weigh_waiting, say_waiting, "stat", "-e +runqueue-time,fault-time --slowest 10",
	 "-e +runqueue-time --by thread"},
	{weigh_fault_time, say_fault_time, "profile", "-e page-faults", "-e page-faults"},
	{weigh_faults, say_faults, "profile", "-e page-faults", "-e page-faults"},
	{weigh_tail, say_tail, "stat", "--slowest 10", ""},
	{weigh_slow_waits, say_slow_waits, "stat", "-e time,sched,io --slowest 10", ""},
	{weigh_slow_faults, say_slow_faults, "profile", "-e page-faults", ""},
	{weigh_stalls, say_stalls, "stat", "-e cpu,cache", "-e cpu,cache"},
	{},
};

bool subject_matters(const struct subject *subject)
{
	return !subject->row->too_short && used(subject, "wall-time").value >= LEAST_WALL_NS;
}
