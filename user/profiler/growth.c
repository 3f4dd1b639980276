#include "profiler/growth.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "model/figures.h"
#include "symbols/language_engines.h"
#include "target/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

struct block {
	struct owner_block_key key;
	struct owner_block owners;
	bool is_mapped;
};

struct blocks {
	pid_t pid;		 /* of the one process that is wanted, or 0 */
	ARRAY(struct block) all; /* by process, backing and number */
};

/* The blocks of one process. */
struct process_blocks {
	struct block *first, *end;
};

static int compare_blocks(const void *left, const void *right)
{
	const struct owner_block_key *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->backing, b->backing) ?: COMPARE(a->block, b->block);
}

static int copy_block(void *context, const void *key, const void *value)
{
	struct blocks *blocks = context;
	struct block block = {*(const struct owner_block_key *)key,
			      .owners = *(const struct owner_block *)value};

	return blocks->pid && block.key.pid != blocks->pid ? VISIT_KEEP
							   : ARRAY_ADD(&blocks->all, block);
}

static void free_blocks(struct blocks *blocks)
{
	ARRAY_FREE(&blocks->all);
}

static struct block *first_block_from(struct process_blocks blocks,
				      const struct owner_block_key *key)
{
	while (blocks.first < blocks.end) {
		struct block *middle = blocks.first + (blocks.end - blocks.first) / 2;

		if (compare_blocks(middle, key) < 0)
			blocks.first = middle + 1;
		else
			blocks.end = middle;
	}
	return blocks.first;
}

/* Marks the area's blocks. With a pagemap, also adds their resident pages. */
static int visit_area(struct growth *growth, struct process_blocks blocks,
		      const struct mapped_area *area, int pagemap)
{
	uint64_t start = area->start / getpagesize(), count = area->end / getpagesize() - start;
	struct owner_block_key key = {area->backing, area->first_page / OWNER_BLOCK_PAGES,
				      blocks.first->key.pid};
	ARRAY(struct owned_page) pages = {};
	int status = 0;

	for (struct block *block = first_block_from(blocks, &key);
	     block < blocks.end && block->key.backing == area->backing &&
	     (uint64_t)block->key.block * OWNER_BLOCK_PAGES < area->first_page + count;
	     block++) {
		block->is_mapped = true;
		for (uint64_t i = 0; !status && pagemap >= 0 && i < OWNER_BLOCK_PAGES; i++) {
			uint64_t at = (uint64_t)block->key.block * OWNER_BLOCK_PAGES + i -
				      area->first_page;

			if (at < count && block->owners.pages[i].weight)
				status = ARRAY_ADD(&pages, {start + at, block->owners.pages[i]});
		}
	}
	status = status
			 ?: residency_add(
				    &growth->residency, pages.items, pages.count, start,
				    start + count,
				    (struct pagemap){
					    pagemap,
					    stack_sampler_control(growth->stack_sampler)->slice});
	ARRAY_FREE(&pages);
	return status;
}

/* A process whose first thread has exited shows its memory only through the others. */
static int read_areas(struct growth *growth, pid_t *tid, struct mapped_areas *areas)
{
	CLEANUP(mappings_free) struct mappings mappings = {};
	int status = stack_sampler_areas(growth->stack_sampler, *tid, areas);

	if (status || areas->all.count || mappings_read(*tid, &mappings))
		return status;
	*tid = mappings.task;
	return stack_sampler_areas(growth->stack_sampler, *tid, areas);
}

/* Deletes the blocks that are of no further use: all of them, once they have been measured. */
static int visit_process(struct growth *growth, struct process_blocks blocks, pid_t tid,
			 bool measures)
{
	CLEANUP(areas_free) struct mapped_areas areas = {};
	int status = read_areas(growth, &tid, &areas);
	AUTO_CLOSE int pagemap = measures ? proc_open(tid, "pagemap", O_RDONLY) : -1;

	ARRAY_EACH(area, &areas.all)
		status = status ?: visit_area(growth, blocks, area, pagemap);
	if (status == -ENOMEM)
		return status;
	growth->unmeasured += status || !areas.all.count || (measures && pagemap < 0);
	for (const struct block *block = blocks.first; block < blocks.end; block++) {
		if (!measures && block->is_mapped)
			continue;
		stack_sampler_forget_owners(growth->stack_sampler, &block->key);
		growth->blocks_deleted++;
	}
	return 0;
}

