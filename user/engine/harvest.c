#include "engine/harvest.h"

#include "kernel/tables.h"

#include <sys/param.h>
#include <unistd.h>

struct scan {
	enum harvest_kind kind;
	const struct harvest_memory *before;
	struct harvest_memory after;
	struct harvest *harvest;
	struct lookup owner_index, tally_index;
};

static const struct row NO_ROW;

static int take_owner(void *context, const void *key, const void *value)
{
	const struct owner_totals *now = value;
	struct scan *scan = context;
	bool has_ended = !now->live_threads;
	struct harvested_owner *owner;
	size_t index;

	/* It is just being made if it has no PID, or no thread and no end. */
	if (!now->pid || (has_ended && !now->ended_ns) ||
	    (scan->kind == HARVEST_ENDED && !has_ended))
		return VISIT_KEEP;
	if ((pid_t)now->pid == getpid()) /* calibration */
		return has_ended ? VISIT_DELETE : VISIT_KEEP;
	owner = ARRAY_PUSH(&scan->harvest->owners);
	if (!owner || lookup_set(&scan->owner_index, key, sizeof(owner->key),
				 scan->harvest->owners.count - 1))
		return -ENOMEM;
	*owner = (struct harvested_owner){*(const uint64_t *)key, *now};
	if (lookup_find(&scan->before->owner_index, key, sizeof(owner->key), &index))
		for (int slot = 0; slot < SLOT_LIMIT; slot++) {
			owner->totals.total[slot] -= scan->before->owners.items[index].total[slot];
			owner->totals.inside[slot] -=
				scan->before->owners.items[index].inside[slot];
		}
	if (has_ended && scan->kind != HARVEST_LAST)
		return VISIT_DELETE;
	if (scan->kind == HARVEST_LAST)
		return VISIT_KEEP;
	return ARRAY_ADD(&scan->after.owners, *now)
		       ?: lookup_set(&scan->after.owner_index, key, sizeof(owner->key),
				     scan->after.owners.count - 1);
}

static struct tally *find_tally(struct scan *scan, const struct row_key *row, size_t owner)
{
	struct row_key key = {.owner = row->owner,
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
	tally->owner = owner;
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
	tally->shaded_ns += is_outermost ? now->shaded_ns - before->shaded_ns : 0;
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
	size_t owner, index;
	struct tally *tally;
	struct row *kept;

	if (!lookup_find(&scan->owner_index, &key->owner, sizeof(key->owner), &owner))
		return VISIT_KEEP;
	if (lookup_find(&scan->before->row_index, key, sizeof(*key), &index))
		before = &scan->before->rows.items[index];
	tally = find_tally(scan, key, owner);
	if (!tally || add_row(tally, key, now, before))
		return -ENOMEM;
	if (scan->kind == HARVEST_LAST)
		return VISIT_KEEP;
	if (!scan->harvest->owners.items[owner].totals.live_threads)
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
		struct row_key key = {.owner = harvest->owners.items[tally->owner].key,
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
	int status = table_scan(kernel, TABLE_OWNERS, take_owner, &scan);

	if (!status && kind != HARVEST_BASELINE)
		status = table_scan(kernel, TABLE_ROWS, take_row, &scan);
	find_twins(&scan);
	lookup_free(&scan.owner_index);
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
	ARRAY_FREE(&harvest->owners);
}

void harvest_memory_free(struct harvest_memory *memory)
{
	ARRAY_FREE(&memory->owners);
	ARRAY_FREE(&memory->rows);
	lookup_free(&memory->owner_index);
	lookup_free(&memory->row_index);
}
