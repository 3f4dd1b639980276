#include "profiler/paths.h"

#include "bpf/buckets.h"
#include "profiler/parked.h"
#include "profiler/runtime_matches.h"
#include "results/coverage.h"

#include <string.h>
#include <sys/param.h>

/* The amounts in a tally are of about one size. This allows for how far they differ. */
static constexpr double SPREAD = 1.5;

static_assert(LONG_WAIT_LEAST_NS == LONG_WAIT_NS);

static const uint32_t TOTALS_OF_SOURCE[STACK_SOURCE_COUNT] = {
	[STACKS_TIMER] = SOURCE_BIT(SOURCE_WALL),
	[STACKS_FAULTS] = SOURCE_BIT(SOURCE_MINOR_FAULTS) | SOURCE_BIT(SOURCE_MAJOR_FAULTS) |
			  SOURCE_BIT(SOURCE_USER_TRAPS) | SOURCE_BIT(SOURCE_KERNEL_TRAPS) |
			  SOURCE_BIT(SOURCE_FAULT_TIME),
	[STACKS_WAITS] = SOURCE_BIT(SOURCE_VOLUNTARY) | SOURCE_BIT(SOURCE_INVOLUNTARY) |
			 SOURCE_BIT(SOURCE_MIGRATIONS),
	[STACKS_LONG_WAITS] = SOURCE_BIT(SOURCE_OFF_CPU) | ((1U << WAIT_CAUSE_COUNT) - 1)
								   << SOURCE_WAITS,
	[STACKS_IO] = SOURCE_BIT(SOURCE_READ_BYTES) | SOURCE_BIT(SOURCE_WRITE_BYTES),
};

uint64_t slots_of_source(const struct slot_layout *layout, enum stack_source source,
			 unsigned counters)
{
	uint64_t slots = 0;

	for (unsigned i = 0; source == STACKS_COUNTER && i < layout->counter_count; i++)
		slots |= (uint64_t)(counters >> i & 1) << layout->counters[i].value;
	for (enum source total = 0; total < SOURCE_COUNT; total++)
		if (TOTALS_OF_SOURCE[source] >> total & 1 && layout->of_source[total] != SLOT_NONE)
			slots |= 1ULL << layout->of_source[total];
	return slots;
}

static int find_frame(const struct path_finder *finder, struct stack_matching *matching,
		      struct code_location code, struct stack_frame *frame)
{
	struct file *file = is_runtime_location(code)
				    ? nullptr
				    : profile_files_binary(finder->files, code.file);

	*frame = (struct stack_frame){};
	if (file && file->elf && elf_file_address(file->elf, code.offset, &frame->address))
		frame->file = file;
	return frame->file || is_runtime_location(code)
		       ? runtime_matches_find(matching, code, &frame->region)
		       : 0;
}

/* One that the stack does not show is taken to be just inside the next open call that it does. */
static int add_open_calls(struct path_finder *finder, const struct callers *callers)
{
	const struct region_table *regions = &finder->binaries->regions;
	size_t outer = finder->steps.count;

	for (size_t i = MIN(callers->open_count, OPEN_CALL_LIMIT); i--;) {
		size_t index = callers->open[i] & ~OPEN_IN_WINDOW, at = 0;
		struct path_step step = {.share = 1,
					 .is_certain = true,
					 .probed = callers->open[i] & OPEN_IN_WINDOW
							   ? PROBED_IN_WINDOW
							   : PROBED_EXACTLY};

		if (index >= regions->all.count ||
		    coverage_samples_goroutines(finder->binaries->request,
						&regions->all.items[index]))
			continue;
		step.region = regions->all.items[index].id;
		while (at < finder->steps.count && finder->steps.items[at].region != step.region)
			at++;
		if (at == finder->steps.count) {
			if (!ARRAY_PUSH(&finder->steps))
				return -ENOMEM;
			memmove(&finder->steps.items[outer + 1], &finder->steps.items[outer],
				(at - outer) * sizeof(step));
			at = outer;
		} else if (finder->steps.items[at].probed == PROBED_EXACTLY) {
			step.probed = PROBED_EXACTLY;
		}
		finder->steps.items[at] = step;
		outer = at;
	}
	return 0;
}