static int visit_processes(struct growth *growth, pid_t pid, pid_t tid, bool measures)
{
	CLEANUP(free_blocks) struct blocks blocks = {.pid = pid};
	int status = stack_sampler_scan(growth->stack_sampler, STACK_OWNERS, copy_block, &blocks);
	struct block *all = blocks.all.items;

	ARRAY_SORT(&blocks.all, compare_blocks);
	for (size_t first = 0, end = 0; !status && first < blocks.all.count; first = end) {
		while (end < blocks.all.count && all[end].key.pid == all[first].key.pid)
			end++;
		status = visit_process(growth, (struct process_blocks){all + first, all + end},
				       tid ?: (pid_t)all[first].key.pid, measures);
	}
	return status;
}

static void forget_old_exits(struct growth *growth)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC) / NS_PER_S;
	uint64_t passed = now - TAKE_OR(growth->second, now);

	for (uint64_t i = 0; i < passed && i < 2; i++) {
		residency_free(&growth->earlier);
		growth->earlier = TAKE_OR(growth->residency, (struct residency){});
	}
}

int growth_measure_exit(struct growth *growth, pid_t pid, pid_t tid)
{
	forget_old_exits(growth);
	/* Each of its threads stops, and they seldom let another process in between. */
	return TAKE_OR(growth->last_measured, pid) == pid ? 0
							  : visit_processes(growth, pid, tid, true);
}

static uint64_t block_count(const struct growth *growth)
{
	uint64_t made = stack_sampler_control(growth->stack_sampler)->owner_blocks_made;

	return made - MIN(made, growth->blocks_deleted);
}

int growth_measure_all(struct growth *growth)
{
	/* With no process left, the last exit ended the run, however long it took. */
	if (block_count(growth))
		forget_old_exits(growth);
	return residency_merge(&growth->residency, &growth->earlier)
		       ?: visit_processes(growth, 0, 0, true);
}

int growth_make_room(struct growth *growth)
{
	int status;

	if (block_count(growth) < growth->blocks_kept + OWNER_BLOCK_LIMIT / 8)
		return 0;
	status = visit_processes(growth, 0, 0, false);
	growth->blocks_kept = block_count(growth);
	return status;
}

static bool has_collected_heap(const struct profile *profile)
{
	ARRAY_EACH(location, &profile->locations)
		if (ENGINES[engine_of(location->file, location->function)].has_collected_heap)
			return true;
	return false;
}

static double faults_of(const struct snapshot *snapshot)
{
	double faults = 0;

	ARRAY_EACH(row, &snapshot->processes)
		faults += count_named(snapshot, row->total, "minor-faults") +
			  count_named(snapshot, row->total, "major-faults");
	return faults;
}

static double grown_pages_of(const struct snapshot *snapshot)
{
	double bytes = 0;

	ARRAY_EACH(row, &snapshot->processes)
		bytes += fmax((double)row->resident_growth_bytes, 0);
	return bytes / getpagesize();
}

static int compare_tallies(const void *left, const void *right)
{
	const struct recorded_tally *a = left, *b = right;

	return COMPARE(a->number, b->number);
}

