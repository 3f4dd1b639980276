#include "model/snapshot.h"

#include "model/sum.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const grouping_words[] = {
	[BY_PROCESS] = "process", [BY_THREAD] = "thread", [BY_REGION] = "region",
	[BY_CGROUP] = "cgroup",	  [BY_COMM] = "comm",	  nullptr,
};

struct count *snapshot_new_counts(const struct snapshot *snapshot)
{
	struct count *counts = calloc(snapshot->events.count ?: 1, sizeof(*counts));

	for (size_t i = 0; counts && i < snapshot->events.count; i++)
		counts[i].share = 1;
	return counts;
}

bool snapshot_find_event(const struct snapshot *snapshot, const char *name, size_t *index)
{
	ARRAY_EACH(event, &snapshot->events) {
		if (!strcmp(event->name, name)) {
			*index = event - snapshot->events.items;
			return true;
		}
	}
	return false;
}

int snapshot_add_loss(struct snapshot *snapshot, const char *reason, uint64_t count)
{
	char *copy;

	if (!count)
		return 0;
	ARRAY_EACH(loss, &snapshot->lost) {
		if (!strcmp(loss->reason, reason)) {
			sum_add(&loss->count, count);
			return 0;
		}
	}
	copy = strdup(reason);
	if (copy && !ARRAY_ADD(&snapshot->lost, (struct loss){copy, count}))
		return 0;
	free(copy);
	return -ENOMEM;
}

int snapshot_add_note(struct snapshot *snapshot, const char *format, ...)
{
	va_list arguments;
	char *note;
	int length;

	va_start(arguments, format);
	length = vasprintf(&note, format, arguments);
	va_end(arguments);
	if (length < 0)
		return -ENOMEM;
	if (!ARRAY_ADD(&snapshot->notes, note))
		return 0;
	free(note);
	return -ENOMEM;
}

int snapshot_set_signal(struct snapshot *snapshot, int signal)
{
	char name[32];

	if (sigabbrev_np(signal))
		snprintf(name, sizeof(name), "SIG%s", sigabbrev_np(signal));
	else
		snprintf(name, sizeof(name), "signal %d", signal);
	snapshot->killed_by = strdup(name);
	return snapshot->killed_by ? 0 : -ENOMEM;
}

int region_row_add_caller(struct region_row *row, const char *name, uint64_t calls)
{
	size_t low = 0, high = row->callers.count;
	struct region_caller *caller;
	char *copy;

	while (low < high) {
		size_t middle = (low + high) / 2;
		int order = optional_compare(row->callers.items[middle].name, name);

		if (!order) {
			sum_add(&row->callers.items[middle].calls, calls);
			return 0;
		}
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	copy = name ? strdup(name) : nullptr;
	if ((name && !copy) || !ARRAY_PUSH(&row->callers)) {
		free(copy);
		return -ENOMEM;
	}
	caller = &row->callers.items[low];
	memmove(caller + 1, caller, (row->callers.count - 1 - low) * sizeof(*caller));
	*caller = (struct region_caller){copy, calls};
	return 0;
}

static void task_info_free(struct task_info *task)
{
	free(task->comm);
	free(task->cgroup);
}

static void region_row_free(struct region_row *row)
{
	task_info_free(&row->task);
	free(row->name);
	free(row->file);
	free(row->build_id);
	free(row->prefix);
	free(row->key.text);
	free(row->total);
	free(row->self);
	free(row->estimated.total);
	free(row->estimated.self);
	histogram_free(&row->estimated.latency);
	free(row->unfinished);
	histogram_free(&row->latency);
	ARRAY_EACH(caller, &row->callers)
		free(caller->name);
	ARRAY_FREE(&row->callers);
}

void slow_call_free(struct slow_call *call)
{
	task_info_free(&call->task);
	free(call->key.text);
	free(call->counts);
	free(call->wait.cause);
	ARRAY_EACH(function, &call->wait.stack)
		free(*function);
	ARRAY_FREE(&call->wait.stack);
}

static void slow_region_free(struct slow_region *region)
{
	ARRAY_EACH(call, &region->calls)
		slow_call_free(call);
	ARRAY_FREE(&region->calls);
	free(region->name);
	free(region->file);
	free(region->tail);
	free(region->typical);
}

void snapshot_free(struct snapshot *snapshot)
{
	free(snapshot->host);
	free(snapshot->kernel);
	free(snapshot->target);
	ARRAY_EACH(word, &snapshot->command)
		free(*word);
	ARRAY_EACH(event, &snapshot->events) {
		free(event->name);
		free(event->resource);
		free(event->counted);
		free(event->reason);
	}
	ARRAY_EACH(row, &snapshot->processes) {
		task_info_free(&row->task);
		free(row->total);
		free(row->outside);
	}
	ARRAY_EACH(row, &snapshot->regions)
		region_row_free(row);
	ARRAY_EACH(region, &snapshot->slowest)
		slow_region_free(region);
	ARRAY_EACH(remark, &snapshot->remarks) {
		free(remark->name);
		free(remark->file);
		free(remark->reason);
	}
	ARRAY_EACH(note, &snapshot->notes)
		free(*note);
	ARRAY_EACH(loss, &snapshot->lost)
		free(loss->reason);
	free(snapshot->killed_by);
	free(snapshot->simulated);
	free(snapshot->command.items);
	free(snapshot->events.items);
	free(snapshot->processes.items);
	free(snapshot->regions.items);
	free(snapshot->slowest.items);
	free(snapshot->remarks.items);
	free(snapshot->notes.items);
	free(snapshot->lost.items);
	profile_free(&snapshot->profile);
	*snapshot = (struct snapshot){};
}
