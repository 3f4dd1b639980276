#include "results/deltas.h"

#include "base/cleanup.h"

#include <sys/param.h>

static const struct row NO_ROW;

static void subtract_remembered(const struct map_memory *memory, struct aggregate_delta *delta)
{
	size_t index;

	if (!lookup_find(&memory->aggregate_index, &delta->key, sizeof(delta->key), &index))
		return;
	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		delta->totals.total[slot] -= memory->aggregates.items[index].total[slot];
		delta->totals.inside[slot] -= memory->aggregates.items[index].inside[slot];
		delta->totals.with_stacks[slot] -=
			memory->aggregates.items[index].with_stacks[slot];
	}
}

int deltas_visit_aggregate(void *context, const void *key, const void *value)
{
	const struct aggregate *now = value;
	struct aggregate_delta delta = {*(const uint64_t *)key, *now};
	struct deltas *deltas = context;
	struct map_memory *next = &deltas->next_memory;
	bool has_ended = !now->live_threads;

	/* It is just being made if it has no PID, or no thread and no end. */
	if (!now->pid || (has_ended && !now->ended_ns) ||
	    (deltas->scope == DELTAS_OF_ENDED && !has_ended))
		return VISIT_KEEP;
	if ((pid_t)now->pid == deltas->own_pid)
		return has_ended ? VISIT_DELETE : VISIT_KEEP;
	subtract_remembered(deltas->memory, &delta);
	if (ARRAY_ADD(&deltas->aggregates, delta) ||
	    lookup_set(&deltas->aggregate_index, key, sizeof(delta.key),
		       deltas->aggregates.count - 1))
		return -ENOMEM;
	if (deltas->scope == DELTAS_LAST)
		return VISIT_KEEP;
	if (has_ended)
		return VISIT_DELETE;
	return ARRAY_ADD(&next->aggregates, *now)
		       ?: lookup_set(&next->aggregate_index, key, sizeof(delta.key),
				     next->aggregates.count - 1);
}

struct tally *deltas_find_tally(struct deltas *deltas, size_t aggregate,
				const struct region *region, uint32_t key)
{
	const size_t place[] = {aggregate, (uintptr_t)region, key};
	size_t index = deltas->tallies.count;

	if (!lookup_find(&deltas->tally_index, place, sizeof(place), &index) &&
	    (ARRAY_ADD(&deltas->tallies, (struct tally){aggregate, region, .key = key}) ||
	     lookup_set(&deltas->tally_index, place, sizeof(place), index)))
		return nullptr;
	return &deltas->tallies.items[index];
}

/* The extremes are those of the whole run, so an interval's are narrowed to its own buckets. */
static int add_latencies(struct histogram *latency, const struct row *now, const struct row *before,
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
	status = status ?: histogram_merge(latency, &added);
	histogram_free(&added);
	return status;
}

static void add_sums(struct call_sums *sums, enum outcome outcome, const struct row *now,
		     const struct row *before)
{
	bool is_outermost = outcome == OUTCOME_COMPLETED || outcome == OUTCOME_OPEN;

	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		uint64_t self = now->slots[slot].self - before->slots[slot].self;
		uint64_t total = self + now->slots[slot].children - before->slots[slot].children;

		sums->self[slot] += self;
		sums->total[slot] += is_outermost ? total : 0;
		sums->unfinished[slot] += outcome == OUTCOME_OPEN ? total : 0;
	}
}

static int add_to_tally(struct tally *tally, const struct row_key *key, const struct region *caller,
			const struct row *now, const struct row *before)
{
	uint64_t calls = now->calls - before->calls;
	int status = 0;

	if (key->outcome == OUTCOME_COMPLETED)
		status = add_latencies(key->is_sampled ? &tally->sampled.latency : &tally->latency,
				       now, before, &calls);
	add_sums(&tally->sums, key->outcome, now, before);
	tally->calls[key->outcome] += calls;
	if (status || key->outcome == OUTCOME_UNMATCHED_END)
		return status;
	if (key->is_sampled) {
		add_sums(&tally->sampled.sums, key->outcome, now, before);
		tally->sampled.calls += calls;
		tally->sampled.completed += key->outcome <= OUTCOME_COMPLETED_INNER ? calls : 0;
		tally->sampled.is_recursive |= calls && key->outcome == OUTCOME_COMPLETED_INNER;
	}
	return calls ? ARRAY_ADD(&tally->callers,
				 (struct caller_calls){caller, calls, key->is_sampled})
		     : 0;
}

