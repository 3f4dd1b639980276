#include "results/deltas.h"

#include "kernel/tables.h"

#include <sys/param.h>
#include <unistd.h>

struct scan {
	enum harvest_kind kind;
	const struct harvest_memory *before;
	struct harvest_memory after;
	struct harvest *harvest;
	struct lookup aggregate_index, tally_index;
};

static const struct row NO_ROW;

static int take_aggregate(void *context, const void *key, const void *value)
{
	const struct aggregate *now = value;
	struct scan *scan = context;
	bool has_ended = !now->live_threads;
	struct harvested_aggregate *aggregate;
	size_t index;

	/* It is just being made if it has no PID, or no thread and no end. */
	if (!now->pid || (has_ended && !now->ended_ns) ||
	    (scan->kind == HARVEST_ENDED && !has_ended))
		return VISIT_KEEP;
	if ((pid_t)now->pid == getpid()) /* calibration */
		return has_ended ? VISIT_DELETE : VISIT_KEEP;
	aggregate = ARRAY_PUSH(&scan->harvest->aggregates);
	if (!aggregate || lookup_set(&scan->aggregate_index, key, sizeof(aggregate->key),
				 scan->harvest->aggregates.count - 1))
		return -ENOMEM;
	*aggregate = (struct harvested_aggregate){*(const uint64_t *)key, *now};
	if (lookup_find(&scan->before->aggregate_index, key, sizeof(aggregate->key), &index))
		for (int slot = 0; slot < SLOT_LIMIT; slot++) {
			aggregate->totals.total[slot] -= scan->before->aggregates.items[index].total[slot];
			aggregate->totals.inside[slot] -=
				scan->before->aggregates.items[index].inside[slot];
		}
	if (has_ended && scan->kind != HARVEST_LAST)
		return VISIT_DELETE;
	if (scan->kind == HARVEST_LAST)
		return VISIT_KEEP;
	return ARRAY_ADD(&scan->after.aggregates, *now)
		       ?: lookup_set(&scan->after.aggregate_index, key, sizeof(aggregate->key),
				     scan->after.aggregates.count - 1);
}

static struct tally *find_tally(struct scan *scan, const struct row_key *row, size_t aggregate)
{
	struct row_key key = {.aggregate = row->aggregate,
			      .region = row->region,
			      .key = row->key,
			      .is_sampled = row->is_sampled};
	struct tally *tally;
	size_t index;

	if (lookup_find(&scan->tally_index, &key, sizeof(key), &index))
		return &scan->harvest->tallies.items[index];
	tally = ARRAY_PUSH(&scan->harvest->tallies);
	if (!tally ||
	    lookup_set(&scan->tally_index, &key, sizeof(key), scan->harvest->tallies.count - 1))
		return nullptr;
	tally->aggregate = aggregate;
	tally->region = row->region;
	tally->key = row->key;
	tally->is_sampled = row->is_sampled;
	return tally;
}

/* The extremes are those of the whole run, so an interval's are narrowed to its own buckets. */
static int add_latencies(struct tally *tally, const struct row *now, const struct row *before,
			 uint64_t *calls)
{
	struct histogram added = {};
	int status = 0;

	for (unsigned bucket = 0; !status && bucket < BUCKET_COUNT; bucket++) {
		uint64_t count = now->buckets[bucket] - before->buckets[bucket];

		if (!count)
			continue;
		if (!added.buckets.count)
			added.min_ns = MIN(MAX(~now->inverse_min_ns, bucket_floor(bucket)),
					   bucket_floor(bucket + 1) - 1);
		added.max_ns =
			MAX(MIN(now->max_ns, bucket_floor(bucket + 1) - 1), bucket_floor(bucket));
		*calls += count;
		status = histogram_add(&added, bucket, count);
	}
	status = status ?: histogram_merge(&tally->latency, &added);
	histogram_free(&added);
	return status;
}

