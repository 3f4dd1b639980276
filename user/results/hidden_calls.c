#include "results/hidden_calls.h"

#include "base/cleanup.h"

#include <math.h>
#include <string.h>

/* The sum of a process's paths that are alike in what they may hide. */
struct alike {
	struct stack_hiding hiding;
	double of[SLOT_LIMIT];
};

typedef ARRAY(struct alike) alike_sums;

/*
 * The loops that threads start in stay interpreted for good, and are on the function's own stacks
 * too. A call of it that is interpreted has one such frame more.
 */
static bool may_hide(struct stack_hiding hiding, const struct region *region)
{
	return region->is_of_runtime && !hiding.is_truncated &&
	       (hiding.has_unnamed_code ||
		(region->may_be_interpreted &&
		 hiding.interpreted_frames > region->interpreted_callers) ||
		(region->may_be_inlined && hiding.may_have_inlined_code));
}

static int add_to_alike(alike_sums *sums, const struct stack_path *path)
{
	struct alike *found = nullptr;

	ARRAY_EACH(alike, sums)
		if (memcmp(&alike->hiding, &path->hiding, sizeof(path->hiding)) == 0)
			found = alike;
	found = found ?: ARRAY_PUSH(sums);
	if (!found)
		return -ENOMEM;
	found->hiding = path->hiding;
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		found->of[slot] += path->sums.of[slot].value;
	return 0;
}

/* Their totals have the path already. */
static void take_from_shown(struct attributions *attributions, const struct stack_path *path,
			    size_t aggregate)
{
	ARRAY_EACH(step, &path->steps) {
		const struct region *region =
			region_with_id(attributions->inputs->regions, step->region);
		struct attribution *shown =
			region && may_hide(path->hiding, region)
				? attributions_lookup(attributions, aggregate, region)
				: nullptr;

		for (int slot = 0; shown && slot < SLOT_LIMIT; slot++)
			shown->hidden[slot] -= path->sums.of[slot].value;
	}
}

int hidden_calls_find(struct attributions *attributions)
{
	size_t count = attributions->deltas->aggregates.count, aggregate;
	AUTO_FREE alike_sums *sums = calloc(count + 1, sizeof(*sums));
	int status = 0;

	if (!sums)
		return -ENOMEM;
	ARRAY_EACH(path, &attributions->inputs->stacks->paths)
		if (!status &&
		    deltas_find_aggregate(attributions->deltas, path->aggregate, &aggregate)) {
			status = add_to_alike(&sums[aggregate], path);
			take_from_shown(attributions, path, aggregate);
		}
	ARRAY_EACH(attribution, &attributions->all)
		ARRAY_EACH(alike, &sums[attribution->aggregate])
			if (may_hide(alike->hiding, attribution->region))
				for (int slot = 0; slot < SLOT_LIMIT; slot++)
					attribution->hidden[slot] += alike->of[slot];
	for (size_t i = 0; i < count; i++)
		ARRAY_FREE(&sums[i]);
	return status;
}

void hidden_calls_allow(const struct result_inputs *inputs, const struct attribution *attribution,
			const struct slot_estimates *process, struct slot_estimates *estimates)
{
	unsigned off_cpu = off_cpu_slot(inputs);
	double wall_ns = estimates->of[SLOT_WALL].value +
			 (off_cpu == SLOT_NONE ? 0 : estimates->of[off_cpu].value);

	for (int slot = 0; slot < SLOT_LIMIT; slot++) {
		struct slot_estimate *of = &estimates->of[slot];
		double hidden = fmax(round(attribution->hidden[slot]), 0);
		double noise = DEVIATIONS_AT_95 * sqrt(of->variance);
		/* The wall time has the errors of its parts, and is a bound if one of them is. */
		bool is_time = slot == SLOT_WALL || inputs->stacks->wait_slots >> slot & 1;

		/*
		 * A count that may be 0 is left with an upper limit, unless that is most of the
		 * process's count and so tells nothing.
		 */
		if (hidden > fmax(MISSED_MOST * (is_time ? wall_ns : of->value), noise) &&
		    (is_time || of->value > noise || hidden > process->of[slot].value / 2))
			of->at_least = true;
		else
			of->bias += hidden;
	}
}
