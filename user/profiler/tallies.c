#include "profiler/internal.h"

#include "base/cleanup.h"
#include "results/coverage.h"

#include <sys/param.h>

struct taking {
	struct profiler *profiler;
	const struct result_inputs *inputs;
	struct stack_sums *sums;
	struct path_finder finder;
	struct stack_tally tally;
	struct lookup sampled_pages; /* of files, on which the budget takes probes in and out */
};

static int list_sampled_pages(struct taking *taking)
{
	const struct binaries *binaries = taking->profiler->binaries;
	int status = 0;

	ARRAY_EACH(known, &binaries->sites)
		if (!status && known->file &&
		    coverage_report(taking->inputs, region_of_site(binaries, known))->was_hot)
			status = lookup_set(&taking->sampled_pages,
					    (uint64_t[]){known->file->serial,
							 known->site.offset / getpagesize()},
					    2 * sizeof(uint64_t), 0);
	return status;
}

/* The kernel unmaps a page when its last breakpoint goes, and the next instruction there faults. */
static bool is_own_fault(const struct taking *taking, const struct tally_key *key)
{
	const struct file *file =
		key->flags & TALLY_FETCH
			? profile_files_binary(&taking->profiler->files, key->leaf.file)
			: nullptr;

	return file && lookup_find(&taking->sampled_pages,
				   (uint64_t[]){file->serial, key->leaf.offset / getpagesize()},
				   2 * sizeof(uint64_t), &(size_t){});
}

/* An exact region is only what its probes have seen, and not a call from before they went in. */
static const struct region *innermost_region(const struct taking *taking)
{
	const struct result_inputs *inputs = taking->inputs;

	ARRAY_EACH(step, &taking->finder.steps) {
		const struct region *region = region_with_id(inputs->regions, step->region);
		const struct region_report *report =
			region ? coverage_report(inputs, region) : nullptr;

		if (region && step->share > 0.5 &&
		    (step->probed || report->was_hot || report->has_waited ||
		     coverage_lacks_sites(region) ||
		     coverage_samples_goroutines(inputs->request, region) ||
		     inputs->unprobed->times.count))
			return region;
	}
	return nullptr;
}

static bool is_of_goroutine_region(const struct taking *taking, const struct path_step *step)
{
	const struct region *region = region_with_id(taking->inputs->regions, step->region);

	return region && coverage_samples_goroutines(taking->inputs->request, region);
}

/* A call may have begun before its probes went in, or between the windows of a region that is exact
 * by now. */
static void mark_missed_calls(struct taking *taking)
{
	ARRAY_EACH(step, &taking->finder.steps)
		step->may_be_missed = !step->probed && step->is_certain &&
				      !is_of_goroutine_region(taking, step) &&
				      taking->tally.key.source == STACKS_LONG_WAITS &&
				      taking->tally.key.flags & TALLY_EVERYWHERE &&
				      taking->tally.key.flags & TALLY_VOLUNTARY;
}

/* With regions, finding the path has done this. */
static int learn_frames(const struct profiler *profiler, struct stack_tally *tally)
{
	if (profiler->request->regions.count ||
	    !runtime_frames_are_urgent(profiler->files.runtimes))
		return 0;
	if (!stack_sampler_callers(profiler->sources.stack_sampler, tally->key.callers,
				   &tally->callers))
		tally->callers.count = 0;
	return runtime_frames_learn(profiler->files.runtimes, &tally->key.leaf, 1)
		       ?: runtime_frames_learn(profiler->files.runtimes, tally->callers.locations,
					       MIN(tally->callers.count, STACK_DEPTH_LIMIT));
}

static int take_tally(void *context, const void *key, const void *value)
{
	struct taking *taking = context;
	struct profiler *profiler = taking->profiler;
	struct stack_tally *tally = &taking->tally;
	const struct region *region = nullptr;
	size_t recorded = profiler->recording.stacks.count;
	int status = 0;

	tally->key = *(const struct tally_key *)key;
	tally->sums = *(const struct profile_tally *)value;
	if (tally->key.generation == control_of(profiler)->generation)
		return VISIT_KEEP;
	if (profiler->request->regions.count) {
		tally->callers.count = tally->callers.open_count = 0;
		tally->lacks_callers = tally->key.callers &&
				       !stack_sampler_callers(profiler->sources.stack_sampler,
							      tally->key.callers, &tally->callers);
		taking->finder.steps.count = 0;
		status = is_own_fault(taking, &tally->key)
				 ? 0
				 : path_finder_find(&taking->finder, tally);
		mark_missed_calls(taking);
		status = status ?: path_finder_add(&taking->finder, tally, taking->sums);
		region = innermost_region(taking);
	}
	if (!status && profiler->sources.profiled >> tally->key.source & 1 &&
	    (region || !profiler->request->regions.count))
		status =
			recording_add(&profiler->recording, tally, region ? region->name : nullptr);
	if (!status && profiler->recording.stacks.count > recorded)
		status = learn_frames(profiler, tally);
	return status ?: VISIT_DELETE;
}

static int drop_old_callers(void *context, const void *, const void *value)
{
	return ((const struct callers *)value)->seed == control_of(context)->caller_seed
		       ? VISIT_KEEP
		       : VISIT_DELETE;
}

/* By index. NULL without memory. */
static struct region_calls *calls_of_regions(const struct result_inputs *inputs)
{
	struct region_calls *calls = calloc(inputs->regions->all.count + 1, sizeof(*calls));

	ARRAY_EACH(unseen, &inputs->budget->calls) {
		size_t index = region_index_of(unseen->region);

		if (calls && index < inputs->regions->all.count &&
		    inputs->regions->all.items[index].id == unseen->region)
			calls[index].count += unseen->calls;
	}
	for (size_t i = 0; calls && i < inputs->regions->all.count; i++) {
		const struct region *region = &inputs->regions->all.items[i];

		calls[i].count =
			MAX(calls[i].count, (double)coverage_report(inputs, region)->counted);
		calls[i].are_none = coverage_opens_every_call(inputs, region);
	}
	return calls;
}

int tallies_take(struct profiler *profiler, const struct result_inputs *inputs,
		 struct stack_sums *sums)
{
	volatile struct profile_control *control = control_of(profiler);
	struct stack_sampler *sampler = profiler->sources.stack_sampler;
	AUTO_FREE struct region_calls *calls = calls_of_regions(inputs);
	struct taking taking = {profiler, inputs, sums,
				.finder = {profiler->binaries, &profiler->files,
					   kernel_layout(profiler->kernel), .calls = calls}};
	int status;

	if (!calls)
		return -ENOMEM;
	profiler->tallies_taken = control->tallies_made;
	/* A profile reads its lists of callers at the end. */
	control->caller_seed += !profiler->request->profile;
	control->generation++;
	status = list_sampled_pages(&taking)
			 ?: stack_sampler_scan(sampler, STACK_TALLIES, take_tally, &taking);
	lookup_free(&taking.sampled_pages);
	path_finder_free(&taking.finder);
	if (status || profiler->request->profile)
		return status;
	return stack_sampler_scan(sampler, STACK_CALLERS, drop_old_callers, profiler)
		       ?: runtime_frames_end_batch(profiler->files.runtimes);
}
