/* The few things that stand out, each with its evidence and a command that tells more. */
#include "output/summary_parts.h"

#include <math.h>
#include <string.h>

enum {
	LEAST_WALL_NS = 10000000, /* less than this is not worth a reader's time */
	LEAST_FAULTS = 1000,
	LEAST_CALLS = 100,
	LEAST_TAIL_NS = 20000,
	LEAST_CYCLES = 10000000,
};

/* A region, or with no name the whole target. */
struct subject {
	struct summary *summary;
	const struct region_row *row;
};

/* A region is blamed only for what it used itself. NAN where that is not known. */
static struct figure used(const struct subject *subject, const char *event)
{
	struct figure figure = {.value = NAN};
	size_t index;

	if (snapshot_find_event(subject->summary->snapshot, event, &index))
		figure = region_self(subject->row, index);
	return figure;
}

static struct figure share_of(const struct subject *subject, const char *event)
{
	return figure_divide(used(subject, event), used(subject, "wall-time"));
}

static const char *name_of(const struct subject *subject)
{
	return subject->row->name ?: "the target";
}

static void say_share(const struct subject *subject, const char *event)
{
	bool has_children =
		count_at(subject->row->self, 0).value != count_at(subject->row->total, 0).value;

	document_add(subject->summary->document, BLOCK_ITEM, "%s of %s%s",
		     units_percent(share_of(subject, event)).text,
		     has_children ? "the self time of " : "", name_of(subject));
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

/* A whole process that sleeps is merely idle. */
static double weigh_waiting(const struct subject *subject)
{
	if (!subject->row->name && !reads_disk(subject) && !is_preempted(subject))
		return 0;
	return share_of(subject, "off-cpu-time").value >= 0.3 ? used(subject, "off-cpu-time").value
							      : 0;
}

static void say_waiting(const struct subject *subject)
{
	struct document *document = subject->summary->document;

	say_share(subject, "off-cpu-time");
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

static void say_fault_time(const struct subject *subject)
{
	say_share(subject, "fault-time");
	document_extend(subject->summary->document, " goes to page faults.");
}

/* At 50 faults for each ms of CPU, their cost is worth measuring. */
static double weigh_faults(const struct subject *subject)
{
	double faults = used(subject, "minor-faults").value;

	if (!isnan(used(subject, "fault-time").value))
		return 0;
	return faults >= LEAST_FAULTS && faults >= used(subject, "cpu-time").value * 50e-6 ? faults
											   : 0;
}

static void say_faults(const struct subject *subject)
{
	document_add(subject->summary->document, BLOCK_ITEM,
		     "%s minor faults in %s of CPU time are taken by %s.",
		     units_amount(used(subject, "minor-faults"), UNIT_COUNT).text,
		     units_amount(used(subject, "cpu-time"), UNIT_NS).text, name_of(subject));
}

static double weigh_tail(const struct subject *subject)
{
	const struct histogram *latency = &subject->row->latency;
	uint64_t p99;

	if (histogram_calls(latency) < LEAST_CALLS || subject->summary->snapshot->slowest.count)
		return 0;
	p99 = histogram_quantile(latency, 0.99);
	return p99 >= LEAST_TAIL_NS && p99 / 10 >= histogram_quantile(latency, 0.5) ? (double)p99
										    : 0;
}

static void say_tail(const struct subject *subject)
{
	document_add(subject->summary->document, BLOCK_ITEM,
		     "1 call in 100 of %s takes %s or more, against a median of %s.",
		     name_of(subject),
		     units_ns(histogram_quantile(&subject->row->latency, 0.99)).text,
		     units_ns(histogram_quantile(&subject->row->latency, 0.5)).text);
}

static double weigh_stalls(const struct subject *subject)
{
	double cycles = used(subject, "cycles").value;

	return cycles >= LEAST_CYCLES && used(subject, "instructions").value < cycles / 2 ? cycles
											  : 0;
}

static void say_stalls(const struct subject *subject)
{
	document_add(
		subject->summary->document, BLOCK_ITEM,
		"Only %s instructions complete in each cycle of %s.",
		units_real(figure_divide(used(subject, "instructions"), used(subject, "cycles")))
			.text,
		name_of(subject));
}

static const struct rule {
	double (*weigh)(const struct subject *subject); /* 0 if there is nothing to say */
	void (*say)(const struct subject *subject);
	const char *for_region, *for_target; /* the options to run next */
} rules[] = {
	{weigh_waiting, say_waiting, "-e +runqueue-time,fault-time --slowest 10",
	 "-e +runqueue-time --by thread"},
	{weigh_fault_time, say_fault_time, "-e time,faults --slowest 10",
	 "-e time,faults --by thread"},
	{weigh_faults, say_faults, "-e +fault-time", "-e +fault-time"},
	{weigh_tail, say_tail, "--slowest 10", ""},
	{weigh_stalls, say_stalls, "-e cpu,cache", "-e cpu,cache"},
};

static void add_command(const struct subject *subject, const struct rule *rule)
{
	const struct snapshot *snapshot = subject->summary->snapshot;
	struct document *document = subject->summary->document;
	const struct region_row *row = subject->row;
	pid_t pid = snapshot->processes.count ? snapshot->processes.items->owner.pid : 0;

	document_add(document, BLOCK_COMMAND, "regionstat stat ");
	if (row->name) {
		document_extend(document, "-r ");
		if (row->file && !strncmp(row->name, "0x", 2)) {
			summary_extend_quoted(document, row->file);
			document_extend(document, ":");
		}
		summary_extend_quoted(document, row->name);
		document_extend(document, " ");
	}
	document_extend(document, "%s", row->name ? rule->for_region : rule->for_target);
	ARRAY_EACH(process, &snapshot->processes)
		if (process->owner.pid != pid)
			pid = 0;
	if (snapshot->command.count) {
		document_extend(document, " -- ");
		summary_extend_command(document, snapshot, "COMMAND");
	} else if (pid) {
		document_extend(document, " -d 10s -p %d", pid);
	} else {
		document_extend(document, " -d 10s TARGET");
	}
}

/* The subject that a rule weighs most; its row is NULL if there is none. */
static struct subject heaviest(struct summary *summary, const struct rule *rule,
			       const struct region_row *rows, size_t count)
{
	struct subject best = {summary, NULL};
	double most = 0;

	for (size_t i = 0; i < count; i++) {
		struct subject subject = {summary, &rows[i]};
		double weight = used(&subject, "wall-time").value >= LEAST_WALL_NS
					? rule->weigh(&subject)
					: 0;

		if (weight > most) {
			most = weight;
			best = subject;
		}
	}
	return best;
}

void summary_add_findings(struct summary *summary)
{
	const struct snapshot *overall = summary->overall;
	struct count *total = overall->processes.count ? overall->processes.items->total : NULL;
	const struct region_row target = {.total = total, .self = total};
	bool any = false;

	for (const struct rule *rule = rules; rule < rules + LENGTH(rules); rule++) {
		struct subject subject = overall->regions.count
						 ? heaviest(summary, rule, overall->regions.items,
							    overall->regions.count)
						 : heaviest(summary, rule, &target, 1);

		if (!subject.row)
			continue;
		if (!any)
			document_add(summary->document, BLOCK_HEADING, "Findings");
		any = true;
		rule->say(&subject);
		add_command(&subject, rule);
	}
}
