#include "profiler/recording.h"

#include "base/optional.h"
#include "profiler/parked.h"

static struct tally_key shown_part(const struct tally_key *key)
{
	struct tally_key shown = *key;

	shown.aggregate = shown.wait = shown.weight = shown.generation = shown.wait_cause = 0;
	shown.flags &= TALLY_HAS_LEAF;
	if ((key->source == STACKS_WAITS || key->source == STACKS_LONG_WAITS) &&
	    !is_of_goroutines(key)) {
		shown.source = STACKS_WAITS;
		shown.cause = key->flags & TALLY_VOLUNTARY ? CAUSE_BLOCKED : CAUSE_PREEMPTED;
	}
	return shown;
}

int recording_add(struct recording *recording, const struct stack_tally *tally, const char *region)
{
	const struct sampler *sampler = recording->request->profile;
	const struct tally_key key = shown_part(&tally->key);
	double weight = tally->key.weight;
	size_t index = recording->stacks.count;
	bool is_fault = key.source == STACKS_FAULTS;
	struct recorded_stack *stack;

	if (is_fault && !sampler_takes_fault(sampler, tally->key.flags & TALLY_MAJOR,
					     tally->key.flags & TALLY_IN_KERNEL))
		return 0;
	if (!region && parked_is_idle(recording->files, &tally->key))
		return 0;
	if (lookup_intern(&recording->index, &key, sizeof(key), &region, 1, &index) ||
	    (index == recording->stacks.count &&
	     ARRAY_ADD(&recording->stacks, (struct recorded_stack){.key = key})))
		return -ENOMEM;
	stack = &recording->stacks.items[index];
	if (!sampler->is_growth) {
		stack->observed += tally->sums.observed;
		stack->value +=
			weight * (double)(is_fault ? tally->sums.observed : tally->sums.amount);
		stack->time_ns += is_fault ? weight * (double)tally->sums.amount : 0;
		stack->variance += stack_tally_variance(tally);
	} else if (ARRAY_ADD(&recording->tallies, {tally->sums.number, index})) {
		return -ENOMEM;
	}
	stack->is_thinned |= weight > 1 || is_of_goroutines(&key);
	recording->is_over_budget |= weight > (double)(sampler->kind == SAMPLER_COUNTER ? 1 : sampler->period ?: 1);
	return optional_copy(&stack->region, region);
}

void recording_free(struct recording *recording)
{
	ARRAY_EACH(stack, &recording->stacks)
		free(stack->region);
	ARRAY_FREE(&recording->stacks);
	ARRAY_FREE(&recording->tallies);
	lookup_free(&recording->index);
}
