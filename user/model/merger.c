/* Merging of whole snapshots: their events, and all that is not a row. */
#include "base/cleanup.h"
#include "model/figures.h"
#include "model/merger_parts.h"
#include "model/sum.h"

#include <math.h>
#include <string.h>

static int widen(struct count **counts, size_t known, size_t wanted)
{
	struct count *wider;

	if (!*counts)
		return 0;
	wider = reallocarray(*counts, wanted, sizeof(*wider));
	if (!wider)
		return -ENOMEM;
	while (known < wanted)
		wider[known++] = count_at(nullptr, 0);
	*counts = wider;
	return 0;
}

/* Makes the events past the first `known` unknown in all that was added before. */
static int widen_all(struct snapshot *sum, size_t known)
{
	size_t wanted = sum->events.count;
	int status = 0;

	ARRAY_EACH(row, &sum->processes)
		status |= widen(&row->total, known, wanted) | widen(&row->outside, known, wanted);
	ARRAY_EACH(row, &sum->regions) {
		struct count **all[] = {&row->total, &row->self, &row->unfinished,
					&row->estimated.total, &row->estimated.self};

		for (size_t i = 0; i < LENGTH(all); i++)
			status |= widen(all[i], known, wanted);
	}
	ARRAY_EACH(region, &sum->slowest) {
		status |= widen(&region->tail, known, wanted) |
			  widen(&region->typical, known, wanted);
		ARRAY_EACH(call, &region->calls)
			status |= widen(&call->counts, known, wanted);
	}
	return status;
}

static int add_event(struct merger *merger, const struct event_info *from, size_t source)
{
	struct event_info *into;
	size_t index;

	if (!merger->sources.items || !snapshot_find_event(&merger->sum, from->name, &index) ||
	    merger->sources.items[index] != SIZE_MAX) {
		index = merger->sum.events.count;
		into = ARRAY_PUSH(&merger->sum.events);
		if (!into || !ARRAY_PUSH(&merger->sources) ||
		    optional_copy(&into->name, from->name) ||
		    optional_copy(&into->reason, from->reason))
			return -ENOMEM;
		into->unit = from->unit;
	}
	into = &merger->sum.events.items[index];
	merger->sources.items[index] = into->unit == from->unit ? source : SIZE_MAX;
	into->asked |= from->asked;
	into->meaning = into->meaning ?: from->meaning;
	if (!from->reason)
		free(TAKE(into->reason));
	if (!into->resource && optional_copy(&into->resource, from->resource))
		return -ENOMEM;
	if (!from->counted)
		return 0;
	return optional_copy(&into->counted,
			     into->counted && strcmp(into->counted, from->counted) != 0
				     ? "different events in the merged results"
				     : from->counted);
}

int merger_begin(struct merger *merger, const struct snapshot *from)
{
	size_t known = merger->sum.events.count;

	merger->sum.by = merger->by;
	ARRAY_EACH(source, &merger->sources)
		*source = SIZE_MAX;
	ARRAY_EACH(event, &from->events)
		if (add_event(merger, event, event - from->events.items))
			return -ENOMEM;
	if (merger->sum.events.count > SNAPSHOT_EVENT_LIMIT)
		return -E2BIG;
	return known < merger->sum.events.count ? widen_all(&merger->sum, known) : 0;
}

int merger_add_rows(struct merger *merger, const struct snapshot *from)
{
	int status = merger_begin(merger, from);

	ARRAY_EACH(row, &from->processes)
		status = status ?: merger_add_process(merger, row);
	ARRAY_EACH(row, &from->regions)
		status = status ?: merger_add_region(merger, row);
	return status;
}

static int copy_wait(struct long_wait *into, const struct long_wait *from)
{
	into->began_unix_ns = from->began_unix_ns;
	into->ns = from->ns;
	ARRAY_EACH(function, &from->stack) {
		char **copy = ARRAY_PUSH(&into->stack);

		if (!copy || optional_copy(copy, *function))
			return -ENOMEM;
	}
	return optional_copy(&into->cause, from->cause);
}

