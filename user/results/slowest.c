#include "results/slowest.h"

#include "base/clock.h"

#include <string.h>
#include <sys/param.h>

/* NULL without memory. */
static struct slow_region *find_slow_region(struct slowest *slowest, const struct region *region)
{
	struct snapshot *snapshot = slowest->snapshot;
	struct slow_region *slow;
	size_t index;

	if (lookup_find(&slowest->index, &region->id, sizeof(region->id), &index))
		return &snapshot->slowest.items[index];
	slow = ARRAY_PUSH(&snapshot->slowest);
	if (!slow || lookup_set(&slowest->index, &region->id, sizeof(region->id),
				snapshot->slowest.count - 1))
		return nullptr;
	slow->name = strdup(region->name);
	slow->file = strdup(region->path);
	slow->ranked = slowest->inputs->request->slowest;
	return slow->name && slow->file ? slow : nullptr;
}

int slowest_visit_call(void *context, const void *slow_key, const void *value)
{
	const struct slow_record *record = value;
	const struct slow_key *key = slow_key;
	struct slowest *slowest = context;
	const struct region *region = region_with_id(slowest->inputs->regions, key->region);
	struct slow_region *slow;
	struct slow_call *call;

	if (!region || !record->pid) /* calibration's, or one that is being written */
		return region ? VISIT_KEEP : VISIT_DELETE;
	slow = find_slow_region(slowest, region);
	call = slow ? ARRAY_PUSH(&slow->calls) : nullptr;
	if (!call)
		return -ENOMEM;
	*call = (struct slow_call){
		.task = {.pid = (pid_t)record->pid,
			 .tid = (pid_t)record->tid,
			 .comm = strndup(record->comm, sizeof(record->comm))},
		.began_unix_ns =
			clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - record->began_ns),
		.counts = event_counts(counting_for(slowest->inputs, region), record->slots),
	};
	if (!call->task.comm || !call->counts)
		return -ENOMEM;
	return split_keys_name(slowest->inputs->keys, record->key, &call->key) ?: VISIT_DELETE;
}

int slowest_visit_band(void *context, const void *band_key, const void *value)
{
	const struct band_key *key = band_key;
	struct slowest *slowest = context;

	if (region_with_id(slowest->inputs->regions, key->region) &&
	    ARRAY_ADD(&slowest->bands, (struct keyed_band){*key, *(const struct band *)value}))
		return -ENOMEM;
	return VISIT_DELETE;
}

static int compare_bands(const void *left, const void *right)
{
	const struct keyed_band *a = left, *b = right;

	return COMPARE(a->key.region, b->key.region) ?: COMPARE(a->key.bucket, b->key.bucket);
}

/* Sums the calls ranked from `from` up to `to`, fastest first. A bucket's calls count as alike. */
static struct count *sum_ranks(const struct slowest *slowest, const struct keyed_band *band,
			       uint64_t from, uint64_t to)
{
	const struct region *region = region_with_id(slowest->inputs->regions, band->key.region);
	uint64_t slots[SLOT_LIMIT] = {};

	for (uint64_t below = 0; below < to; below += band++->band.calls) {
		uint64_t first = MAX(from, below), end = MIN(to, below + band->band.calls);

		for (int slot = 0; first < end && slot < SLOT_LIMIT; slot++)
			slots[slot] += (unsigned __int128)band->band.slots[slot] * (end - first) /
				       band->band.calls;
	}
	return event_counts(counting_for(slowest->inputs, region), slots);
}

static int compare_calls(const void *a, const void *b)
{
	return COMPARE(((const struct slow_call *)b)->counts[0].value,
		       ((const struct slow_call *)a)->counts[0].value);
}

/* The typical call is the mean of the middle fifth. */
int slowest_finish(struct slowest *slowest)
{
	ARRAY_SORT(&slowest->bands, compare_bands);
	for (size_t first = 0, end = 0; first < slowest->bands.count; first = end) {
		const struct keyed_band *bands = &slowest->bands.items[first];
		struct slow_region *slow = find_slow_region(
			slowest, region_with_id(slowest->inputs->regions, bands->key.region));
		uint64_t calls = 0, fastest;

		for (; end < slowest->bands.count &&
		       slowest->bands.items[end].key.region == bands->key.region;
		     end++)
			calls += slowest->bands.items[end].band.calls;
		if (!slow)
			return -ENOMEM;
		fastest = calls * 2 / 5;
		slow->tail_calls = howmany(calls, 100);
		slow->typical_calls = calls - 2 * fastest;
		slow->tail = sum_ranks(slowest, bands, calls - slow->tail_calls, calls);
		slow->typical = sum_ranks(slowest, bands, fastest, calls - fastest);
		if (!slow->tail || !slow->typical)
			return -ENOMEM;
		ARRAY_SORT(&slow->calls, compare_calls);
	}
	return 0;
}

void slowest_free(struct slowest *slowest)
{
	lookup_free(&slowest->index);
	ARRAY_FREE(&slowest->bands);
}
