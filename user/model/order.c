#include "model/order.h"

#include "base/near.h"
#include "model/figures.h"

#include <string.h>

int order_parse(const struct snapshot *snapshot, const char *text, struct order *order,
		struct error *error)
{
	struct near_names near = {.wanted = text};
	char advice[sizeof(near.best) + 64];

	*order = (struct order){};
	/* A simulation has no times. */
	for (size_t i = 0; !text && snapshot->simulated && i < snapshot->events.count; i++)
		if (!snapshot->events.items[i].reason)
			text = snapshot->events.items[i].name;
	if (!text)
		return 0;
	if (!strcmp(text, "calls"))
		order->by = ORDER_CALLS;
	else if (!strcmp(text, "name"))
		order->by = ORDER_NAME;
	else if (snapshot_find_event(snapshot, text, &order->event))
		order->by = ORDER_EVENT;
	if (order->by)
		return 0;
	near_offer(&near, "calls");
	near_offer(&near, "name");
	ARRAY_EACH(event, &snapshot->events)
		near_offer(&near, event->name);
	return error_set(error, -EINVAL,
			 "cannot sort by '%s': it is not 'calls', 'name' or a measured event%s",
			 text, near_advice(&near, advice, sizeof(advice)));
}

/* Adding 1 wraps COUNT_UNKNOWN round to below every known value. */
static int larger_first(struct count a, struct count b)
{
	return COMPARE(b.value + 1, a.value + 1);
}

static int compare_tasks(const struct task_info *a, const struct task_info *b)
{
	return optional_compare(a->comm, b->comm)
		?: COMPARE(a->pid, b->pid)
		?: COMPARE(a->tid, b->tid)
		?: COMPARE(a->started_ns, b->started_ns)
		?: optional_compare(a->cgroup, b->cgroup);
}

static int compare_processes(const void *left, const void *right, void *context)
{
	const struct process_row *a = left, *b = right;
	const struct order *order = context;
	int by_size = order->by == ORDER_NAME ? 0
					      : larger_first(count_at(a->total, order->event),
							     count_at(b->total, order->event));

	return by_size ?: compare_tasks(&a->task, &b->task);
}

static int compare_regions(const void *left, const void *right, void *context)
{
	const struct region_row *a = left, *b = right;
	const struct order *order = context;
	int by_size = 0;

	if (order->by == ORDER_CALLS)
		by_size = larger_first(region_best(a).calls, region_best(b).calls);
	if (order->by == ORDER_EVENT)
		by_size = larger_first(count_at(region_best(a).total, order->event),
				       count_at(region_best(b).total, order->event));
	if (!by_size && order->by != ORDER_NAME)
		by_size = larger_first(count_at(region_best(a).total, 0),
				       count_at(region_best(b).total, 0));
	return by_size
		?: optional_compare(a->name, b->name)
		?: optional_compare(a->file, b->file)
		?: COMPARE(a->key.kind, b->key.kind)
		?: optional_compare(a->key.text, b->key.text)
		?: compare_tasks(&a->task, &b->task);
}

static int compare_slow_calls(const void *left, const void *right)
{
	const struct slow_call *a = left, *b = right;

	return larger_first(count_at(a->counts, 0), count_at(b->counts, 0))
		       ?: COMPARE(a->began_unix_ns, b->began_unix_ns);
}

static int compare_slow_regions(const void *left, const void *right)
{
	const struct slow_region *a = left, *b = right;
	int by_size = a->calls.count && b->calls.count
			      ? compare_slow_calls(a->calls.items, b->calls.items)
			      : COMPARE(b->calls.count, a->calls.count);

	return by_size ?: optional_compare(a->name, b->name);
}

/* Processes sort by cpu-time: their wall-time mostly reflects the number of threads. */
static struct order order_of_processes(struct order order, const struct snapshot *snapshot)
{
	if (order.by != ORDER_EVENT)
		snapshot_find_event(snapshot, "cpu-time", &order.event);
	return order;
}

int order_compare_processes(const struct order *order, const struct snapshot *snapshot,
			    const struct process_row *a, const struct process_row *b)
{
	struct order of_processes = order_of_processes(*order, snapshot);

	return compare_processes(a, b, &of_processes);
}

void order_apply(const struct order *order, struct snapshot *snapshot)
{
	struct order of_regions = *order, of_processes = order_of_processes(*order, snapshot);

	if (snapshot->processes.count)
		qsort_r(snapshot->processes.items, snapshot->processes.count,
			sizeof(struct process_row), compare_processes, &of_processes);
	if (snapshot->regions.count)
		qsort_r(snapshot->regions.items, snapshot->regions.count, sizeof(struct region_row),
			compare_regions, &of_regions);
	ARRAY_EACH(region, &snapshot->slowest)
		ARRAY_SORT(&region->calls, compare_slow_calls);
	ARRAY_SORT(&snapshot->slowest, compare_slow_regions);
}
