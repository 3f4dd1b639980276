/* Moves what --slowest has kept from the maps into the next snapshot. */
#include "engine/collector.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/tables.h"

#include <string.h>
#include <sys/param.h>

struct placed_band {
	struct band_key key;
	struct band band;
};

struct scan {
	struct collector *collector;
	size_t *places; /* for each region: its index in the snapshot's `slowest`, plus 1 */
	ARRAY(struct placed_band) bands;
};

static const struct region *region_at(const struct scan *scan, uint32_t index)
{
	const struct binaries *binaries = scan->collector->placement->binaries;

	return index < binaries->regions.count ? &binaries->regions.items[index] : nullptr;
}

static struct slow_region *find_slow_region(struct scan *scan, uint32_t index)
{
	struct snapshot *snapshot = &scan->collector->snapshot;
	struct slow_region *slow;

	if (scan->places[index])
		return &snapshot->slowest.items[scan->places[index] - 1];
	slow = ARRAY_PUSH(&snapshot->slowest);
	if (!slow)
		return nullptr;
	scan->places[index] = snapshot->slowest.count;
	slow->name = strdup(region_at(scan, index)->name);
	slow->file = strdup(region_at(scan, index)->file->path);
	slow->ranked = scan->collector->request->slowest;
	return slow->name && slow->file ? slow : nullptr;
}

static int take_call(void *context, const void *slow_key, const void *value)
{
	const struct slow_record *record = value;
	const struct slow_key *key = slow_key;
	struct scan *scan = context;
	const struct region *region = region_at(scan, key->region);
	struct slow_region *slow;
	struct slow_call *call;

	if (!region || !record->pid) /* calibration's, or one that is being written */
		return region ? VISIT_KEEP : VISIT_DELETE;
	slow = find_slow_region(scan, key->region);
	call = slow ? ARRAY_PUSH(&slow->calls) : nullptr;
	if (!call)
		return -ENOMEM;
	*call = (struct slow_call){
		.task = {.pid = (pid_t)record->pid,
			 .tid = (pid_t)record->tid,
			 .comm = strndup(record->comm, sizeof(record->comm))},
		.began_unix_ns =
			clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - record->began_ns),
		.counts = collector_counts(scan->collector, region, record->slots),
	};
	if (!call->task.comm || !call->counts)
		return -ENOMEM;
	return collector_name_key(scan->collector, record->key, &call->key) ?: VISIT_DELETE;
}

static int take_band(void *context, const void *band_key, const void *value)
{
	const struct band_key *key = band_key;
	struct scan *scan = context;

	if (region_at(scan, key->region) &&
	    ARRAY_ADD(&scan->bands, (struct placed_band){*key, *(const struct band *)value}))
		return -ENOMEM;
	return VISIT_DELETE;
}

static int compare_bands(const void *left, const void *right)
{
	const struct placed_band *a = left, *b = right;

	return COMPARE(a->key.region, b->key.region) ?: COMPARE(a->key.bucket, b->key.bucket);
}

/* Sums the calls ranked from `from` up to `to`, fastest first. A bucket's calls count as alike. */
static struct count *sum_ranks(const struct scan *scan, const struct placed_band *band,
			       uint64_t from, uint64_t to)
{
	const struct region *region = region_at(scan, band->key.region);
	uint64_t slots[SLOT_LIMIT] = {};

	for (uint64_t below = 0; below < to; below += band++->band.calls) {
		uint64_t first = MAX(from, below), end = MIN(to, below + band->band.calls);

		for (int slot = 0; first < end && slot < SLOT_LIMIT; slot++)
			slots[slot] += (unsigned __int128)band->band.slots[slot] * (end - first) /
				       band->band.calls;
	}
	return collector_counts(scan->collector, region, slots);
}

static int compare_calls(const void *a, const void *b)
{
	return COMPARE(((const struct slow_call *)b)->counts[0].value,
		       ((const struct slow_call *)a)->counts[0].value);
}

/* The typical call is the mean of the middle fifth. */
static int add_means(struct scan *scan)
{
	ARRAY_SORT(&scan->bands, compare_bands);
	for (size_t first = 0, end = 0; first < scan->bands.count; first = end) {
		const struct placed_band *bands = &scan->bands.items[first];
		struct slow_region *slow = find_slow_region(scan, bands->key.region);
		uint64_t calls = 0, fastest;

		for (; end < scan->bands.count &&
		       scan->bands.items[end].key.region == bands->key.region;
		     end++)
			calls += scan->bands.items[end].band.calls;
		if (!slow)
			return -ENOMEM;
		fastest = calls * 2 / 5;
		slow->tail_calls = howmany(calls, 100);
		slow->typical_calls = calls - 2 * fastest;
		slow->tail = sum_ranks(scan, bands, calls - slow->tail_calls, calls);
		slow->typical = sum_ranks(scan, bands, fastest, calls - fastest);
		if (!slow->tail || !slow->typical)
			return -ENOMEM;
		ARRAY_SORT(&slow->calls, compare_calls);
	}
	return 0;
}

int collector_add_slowest(struct collector *collector)
{
	size_t regions = collector->placement->binaries->regions.count;
	AUTO_FREE size_t *places = calloc(regions + 1, sizeof(*places));
	struct scan scan = {.collector = collector, .places = places};
	int status;

	if (!collector->request->slowest)
		return 0;
	status = places ? table_scan(collector->kernel, TABLE_SLOW_WALLS, nullptr, nullptr)
			: -ENOMEM;
	for (size_t i = 0; i < regions; i++)
		kernel_gates(collector->kernel)[i].slow_floor_ns = 0;
	status = status ?: table_scan(collector->kernel, TABLE_SLOW_CALLS, take_call, &scan) ?:
		table_scan(collector->kernel, TABLE_BANDS, take_band, &scan) ?: add_means(&scan);
	ARRAY_FREE(&scan.bands);
	return status;
}