bool deltas_find_aggregate(const struct deltas *deltas, uint64_t key, size_t *index)
{
	return lookup_find(&deltas->aggregate_index, &key, sizeof(key), index);
}

bool deltas_cover(const struct deltas *deltas, const struct row_key *key)
{
	return deltas_find_aggregate(deltas, key->aggregate, &(size_t){});
}

int deltas_add_row(struct deltas *deltas, const struct row_key *key, const struct row *row)
{
	const struct row *before = &NO_ROW;
	size_t aggregate, index;
	struct tally *tally;

	if (!deltas_find_aggregate(deltas, key->aggregate, &aggregate))
		return 0;
	if (lookup_find(&deltas->memory->row_index, key, sizeof(*key), &index))
		before = &deltas->memory->rows.items[index];
	tally = deltas_find_tally(deltas, aggregate, region_with_id(deltas->regions, key->region),
				  key->key);
	return tally ? add_to_tally(tally, key, region_with_id(deltas->regions, key->caller), row,
				    before)
		     : -ENOMEM;
}

int deltas_visit_row(void *context, const void *key, const void *value)
{
	struct deltas *deltas = context;
	struct map_memory *next = &deltas->next_memory;
	size_t aggregate;
	struct row *kept;

	if (!deltas_find_aggregate(deltas, ((const struct row_key *)key)->aggregate, &aggregate))
		return VISIT_KEEP;
	if (deltas_add_row(deltas, key, value))
		return -ENOMEM;
	if (deltas->scope == DELTAS_LAST)
		return VISIT_KEEP;
	if (!deltas->aggregates.items[aggregate].totals.live_threads)
		return VISIT_DELETE;
	kept = ARRAY_PUSH(&next->rows);
	if (!kept)
		return -ENOMEM;
	*kept = *(const struct row *)value;
	return lookup_set(&next->row_index, key, sizeof(struct row_key), next->rows.count - 1);
}

bool tally_has_row(const struct tally *tally)
{
	for (size_t outcome = 0; outcome < LENGTH(tally->calls); outcome++)
		if (tally->calls[outcome])
			return true;
	return tally->needs_row;
}

void deltas_finish(struct deltas *deltas)
{
	ARRAY_EACH(tally, &deltas->tallies) {
		for (size_t outcome = 0; !tally->region && outcome < LENGTH(tally->calls);
		     outcome++)
			deltas->evicted_calls += TAKE_OR(tally->calls[outcome], 0);
	}
	if (deltas->scope != DELTAS_OF_ENDED) {
		map_memory_free(deltas->memory);
		*deltas->memory = TAKE_OR(deltas->next_memory, (struct map_memory){});
	}
}

void deltas_free(struct deltas *deltas)
{
	ARRAY_EACH(tally, &deltas->tallies) {
		histogram_free(&tally->latency);
		histogram_free(&tally->sampled.latency);
		ARRAY_FREE(&tally->callers);
	}
	ARRAY_FREE(&deltas->tallies);
	ARRAY_FREE(&deltas->aggregates);
	lookup_free(&deltas->aggregate_index);
	lookup_free(&deltas->tally_index);
	map_memory_free(&deltas->next_memory);
}

void map_memory_free(struct map_memory *memory)
{
	ARRAY_FREE(&memory->aggregates);
	ARRAY_FREE(&memory->rows);
	lookup_free(&memory->aggregate_index);
	lookup_free(&memory->row_index);
}