/* Makes stacks the owners, in place of tallies. Those that the profile does not show go. */
static void give_slices_to_stacks(struct residency *residency, struct recording *recording)
{
	size_t kept = 0;

	ARRAY_SORT(&recording->tallies, compare_tallies);
	for (size_t i = 0; recording->tallies.count && i < residency->sliced.count; i++) {
		struct sliced_pages sliced = residency->sliced.items[i];
		const struct recorded_tally *tally = bsearch(
			&(struct recorded_tally){.number = sliced.owner}, recording->tallies.items,
			recording->tallies.count, sizeof(*tally), compare_tallies);

		if (!tally)
			continue;
		sliced.owner = tally->stack;
		residency->sliced.items[kept++] = sliced;
	}
	residency->sliced.count = kept;
}

/* Has an estimate for each stack. Returns the pages that none stands for. */
static double estimate_stacks(struct residency *residency, const struct slicing *slicing,
			      struct recording *recording, const struct snapshot *snapshot,
			      struct owner_estimate *estimates)
{
	double rest = residency_finish(residency);
	struct growth_totals totals = {
		faults_of(snapshot),
		recording->request->regions.count ? NAN : grown_pages_of(snapshot) - rest};

	ARRAY_EACH(tally, &recording->tallies) {
		struct resident_estimate seen = residency_estimate(residency, tally->number);

		estimates[tally->stack].pages += seen.pages;
		estimates[tally->stack].variance += seen.variance;
		recording->stacks.items[tally->stack].observed += (uint64_t)ceil(seen.faults);
	}
	if (!recording->has_paused)
		return rest;
	give_slices_to_stacks(residency, recording);
	return rest + unseen_add(slicing, totals, residency->sliced.items, residency->sliced.count,
				 estimates, recording->stacks.count);
}

static int add_notes(const struct growth *growth, const struct recording *recording,
		     struct snapshot *snapshot)
{
	double trapped = (double)stack_sampler_costs(growth->stack_sampler).hits[STACKS_FAULTS];
	double untrapped = faults_of(snapshot) - trapped;
	int status = 0;

	/* An exec always takes a few. */
	if (!recording->request->regions.count && !recording->has_paused &&
	    untrapped > 16.0 * (double)snapshot->processes.count + trapped / 1000)
		status = snapshot_add_note(snapshot,
					   "%.0f faults had no trap, as with MAP_POPULATE or "
					   "mlock. Their pages are left out.",
					   untrapped);
	if (!status && recording->has_paused)
		status = snapshot_add_note(
			snapshot,
			"Faults were seen only in slices of the time, which can miss a burst of growth. What is [not recorded] may be any stack's.");
	if (status || !growth->unmeasured)
		return status;
	return snapshot_add_note(snapshot,
				 "Processes that ended before their memory was measured are left "
				 "out: %" PRIu64 ". -d ends a run while they are alive.",
				 growth->unmeasured);
}

int growth_apply(struct growth *growth, const struct slicing *slicing, struct recording *recording,
		 struct snapshot *snapshot)
{
	AUTO_FREE struct owner_estimate *estimates =
		calloc(recording->stacks.count + 1, sizeof(*estimates));
	struct profile_sample rest = {.tags = {[TAG_KIND] = "not recorded"}};
	double page = getpagesize();
	size_t kept = 0;

	if (!estimates)
		return -ENOMEM;
	rest.value = (uint64_t)(page * estimate_stacks(&growth->residency, slicing, recording,
						       snapshot, estimates));
	for (size_t i = 0; i < recording->stacks.count; i++) {
		struct recorded_stack stack = recording->stacks.items[i];

		stack.value = estimates[i].pages * page;
		stack.variance = estimates[i].variance * page * page;
		if (stack.value > 0)
			recording->stacks.items[kept++] = stack;
		else
			free(stack.region);
	}
	recording->stacks.count = kept;
	return (rest.value ? profile_add_sample(&snapshot->profile, &rest) : 0)
		       ?: add_notes(growth, recording, snapshot);
}

int growth_note_collector(struct snapshot *snapshot)
{
	return has_collected_heap(&snapshot->profile) ? snapshot_add_note(snapshot, COLLECTED_HEAP)
						      : 0;
}

void growth_free(struct growth *growth)
{
	residency_free(&growth->residency);
	residency_free(&growth->earlier);
}
