/* Merging of process and region rows. */
#include "base/cleanup.h"
#include "model/figures.h"
#include "model/merger_parts.h"
#include "model/sum.h"

#include <math.h>
#include <stdckdint.h>
#include <string.h>
#include <sys/param.h>

int merger_find(struct lookup *lookup, const struct merge_key *key, size_t *index)
{
	return lookup_intern(lookup, key->numbers, sizeof(key->numbers), key->texts,
			     LENGTH(key->texts), index);
}

int merger_add_counts(struct merger *merger, struct count **into, const struct count *from)
{
	if (!*into && !(*into = snapshot_new_counts(&merger->sum)))
		return -ENOMEM;
	for (size_t i = 0; i < merger->sources.count; i++) {
		size_t source = merger->sources.items[i];
		struct count count = count_at(source == SIZE_MAX ? nullptr : from, source);

		if (merger->without_keys)
			count.bias = fmaxf(count.bias - TAKE_OR(count.unkeyed, 0), 0);
		count_add(&(*into)[i], count);
	}
	return 0;
}

static struct merge_key merge_key_of(enum grouping by, const struct task_info *task)
{
	if (by == BY_REGION)
		return (struct merge_key){};
	if (by == BY_CGROUP)
		return (struct merge_key){.texts = {task->cgroup}};
	if (by == BY_COMM)
		return (struct merge_key){.texts = {task->comm}};
	return (struct merge_key){
		.numbers = {task->pid, by == BY_THREAD ? task->tid : 0, task->started_ns},
	};
}

static int add_task(enum grouping by, struct task_info *into, const struct task_info *from)
{
	/* A process is named after its leader thread; after an exec, the latest name wins. */
	bool names = by == BY_THREAD || !from->tid || from->tid == from->pid || !into->comm;

	if (by == BY_REGION)
		return 0;
	if (by == BY_COMM)
		return optional_copy(&into->comm, from->comm);
	if (from->cgroup && optional_copy(&into->cgroup, from->cgroup))
		return -ENOMEM;
	if (by == BY_CGROUP)
		return 0;
	into->pid = from->pid;
	into->tid = by == BY_THREAD ? from->tid : 0;
	into->started_ns = from->started_ns;
	return names && from->comm ? optional_copy(&into->comm, from->comm) : 0;
}

int merger_add_process(struct merger *merger, const struct process_row *from)
{
	struct merge_key merge_key = merge_key_of(merger->by, &from->task);
	size_t index = merger->sum.processes.count;
	struct process_row *into;

	if (merger_find(&merger->processes, &merge_key, &index) ||
	    (index == merger->sum.processes.count && !ARRAY_PUSH(&merger->sum.processes)))
		return -ENOMEM;
	into = &merger->sum.processes.items[index];
	if (merger->sequential)
		sum_add(&into->elapsed_ns, from->elapsed_ns);
	else if (from->elapsed_ns > into->elapsed_ns)
		into->elapsed_ns = from->elapsed_ns;
	sum_add(&into->subtracted_ns, from->subtracted_ns);
	sum_add(&into->resident_bytes, from->resident_bytes);
	if (ckd_add(&into->resident_growth_bytes, into->resident_growth_bytes,
		    from->resident_growth_bytes))
		into->resident_growth_bytes =
			from->resident_growth_bytes < 0 ? INT64_MIN : INT64_MAX;
	return add_task(merger->by, &into->task, &from->task)
		?: merger_add_counts(merger, &into->total, from->total)
		?: merger_add_counts(merger, &into->outside, from->outside);
}

/* Calls that could not be counted leave a bound, if any others were. */
static void add_calls(struct count *sum, struct count calls)
{
	struct count known = sum->value == COUNT_UNKNOWN ? calls : *sum;

	if (sum->value != COUNT_UNKNOWN && calls.value != COUNT_UNKNOWN) {
		count_add(sum, calls);
	} else if (known.value && known.value != COUNT_UNKNOWN) {
		*sum = known;
		sum->at_least = true;
	} else {
		*sum = count_at(nullptr, 0);
	}
}

/* Until now, the sum's observed figures were its best. */
static int begin_estimate(const struct snapshot *sum, struct region_row *row)
{
	struct best_figures *best = &row->estimated;

	best->calls = region_best(row).calls;
	best->total = snapshot_new_counts(sum);
	best->self = snapshot_new_counts(sum);
	if (!best->total || !best->self)
		return -ENOMEM;
	for (size_t i = 0; row->total && i < sum->events.count; i++) {
		best->total[i] = row->total[i];
		best->self[i] = row->self[i];
	}
	return histogram_merge(&best->latency, &row->latency);
}