static int add_slow_call(struct merger *merger, struct slow_region *region,
			 const struct slow_call *from)
{
	struct slow_call *into = ARRAY_PUSH(&region->calls);

	if (!into)
		return -ENOMEM;
	into->task = (struct task_info){
		.pid = from->task.pid, .tid = from->task.tid, .started_ns = from->task.started_ns};
	into->key.kind = from->key.kind;
	into->began_unix_ns = from->began_unix_ns;
	into->is_only_a_wait = from->is_only_a_wait;
	return optional_copy(&into->task.comm, from->task.comm)
		?: optional_copy(&into->task.cgroup, from->task.cgroup)
		?: optional_copy(&into->key.text, from->key.text)
		?: copy_wait(&into->wait, &from->wait)
		?: merger_add_counts(merger, &into->counts, from->counts);
}

static int add_slow_region(struct merger *merger, const struct slow_region *from)
{
	struct merge_key merge_key = {.texts = {from->name, from->file}};
	uint64_t ranked = from->ranked ?: from->calls.count;
	size_t index = merger->sum.slowest.count;
	struct slow_region *into;

	if (merger_find(&merger->slowest, &merge_key, &index) ||
	    (index == merger->sum.slowest.count && !ARRAY_PUSH(&merger->sum.slowest)))
		return -ENOMEM;
	into = &merger->sum.slowest.items[index];
	if (ranked > into->ranked)
		into->ranked = ranked;
	sum_add(&into->tail_calls, from->tail_calls);
	sum_add(&into->typical_calls, from->typical_calls);
	ARRAY_EACH(call, &from->calls)
		if (add_slow_call(merger, into, call))
			return -ENOMEM;
	if ((from->tail_calls && merger_add_counts(merger, &into->tail, from->tail)) ||
	    (from->typical_calls && merger_add_counts(merger, &into->typical, from->typical)))
		return -ENOMEM;
	return optional_copy(&into->name, from->name) ?: optional_copy(&into->file, from->file);
}

static int add_remark(struct merger *merger, const struct remark *from)
{
	struct merge_key merge_key = {{1, from->refused}, {from->name, from->file, from->reason}};
	size_t index = merger->sum.remarks.count;
	struct remark *into;

	if (merger_find(&merger->messages, &merge_key, &index))
		return -ENOMEM;
	if (index < merger->sum.remarks.count)
		return 0;
	into = ARRAY_PUSH(&merger->sum.remarks);
	if (!into)
		return -ENOMEM;
	into->refused = from->refused;
	into->extra = from->extra;
	return optional_copy(&into->name, from->name)
		?: optional_copy(&into->file, from->file)
		?: optional_copy(&into->reason, from->reason);
}

static int add_note(struct merger *merger, const char *note)
{
	size_t index = merger->sum.notes.count;

	if (merger_find(&merger->messages, &(struct merge_key){.texts = {note}}, &index))
		return -ENOMEM;
	return index < merger->sum.notes.count ? 0 : snapshot_add_note(&merger->sum, "%s", note);
}

/* Host, kernel, target and command are kept only while all snapshots agree on them. */
static int add_origin(struct snapshot *sum, const struct snapshot *from, bool first)
{
	bool same = sum->command.count == from->command.count;

	if (first) {
		ARRAY_EACH(word, &from->command) {
			char **copy = ARRAY_PUSH(&sum->command);

			if (!copy || optional_copy(copy, *word))
				return -ENOMEM;
		}
		return optional_copy(&sum->host, from->host)
			       ?: optional_copy(&sum->kernel, from->kernel) ?: optional_copy(&sum->target, from->target);
	}
	if (optional_compare(sum->host, from->host))
		free(TAKE(sum->host));
	if (optional_compare(sum->kernel, from->kernel))
		free(TAKE(sum->kernel));
	if (optional_compare(sum->target, from->target))
		free(TAKE(sum->target));
	for (size_t i = 0; same && i < sum->command.count; i++)
		same = !strcmp(sum->command.items[i], from->command.items[i]);
	while (!same && sum->command.count)
		free(sum->command.items[--sum->command.count]);
	return 0;
}

