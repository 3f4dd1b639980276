#include "model/busiest.h"

#include "base/cleanup.h"

#include <string.h>

struct sorting {
	const struct snapshot *snapshot;
	const struct order *order;
};

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct busiest_line *a = left, *b = right;
	const struct sorting *sorting = context;

	return order_compare_processes(sorting->order, sorting->snapshot, a->row, b->row);
}

static enum line_kind kind_of_name(const struct snapshot *snapshot, size_t alone,
				   const struct task_info *task)
{
	if (!task->pid)
		return LINE_REST;
	for (size_t i = 0; i < alone; i++)
		if (!optional_compare(snapshot->processes.items[i].task.comm, task->comm))
			return LINE_MORE_NAMESAKES;
	return LINE_NAMESAKES;
}

/* A line for each name among the processes from `first` on. */
static int add_names(const struct snapshot *snapshot, size_t first, struct busiest *busiest)
{
	CLEANUP(lookup_free) struct lookup index = {};
	size_t known = busiest->lines.count;
	int status = merger_begin(&busiest->names, snapshot);

	for (size_t i = first; !status && i < snapshot->processes.count; i++) {
		const struct process_row *row = &snapshot->processes.items[i];
		size_t line = busiest->lines.count;

		status = merger_add_process(&busiest->names, row)
				 ?: lookup_intern(&index, "", 1, (const char *[]){row->task.comm},
						  1, &line);
		if (!status && line == busiest->lines.count)
			status = ARRAY_ADD(&busiest->lines, (struct busiest_line){.row = row});
		if (!status)
			busiest->lines.items[line].count++;
	}
	/* The merger has met the names in the same order. */
	for (size_t i = known; !status && i < busiest->lines.count; i++) {
		struct busiest_line *line = &busiest->lines.items[i];

		if (line->count > 1)
			*line = (struct busiest_line){
				&busiest->names.sum.processes.items[i - known], line->count,
				kind_of_name(snapshot, first, &line->row->task)};
	}
	return status;
}

static int fold_rest(const struct snapshot *snapshot, size_t most, struct busiest *busiest)
{
	struct busiest_line rest = {.kind = LINE_REST};
	int status = merger_begin(&busiest->rest, snapshot);
	size_t kept = 0;

	ARRAY_EACH(line, &busiest->lines) {
		if (kept < most && line->kind != LINE_REST) {
			busiest->lines.items[kept++] = *line;
			continue;
		}
		rest.count += line->count;
		status = status ?: merger_add_process(&busiest->rest, line->row);
	}
	busiest->lines.count = kept;
	rest.row = busiest->rest.sum.processes.items;
	return status ?: rest.count ? ARRAY_ADD(&busiest->lines, rest) : 0;
}

int busiest_find(const struct snapshot *snapshot, const struct order *order, size_t most,
		 struct busiest *busiest)
{
	int status = 0;

	*busiest = (struct busiest){.names.by = BY_COMM, .rest.by = BY_REGION};
	for (size_t i = 0; !status && i < most && i < snapshot->processes.count; i++)
		status =
			ARRAY_ADD(&busiest->lines,
				  (struct busiest_line){&snapshot->processes.items[i], .count = 1});
	status = status ?: add_names(snapshot, most, busiest);
	if (status || !busiest->lines.count)
		return status;
	qsort_r(busiest->lines.items, busiest->lines.count, sizeof(*busiest->lines.items),
		compare_lines, &(struct sorting){snapshot, order});
	return fold_rest(snapshot, most, busiest);
}

void busiest_free(struct busiest *busiest)
{
	ARRAY_FREE(&busiest->lines);
	merger_free(&busiest->names);
	merger_free(&busiest->rest);
}
