#include "results/slowest.h"

#include "base/clock.h"
#include "events/sources.h"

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

static uint64_t unix_time_of(uint64_t monotonic_ns)
{
	return clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - monotonic_ns);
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
		.began_unix_ns = unix_time_of(record->began_ns),
		.counts = event_counts(counting_for(slowest->inputs, region), record->slots),
	};
	if (!call->task.comm || !call->counts)
		return -ENOMEM;
	if (record->value.form != KEY_UNREAD)
		return split_key_of(&record->value, &call->key) ?: VISIT_DELETE;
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

int slowest_keep_waits(const struct result_inputs *inputs, const struct region *region,
		       const struct aggregate *process, const stack_waits *waits)
{
	size_t index = region_index_of(region->id);
	int status = 0;

	ARRAY_EACH(wait, waits) {
		struct stack_wait owned = *wait;

		while (inputs->waits->by_index.count <= index)
			if (!ARRAY_PUSH(&inputs->waits->by_index))
				return -ENOMEM;
		owned.pid = process->pid;
		memcpy(owned.comm, process->comm, sizeof(owned.comm));
		status = status
				 ?: stack_waits_keep(&inputs->waits->by_index.items[index], &owned,
						     inputs->request->slowest);
	}
	return status;
}

void region_waits_free(struct region_waits *waits)
{
	ARRAY_EACH(of_region, &waits->by_index)
		stack_waits_free(of_region);
	ARRAY_FREE(&waits->by_index);
}

/* The call that the middle of the wait lies in; NULL if the probes have not timed that one. */
static struct slow_call *find_call(const struct slow_region *slow, const struct stack_wait *wait)
{
	uint64_t middle_ns = unix_time_of(wait->began_ns) + wait->ns / 2;

	ARRAY_EACH(call, &slow->calls)
		if (call->task.tid == (pid_t)wait->tid &&
		    middle_ns - call->began_unix_ns < call->counts[0].value)
			return call;
	return nullptr;
}

static struct slow_call *add_call_of(const struct slowest *slowest, struct slow_region *slow,
				     const struct stack_wait *wait)
{
	const struct event_set *events = slowest->inputs->events;
	const struct slot_layout *layout = event_set_layout(events);
	unsigned known = SOURCE_BIT(SOURCE_WALL) | SOURCE_BIT(SOURCE_PROBE);
	const enum source times[] = {SOURCE_OFF_CPU, WAIT_SOURCES[wait->cause]};
	struct slow_call *call = ARRAY_PUSH(&slow->calls);
	uint64_t slots[SLOT_LIMIT] = {[SLOT_WALL] = wait->ns};

	if (!call)
		return nullptr;
	for (size_t i = 0; i < LENGTH(times); i++)
		if (layout->of_source[times[i]] != SLOT_NONE) {
			slots[layout->of_source[times[i]]] = wait->ns;
			known |= SOURCE_BIT(times[i]);
		}
	*call = (struct slow_call){
		.task = {.pid = (pid_t)wait->pid,
			 .tid = (pid_t)wait->tid,
			 .comm = strndup(wait->comm, sizeof(wait->comm))},
		.began_unix_ns = unix_time_of(wait->began_ns),
		.counts = event_counts((struct counting){events, .missing = {~known, ~0U}}, slots),
		.is_only_a_wait = true,
	};
	/* All else that the call used is unknown, its time on a CPU too. */
	for (size_t i = 0; call->counts && i < slowest->snapshot->events.count; i++) {
		call->counts[i].value = call->counts[i].value ?: COUNT_UNKNOWN;
		call->counts[i].at_least = call->counts[i].value != COUNT_UNKNOWN;
	}
	return call->task.comm && call->counts ? call : nullptr;
}

static int add_wait(struct slowest *slowest, const struct region *region,
		    const struct stack_wait *wait)
{
	struct slow_region *slow = find_slow_region(slowest, region);
	struct slow_call *call =
		slow ? find_call(slow, wait) ?: add_call_of(slowest, slow, wait) : nullptr;

	if (!call)
		return -ENOMEM;
	if (call->wait.ns)
		return 0;
	call->wait = (struct long_wait){unix_time_of(wait->began_ns), wait->ns,
					.cause = strdup(wait_cause_name(wait->cause))};
	return call->wait.cause
		       ? slowest->inputs->name_wait(slowest->inputs->context, wait, &call->wait)
		       : -ENOMEM;
}

static int compare_waits(const void *a, const void *b)
{
	return COMPARE(((const struct stack_wait *)b)->ns, ((const struct stack_wait *)a)->ns);
}

static int add_waits(struct slowest *slowest)
{
	const struct result_inputs *inputs = slowest->inputs;
	int status = 0;

	for (size_t index = 0; index < inputs->waits->by_index.count; index++) {
		stack_waits *waits = &inputs->waits->by_index.items[index];

		ARRAY_SORT(waits, compare_waits);
		ARRAY_EACH(wait, waits)
			status = status
					 ?: add_wait(slowest, &inputs->regions->all.items[index],
						     wait);
	}
	region_waits_free(inputs->waits);
	ARRAY_EACH(slow, &slowest->snapshot->slowest) {
		ARRAY_SORT(&slow->calls, compare_calls);
		while (slow->calls.count > slow->ranked)
			slow_call_free(&slow->calls.items[--slow->calls.count]);
	}
	return status;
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
	}
	return add_waits(slowest);
}

void slowest_free(struct slowest *slowest)
{
	lookup_free(&slowest->index);
	ARRAY_FREE(&slowest->bands);
}