/* Comes before the observed figures are added. */
static int add_estimate(struct merger *merger, struct region_row *into,
			const struct region_row *from)
{
	const struct best_figures best = region_best(from);

	if (!region_is_estimated(into) && !region_is_estimated(from))
		return 0;
	if (!region_is_estimated(into) && begin_estimate(&merger->sum, into))
		return -ENOMEM;
	add_calls(&into->estimated.calls, best.calls);
	return merger_add_counts(merger, &into->estimated.total, best.total)
		?: merger_add_counts(merger, &into->estimated.self, best.self)
		?: histogram_merge(&into->estimated.latency, &best.latency);
}

static double timed_calls(const struct region_row *row)
{
	const struct histogram latency = region_best(row).latency;

	return (double)histogram_calls(&latency);
}

static double mean_latency_error_ns(const struct region_row *a, const struct region_row *b)
{
	double of_a = timed_calls(a), of_b = timed_calls(b);

	return (of_a * a->latency_error_ns + of_b * b->latency_error_ns) / fmax(of_a + of_b, 1);
}

static int add_numbers(struct merger *merger, struct region_row *into,
		       const struct region_row *from)
{
	into->latency_error_ns = mean_latency_error_ns(into, from);
	if (add_estimate(merger, into, from))
		return -ENOMEM;
	sum_add(&into->calls, from->calls);
	sum_add(&into->completed, from->completed);
	sum_add(&into->abandoned, from->abandoned);
	sum_add(&into->open, from->open);
	sum_add(&into->untimed, from->untimed);
	sum_add(&into->unmatched_ends, from->unmatched_ends);
	sum_add(&into->subtracted_ns, from->subtracted_ns);
	into->is_marker |= from->is_marker;
	sum_add(&into->long_waits, from->long_waits);
	sum_add(&into->outlasted, from->outlasted);
	into->longest_wait_ns = MAX(into->longest_wait_ns, from->longest_wait_ns);
	ARRAY_EACH(caller, &from->callers)
		if (region_row_add_caller(into, caller->name, caller->calls))
			return -ENOMEM;
	if (from->unfinished && merger_add_counts(merger, &into->unfinished, from->unfinished))
		return -ENOMEM;
	return merger_add_counts(merger, &into->total, from->total)
		?: merger_add_counts(merger, &into->self, from->self)
		?: histogram_merge(&into->latency, &from->latency);
}

/* When threads merge, take the process's name from its process row, not from a worker thread. */
static int add_region_task(struct merger *merger, struct task_info *into, struct task_info from)
{
	struct merge_key merge_key = merge_key_of(merger->by, &from);
	size_t index = SIZE_MAX;

	if (merger->by == BY_PROCESS && from.tid) {
		if (merger_find(&merger->processes, &merge_key, &index))
			return -ENOMEM;
		if (index != SIZE_MAX)
			from = merger->sum.processes.items[index].task;
	}
	return add_task(merger->by, into, &from);
}

int merger_add_region(struct merger *merger, const struct region_row *from)
{
	struct merge_key merge_key = merge_key_of(merger->by, &from->task);
	struct key key = merger->without_keys ? (struct key){} : from->key;
	const char *file = merger->without_files ? nullptr : from->file;
	size_t index = merger->sum.regions.count;
	struct region_row *into;
	bool is_new;

	merge_key.numbers[3] = key.kind;
	merge_key.texts[1] = from->name;
	merge_key.texts[2] = file;
	merge_key.texts[3] = key.text;
	if (merger_find(&merger->regions, &merge_key, &index))
		return -ENOMEM;
	is_new = index == merger->sum.regions.count;
	into = is_new ? ARRAY_PUSH(&merger->sum.regions) : &merger->sum.regions.items[index];
	if (!into)
		return -ENOMEM;
	into->key.kind = key.kind;
	if (is_new && (optional_copy(&into->name, from->name) || optional_copy(&into->file, file) ||
		       optional_copy(&into->key.text, key.text) ||
		       optional_copy(&into->prefix, from->prefix) ||
		       optional_copy(&into->build_id, from->build_id)))
		return -ENOMEM;
	if (optional_compare(into->build_id, from->build_id))
		free(TAKE(into->build_id));
	return add_region_task(merger, &into->task, from->task) ?: add_numbers(merger, into, from);
}
