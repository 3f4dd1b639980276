#include "output/summary/finding_rules.h"

#include "model/figures.h"
#include "output/summary/slow_call_rules.h"
#include "output/units.h"

#include <math.h>

enum {
	LEAST_WALL_NS = 10000000,
	LEAST_FAULTS = 1000,
	LEAST_CYCLES = 10000000,
};

/* A region is blamed only for what it used itself. NAN where that is not known. */
static struct figure used(const struct finding_scope *scope, const char *event)
{
	struct figure figure = {.value = NAN};
	size_t index;

	if (snapshot_find_event(scope->snapshot, event, &index))
		figure = region_self(scope->row, index);
	return figure;
}

/* Two lower bounds are of the same calls, but a bound and an estimate are not on one scale. */
static struct figure quotient(const struct finding_scope *scope, const char *above,
			      const char *below)
{
	struct figure numerator = used(scope, above), denominator = used(scope, below);

	if (numerator.at_least != denominator.at_least)
		return (struct figure){.value = NAN};
	numerator.estimated |= numerator.at_least;
	numerator.at_least = denominator.at_least = false;
	return figure_divide(numerator, denominator);
}

static struct figure share_of(const struct finding_scope *scope, const char *event)
{
	return quotient(scope, event, "wall-time");
}

static void say_share(struct document *document, const struct finding_scope *scope,
		      const char *event)
{
	bool has_children = region_self(scope->row, 0).value != region_total(scope->row, 0).value;

	document_add(document, BLOCK_ITEM, "%s of %s%s", units_percent(share_of(scope, event)).text,
		     has_children ? "the self time of " : "", scope->name);
}

static bool reads_disk(const struct finding_scope *scope)
{
	return used(scope, "read-bytes").value >= 1 << 20;
}

static bool is_preempted(const struct finding_scope *scope)
{
	double queued = used(scope, "runqueue-time").value;
	double blocks = used(scope, "voluntary-switches").value;

	if (!isnan(queued))
		return queued > used(scope, "off-cpu-time").value / 2;
	/* A few long sleeps can outweigh many preemptions. */
	return used(scope, "involuntary-switches").value > 10 * blocks &&
	       blocks * (double)scope->row->longest_wait_ns <=
		       used(scope, "off-cpu-time").value / 2;
}

/* A sleeping process is usually just idle, so it needs evidence of disk reads or preemption. */
static double score_off_cpu(const struct finding_scope *scope)
{
	struct figure share = share_of(scope, "off-cpu-time");
	bool has_cause = reads_disk(scope) ||
			 (is_preempted(scope) && (!isnan(used(scope, "runqueue-time").value) ||
						  !used(scope, "voluntary-switches").value));

	if (!scope->row->name && !has_cause)
		return 0;
	return share.value >= 0.3 && figure_error(share) < share.value
		       ? used(scope, "off-cpu-time").value
		       : 0;
}

/* A goroutine's waits have no count, and no place among the slowest calls. A profile shows them. */
static bool is_parked(const struct finding_scope *scope)
{
	return scope->row->name &&
	       snapshot_find_event(scope->snapshot, "voluntary-switches", &(size_t){}) &&
	       isnan(used(scope, "voluntary-switches").value);
}

static double score_waiting(const struct finding_scope *scope)
{
	return is_parked(scope) ? 0 : score_off_cpu(scope);
}

static double score_parked(const struct finding_scope *scope)
{
	return is_parked(scope) ? score_off_cpu(scope) : 0;
}

static void say_waiting(struct document *document, const struct finding_scope *scope)
{
	say_share(document, scope, "off-cpu-time");
	document_extend(document, " is off-CPU");
	if (is_preempted(scope))
		document_extend(document, ", waiting for a CPU");
	else if (reads_disk(scope))
		document_extend(document, ", and it reads %s from disk",
				units_amount(used(scope, "read-bytes"), UNIT_BYTES).text);
	else if (used(scope, "voluntary-switches").value > 1)
		document_extend(document, ", blocking %s times",
				units_exact(used(scope, "voluntary-switches")).text);
	document_extend(document, ".");
}

static double score_fault_time(const struct finding_scope *scope)
{
	return share_of(scope, "fault-time").value >= 0.1 ? used(scope, "fault-time").value : 0;
}

static void say_fault_time(struct document *document, const struct finding_scope *scope)
{
	say_share(document, scope, "fault-time");
	document_extend(document, " goes to page faults.");
}

static double score_faults(const struct finding_scope *scope)
{
	double faults = used(scope, "minor-faults").value;

	if (!isnan(used(scope, "fault-time").value))
		return 0;
	return faults >= LEAST_FAULTS &&
			       quotient(scope, "minor-faults", "cpu-time").value >= FAULTS_PER_NS
		       ? faults
		       : 0;
}

static void say_faults(struct document *document, const struct finding_scope *scope)
{
	document_add(document, BLOCK_ITEM, "%s minor faults in %s of CPU time come from %s.",
		     units_amount(used(scope, "minor-faults"), UNIT_COUNT).text,
		     units_amount(used(scope, "cpu-time"), UNIT_NS).text, scope->name);
}

static double score_stalls(const struct finding_scope *scope)
{
	double cycles = used(scope, "cycles").value;

	return cycles >= LEAST_CYCLES && quotient(scope, "instructions", "cycles").value < 0.5
		       ? cycles
		       : 0;
}

static void say_stalls(struct document *document, const struct finding_scope *scope)
{
	document_add(document, BLOCK_ITEM, "Only %s instructions complete in each cycle of %s.",
		     units_real(quotient(scope, "instructions", "cycles")).text, scope->name);
}

const struct finding_rule finding_rules[] = {
	{score_long_waits, say_long_waits, "stat", "-e +waits --slowest 10", ""},
	{score_outlasted, say_outlasted, "stat", "--overhead 5% --slowest 10", ""},
	{score_parked, say_waiting, "profile", "-e off-cpu-time", ""},
	{score_waiting, say_waiting, "stat", "-e +runqueue-time,fault-time --slowest 10",
	 "-e +runqueue-time --by thread"},
	{score_fault_time, say_fault_time, "profile", "-e page-faults", "-e page-faults"},
	{score_faults, say_faults, "profile", "-e page-faults", "-e page-faults"},
	{score_tail, say_tail, "stat", "--slowest 10", ""},
	{score_slow_waits, say_slow_waits, "stat", "-e time,sched,io --slowest 10", ""},
	{score_slow_faults, say_slow_faults, "profile", "-e page-faults", ""},
	{score_stalls, say_stalls, "stat", "-e cpu,cache", "-e cpu,cache"},
	{},
};

bool finding_rule_applies(const struct finding_rule *rule, const struct finding_scope *scope)
{
	struct figure wall = used(scope, "wall-time");

	/* These two tell of what was seen, however small or uncertain the self time is. */
	return rule->score == score_long_waits || rule->score == score_outlasted ||
	       wall.value - figure_error(wall) >= LEAST_WALL_NS;
}