static void mark_open_calls(struct path_finder *finder, const struct callers *callers, bool is_open)
{
	for (size_t i = 0; i < MIN(callers->open_count, OPEN_CALL_LIMIT); i++) {
		size_t index = callers->open[i] & ~OPEN_IN_WINDOW;

		if (index < finder->binaries->regions.all.count)
			finder->calls[index].is_open = is_open;
	}
}

int path_finder_find(struct path_finder *finder, const struct stack_tally *tally)
{
	struct stack_frame frames[STACK_DEPTH_LIMIT + 1];
	struct stack_matching matching = {finder->files->runtimes,
					  .aggregate = tally->key.aggregate};
	size_t leaves = !!(tally->key.flags & TALLY_HAS_LEAF);
	size_t count = leaves + MIN(tally->callers.count, STACK_DEPTH_LIMIT);
	int status = 0;

	for (size_t i = count; !status && i--;)
		status = find_frame(finder, &matching,
				    i < leaves ? tally->key.leaf
					       : tally->callers.locations[i - leaves],
				    &frames[i]);
	finder->hiding = matching.hiding;
	if (status)
		return status;
	mark_open_calls(finder, &tally->callers, true);
	status = stack_regions_find(finder->binaries, frames, count, finder->calls, &finder->found);
	mark_open_calls(finder, &tally->callers, false);
	finder->steps.count = 0;
	ARRAY_EACH(found, &finder->found.all)
		if (!status)
			status = ARRAY_ADD(
				&finder->steps,
				(struct path_step){
					finder->binaries->regions.all.items[found->region].id,
					(float)found->share, found->is_certain,
					.is_rival = found->is_rival,
					.needs_probes = found->needs_probes});
	return status ?: add_open_calls(finder, &tally->callers);
}

struct addition {
	const struct slot_layout *layout;
	const struct stack_tally *tally;
	struct slot_sums *sums;
};

/* `spread` is the mean of the events' squares, over the square of their mean. */
static double variance_of(const struct stack_tally *tally, uint64_t amount, double spread)
{
	const struct tally_key *key = &tally->key;
	double weight = key->weight, value = weight * (double)amount;
	/* A sample stands for a whole period, and is only a point in it. */
	double unseen =
		key->source == STACKS_TIMER || key->source == STACKS_COUNTER ? 1 : 1 - 1 / weight;

	return unseen * spread * value * value / (double)MAX(tally->sums.observed, 1);
}

double stack_tally_variance(const struct stack_tally *tally)
{
	if (is_of_goroutines(&tally->key))
		return parked_variance(&tally->key, &tally->sums);
	if (tally->key.source == STACKS_FAULTS)
		return variance_of(tally, tally->sums.observed, 1);
	return variance_of(tally, tally->sums.amount,
			   tally->key.source == STACKS_TIMER ? 1 : SPREAD);
}

static void add_to_slot(const struct addition *addition, unsigned slot, uint64_t amount,
			double spread)
{
	if (slot == SLOT_NONE)
		return;
	addition->sums->of[slot].value += addition->tally->key.weight * (double)amount;
	addition->sums->of[slot].variance += variance_of(addition->tally, amount, spread);
}

static void add(const struct addition *addition, enum source source, uint64_t amount, double spread)
{
	add_to_slot(addition, addition->layout->of_source[source], amount, spread);
}