static void add_overhead(struct overhead *into, const struct overhead *from, bool first)
{
	bool off = !from->budget || (!first && !into->budget);

	into->budget = off ? 0 : fmax(into->budget, from->budget);
	sum_add(&into->base_ns, from->base_ns);
	sum_add(&into->probes_ns, from->probes_ns);
	sum_add(&into->hooks_ns, from->hooks_ns);
	sum_add(&into->tool_ns, from->tool_ns);
}

static int add_simulated(struct snapshot *sum, const struct snapshot *from, bool first)
{
	if (first)
		return optional_copy(&sum->simulated, from->simulated);
	if (!sum->simulated != !from->simulated)
		return -EMEDIUMTYPE;
	return optional_compare(sum->simulated, from->simulated)
		       ? optional_copy(&sum->simulated, "different caches in the merged results")
		       : 0;
}

int merger_add(struct merger *merger, const struct snapshot *from)
{
	struct snapshot *sum = &merger->sum;
	bool first = !merger->snapshots++;
	int status;

	/* Resident memory is a level, so only the latest counts. */
	for (size_t i = 0; merger->sequential && i < sum->processes.count; i++)
		sum->processes.items[i].resident_bytes = 0;
	status = add_simulated(sum, from, first) ?: merger_add_rows(merger, from) ?: add_origin(sum, from, first);
	if (first || from->started_unix_ns < sum->started_unix_ns)
		sum->started_unix_ns = from->started_unix_ns;
	if (from->regions_probed > sum->regions_probed)
		sum->regions_probed = from->regions_probed;
	sum_add(&sum->elapsed_ns, from->elapsed_ns);
	add_overhead(&sum->overhead, &from->overhead, first);
	if (!status && !sum->killed_by)
		status = optional_copy(&sum->killed_by, from->killed_by);
	ARRAY_EACH(region, &from->slowest)
		status = status ?: add_slow_region(merger, region);
	ARRAY_EACH(remark, &from->remarks)
		status = status ?: add_remark(merger, remark);
	ARRAY_EACH(note, &from->notes)
		status = status ?: add_note(merger, *note);
	ARRAY_EACH(loss, &from->lost)
		status = status ?: snapshot_add_loss(sum, loss->reason, loss->count);
	return status ?: profile_merge(&sum->profile, &from->profile, first);
}

int merger_explain(int status, struct error *error)
{
	if (status == -EMEDIUMTYPE)
		return error_set(error, status, "simulated and counted results cannot be mixed");
	if (status == -EDOM)
		return error_set(error, status, "a profile merges only with profiles of its event");
	if (status != -E2BIG)
		return status;
	return error_set(error, status, "the results have more than %d events between them",
			 SNAPSHOT_EVENT_LIMIT);
}

void merger_free(struct merger *merger)
{
	snapshot_free(&merger->sum);
	ARRAY_FREE(&merger->sources);

	lookup_free(&merger->processes);
	lookup_free(&merger->regions);
	lookup_free(&merger->slowest);
	lookup_free(&merger->messages);
}

int snapshot_group(struct snapshot *snapshot, enum grouping by)
{
	CLEANUP(merger_free) struct merger merger = {.by = by};
	int status = merger_add_rows(&merger, snapshot);
	struct snapshot before = *snapshot;

	if (status)
		return status;
	snapshot->by = by;
	snapshot->processes = merger.sum.processes;
	snapshot->regions = merger.sum.regions;
	merger.sum.processes = before.processes;
	merger.sum.regions = before.regions;
	return 0;
}