static int add_row(struct tally *tally, const struct row_key *key, const struct row *now,
		   const struct row *before)
{
	bool is_outermost = key->outcome == OUTCOME_COMPLETED || key->outcome == OUTCOME_OPEN;
	uint64_t calls = now->calls - before->calls;
	int status =
		key->outcome == OUTCOME_COMPLETED ? add_latencies(tally, now, before, &calls) : 0;

	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		uint64_t self = now->slots[slot].self - before->slots[slot].self;
		uint64_t total = self + now->slots[slot].children - before->slots[slot].children;

		tally->self[slot] += self;
		tally->total[slot] += is_outermost ? total : 0;
		tally->unfinished[slot] += key->outcome == OUTCOME_OPEN ? total : 0;
	}
	tally->partly_sampled_ns += is_outermost ? now->partly_sampled_ns - before->partly_sampled_ns : 0;
	tally->calls[key->outcome] += calls;
	if (status || !calls || key->outcome == OUTCOME_UNMATCHED_END)
		return status;
	return ARRAY_ADD(&tally->callers, (struct caller_calls){key->caller, calls});
}

static int take_row(void *context, const void *row_key, const void *value)
{
	const struct row *now = value, *before = &NO_ROW;
	const struct row_key *key = row_key;
	struct scan *scan = context;
	size_t aggregate, index;
	struct tally *tally;
	struct row *kept;

	if (!lookup_find(&scan->aggregate_index, &key->aggregate, sizeof(key->aggregate), &aggregate))
		return VISIT_KEEP;
	if (lookup_find(&scan->before->row_index, key, sizeof(*key), &index))
		before = &scan->before->rows.items[index];
	tally = find_tally(scan, key, aggregate);
	if (!tally || add_row(tally, key, now, before))
		return -ENOMEM;
	if (scan->kind == HARVEST_LAST)
		return VISIT_KEEP;
	if (!scan->harvest->aggregates.items[aggregate].totals.live_threads)
		return VISIT_DELETE;
	kept = ARRAY_PUSH(&scan->after.rows);
	if (!kept)
		return -ENOMEM;
	*kept = *now;
	return lookup_set(&scan->after.row_index, key, sizeof(*key), scan->after.rows.count - 1);
}

bool tally_has_calls(const struct tally *tally)
{
	for (size_t outcome = 0; outcome < LENGTH(tally->calls); outcome++)
		if (tally->calls[outcome])
			return true;
	return false;
}

static void find_twins(struct scan *scan)
{
	struct harvest *harvest = scan->harvest;
	size_t index;

	ARRAY_EACH(tally, &harvest->tallies) {
		struct row_key key = {.aggregate = harvest->aggregates.items[tally->aggregate].key,
				      .region = tally->region,
				      .key = tally->key};

		if (tally->is_sampled && tally_has_calls(tally) &&
		    lookup_find(&scan->tally_index, &key, sizeof(key), &index))
			harvest->tallies.items[index].has_sampled_twin = true;
	}
}

int harvest_take(struct kernel *kernel, struct harvest_memory *memory, enum harvest_kind kind,
		 struct harvest *harvest)
{
	struct scan scan = {.kind = kind, .before = memory, .harvest = harvest};
	int status = table_scan(kernel, TABLE_AGGREGATES, take_aggregate, &scan);

	if (!status && kind != HARVEST_BASELINE)
		status = table_scan(kernel, TABLE_ROWS, take_row, &scan);
	find_twins(&scan);
	lookup_free(&scan.aggregate_index);
	lookup_free(&scan.tally_index);
	if (kind != HARVEST_ENDED) {
		harvest_memory_free(memory);
		*memory = scan.after;
	}
	return status;
}

void harvest_free(struct harvest *harvest)
{
	ARRAY_EACH(tally, &harvest->tallies) {
		histogram_free(&tally->latency);
		ARRAY_FREE(&tally->callers);
	}
	ARRAY_FREE(&harvest->tallies);
	ARRAY_FREE(&harvest->aggregates);
}

void harvest_memory_free(struct harvest_memory *memory)
{
	ARRAY_FREE(&memory->aggregates);
	ARRAY_FREE(&memory->rows);
	lookup_free(&memory->aggregate_index);
	lookup_free(&memory->row_index);
}