static void add_amounts(const struct addition *addition)
{
	const struct profile_tally *sums = &addition->tally->sums;
	const struct tally_key *key = &addition->tally->key;

	if (key->source == STACKS_TIMER) {
		add(addition, SOURCE_WALL, sums->amount, 1);
	} else if (key->source == STACKS_COUNTER) {
		/* The kernel keeps changing the period, to hold the frequency. */
		if (key->counter < addition->layout->counter_count)
			add_to_slot(addition, addition->layout->counters[key->counter].value,
				    sums->amount, SPREAD);
	} else if (key->source == STACKS_FAULTS) {
		add(addition, key->flags & TALLY_MAJOR ? SOURCE_MAJOR_FAULTS : SOURCE_MINOR_FAULTS,
		    sums->observed, 1);
		add(addition,
		    key->flags & TALLY_IN_KERNEL ? SOURCE_KERNEL_TRAPS : SOURCE_USER_TRAPS,
		    sums->observed, 1);
		add(addition, SOURCE_FAULT_TIME, sums->amount, SPREAD);
	} else if (key->source == STACKS_IO) {
		add(addition, SOURCE_READ_BYTES, sums->amount, SPREAD);
		add(addition, SOURCE_WRITE_BYTES, sums->second, SPREAD);
	} else {
		add(addition, SOURCE_OFF_CPU, sums->amount, SPREAD);
		add(addition, SOURCE_RUNQUEUE, sums->second, SPREAD);
		add(addition, WAIT_SOURCES[key->wait_cause % WAIT_CAUSE_COUNT],
		    sums->amount - sums->second, SPREAD);
		add(addition, key->flags & TALLY_VOLUNTARY ? SOURCE_VOLUNTARY : SOURCE_INVOLUNTARY,
		    key->flags & TALLY_BEGINS ? sums->observed : 0, 1);
		if (key->flags & TALLY_VOLUNTARY && key->flags & TALLY_BEGINS)
			addition->sums->of[SLOT_WALL].switches +=
				(double)sums->observed * key->weight;
		add(addition, SOURCE_MIGRATIONS, key->flags & TALLY_MIGRATED ? sums->observed : 0,
		    1);
	}
}

static int keep_for_slowest(const struct stack_tally *tally, size_t limit, struct stack_path *path)
{
	struct code_location codes[STACK_DEPTH_LIMIT + 1] = {tally->key.leaf};
	size_t count = MIN(tally->callers.count, STACK_DEPTH_LIMIT);
	struct stack_wait wait = {
		.began_ns = tally->key.wait,
		.ns = tally->sums.longest_ns,
		.tid = tally->sums.tid,
		.cause = tally->sums.second > tally->sums.amount / 2
				 ? WAIT_RUNQUEUE
				 : tally->key.wait_cause % WAIT_CAUSE_COUNT,
		.stack = {codes, .count = tally->key.flags & TALLY_HAS_LEAF ? count + 1 : 0},
	};

	memcpy(codes + 1, tally->callers.locations, count * sizeof(*codes));
	return stack_waits_keep(&path->longest, &wait, limit);
}

static int add_long_waits(const struct path_finder *finder, const struct stack_tally *tally,
			  struct stack_path *path)
{
	uint64_t count = tally->sums.observed * tally->key.weight, ns = tally->sums.longest_ns;
	struct histogram_bucket bucket = {bucket_of(ns), count};
	const struct histogram waits = {{&bucket, .count = 1}, ns, ns};
	unsigned slowest = finder->binaries->request->slowest;

	path->long_wait_ns += (double)tally->sums.amount * tally->key.weight;
	path->long_waits += tally->key.flags & TALLY_TURNS_LONG ? count : 0;
	path->longest_wait_ns = MAX(path->longest_wait_ns, ns);
	if (!finder->steps.count)
		return 0;
	return (tally->key.flags & TALLY_ENDS ? histogram_merge(&path->ended_waits, &waits) : 0)
		       ?: slowest ? keep_for_slowest(tally, slowest, path)
				  : 0;
}

int path_finder_add(const struct path_finder *finder, const struct stack_tally *tally,
		    struct stack_sums *sums)
{
	const struct tally_key *key = &tally->key;
	struct stack_hiding hiding = finder->hiding;
	struct stack_path *path;

	hiding.is_truncated = key->truncation || tally->lacks_callers;
	path = stack_sums_find(sums, key->aggregate, hiding, finder->steps.items,
			       finder->steps.count);
	if (!path)
		return -ENOMEM;
	if (is_of_goroutines(key)) {
		parked_add(finder->files, &tally->key, &tally->sums, &tally->callers, path);
		return 0;
	}
	if (key->flags & TALLY_EVERYWHERE) {
		add_amounts(&(struct addition){finder->layout, tally, &path->sums});
		path->cpu_samples += key->source == STACKS_TIMER ? tally->sums.observed : 0;
	}
	return key->source == STACKS_LONG_WAITS ? add_long_waits(finder, tally, path) : 0;
}

void path_finder_free(struct path_finder *finder)
{
	ARRAY_FREE(&finder->steps);
	ARRAY_FREE(&finder->found.all);
}
