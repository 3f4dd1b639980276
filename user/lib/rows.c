#include "lib/rows.h"

#include "base/cleanup.h"
#include "base/lookup.h"
#include "model/figures.h"
#include "results/figures.h"

#include <string.h>
#include <sys/param.h>

/* What a region's open calls have used so far. */
struct open_sums {
	uint64_t calls, total[SLOT_LIMIT], self[SLOT_LIMIT];
};

struct open_table {
	ARRAY(struct open_sums) all;
	struct lookup index;
};

static void free_table(struct open_table *table)
{
	ARRAY_FREE(&table->all);
	lookup_free(&table->index);
}

/* NULL if the region has none. */
static struct open_sums *find_open(const struct open_table *table, const struct region_sums *region)
{
	size_t index;

	return table->all.items && lookup_find(&table->index, &region, sizeof(region), &index)
		       ? &table->all.items[index]
		       : nullptr;
}

static int sum_open_calls(const struct recorder *recorder, struct open_table *table)
{
	size_t depth = __atomic_load_n(&recorder->depth, __ATOMIC_ACQUIRE);

	while (depth--) {
		const struct call *call = recorder_call(recorder, depth);
		const struct region_sums *region = call->region;
		struct open_sums *sums = find_open(table, region) ?: ARRAY_PUSH(&table->all);

		if (!sums ||
		    lookup_set(&table->index, &region, sizeof(region), sums - table->all.items))
			return -ENOMEM;
		sums->calls++;
		for (unsigned slot = 0; slot < recorder->slot_count; slot++) {
			int64_t total = (int64_t)(recorder->last[slot] - call->slots[slot].start);

			sums->total[slot] += call->is_outermost ? MAX(total, 0) : 0;
			sums->self[slot] += call->slots[slot].self;
		}
	}
	return 0;
}

int rows_name_task(struct task_info *task)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/self/comm", "re");
	char comm[32];

	if (!file || !fgets(comm, sizeof(comm), file))
		snprintf(comm, sizeof(comm), "%s", program_invocation_short_name);
	*task = (struct task_info){.pid = getpid(), .comm = strndup(comm, strcspn(comm, "\n"))};
	return task->comm ? 0 : -ENOMEM;
}

static int add_calls(const struct region_sums *region, struct region_row *row)
{
	int status = 0;

	for (unsigned bucket = 0; !status && bucket < BUCKET_COUNT; bucket++)
		status = histogram_add(&row->latency, bucket, region->buckets[bucket]);
	row->latency.min_ns = MIN(region->min_ns, region->max_ns);
	row->latency.max_ns = region->max_ns;
	row->completed = histogram_calls(&row->latency);
	row->abandoned = region->abandoned;
	row->calls = row->completed + region->inner + row->abandoned + row->open;
	for (const struct caller_sum *caller = __atomic_load_n(&region->callers, __ATOMIC_ACQUIRE);
	     !status && caller; caller = caller->next)
		status = region_row_add_caller(row, caller->region ? caller->region->name : nullptr,
					       caller->calls);
	return status;
}

static int add_figures(const struct event_set *events, struct totals_mask missing,
		       const struct region_sums *region, const struct open_sums *open,
		       struct region_row *row)
{
	struct call_sums sums;

	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		sums.unfinished[slot] = open->total[slot];
		sums.self[slot] = region->self[slot] + open->self[slot];
		/* Inner calls keep theirs when the outermost one is abandoned. */
		sums.total[slot] = MAX(region->total[slot] + open->total[slot], sums.self[slot]);
	}
	return figures_fill(row, &sums, (struct counting){events, .missing = missing});
}

static int add_row(struct snapshot *snapshot, const struct event_set *events,
		   struct totals_mask missing, const struct region_sums *region,
		   const struct open_sums *open)
{
	struct region_row *row = ARRAY_PUSH(&snapshot->regions);
	int status;

	if (!row)
		return -ENOMEM;
	row->is_marker = true;
	row->open = open->calls;
	row->name = strdup(region->name);
	row->file = realpath(region->file[0] ? region->file : "/proc/thread-self/exe", nullptr)
			    ?: strdup(region->file[0] ? region->file : program_invocation_name);
	status = !row->name || !row->file ? -ENOMEM : rows_name_task(&row->task);
	status = status ?: add_calls(region, row) ?: add_figures(events, missing, region, open, row);
	if (!status)
		figures_cap_self(row, snapshot->events.count);
	return status;
}

int rows_add(struct snapshot *snapshot, const struct event_set *events,
	     const struct recorder *recorder, enum open_calls open_calls)
{
	static const struct open_sums NONE;
	CLEANUP(free_table) struct open_table table = {};
	int status = open_calls == OPEN_CALLS_LEFT_OUT ? 0 : sum_open_calls(recorder, &table);
	uint64_t open = 0;

	for (const struct region_sums *region =
		     __atomic_load_n(&recorder->regions.all, __ATOMIC_ACQUIRE);
	     !status && region; region = region->next) {
		const struct open_sums *sums = find_open(&table, region) ?: &NONE;

		open += sums->calls;
		if (region->completed || region->inner || region->abandoned || sums->calls)
			status = add_row(snapshot, events, recorder->meter.missing, region, sums);
		/* All that it used may lie after the thread's last marker. */
		if (!status && sums->calls && !region->completed && open_calls == OPEN_CALLS_STALE)
			status = region_set_bounds(
				snapshot, &snapshot->regions.items[snapshot->regions.count - 1]);
	}
	return status ?: snapshot_add_loss(snapshot,
				 "calls past the limits on regions, names and nesting", recorder->dropped + recorder->queued - recorder->taken) ?:
	       snapshot_add_loss(snapshot,
				 "open calls in other threads, counted only up to their last marker",
				 open_calls == OPEN_CALLS_STALE ? open : 0);
}
