/*
 * Squares a profile with the counts of the same run: scales what the budget sampled, and adds
 * what was counted and has no stack.
 */
#include "profiler/recording.h"

#include "base/cleanup.h"
#include "model/figures.h"
#include "model/sum.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* One region in all processes; without regions, those processes. */
struct group {
	char *region, *comm;
	double recorded, counted; /* by the profile, and by `stat`; the latter may be NAN */
	bool is_thinned;
	bool is_estimated, at_least; /* `counted` is */
};

struct groups {
	ARRAY(struct group) all;
	struct lookup index;
};

static bool is_hardware(const struct sampler *sampler)
{
	return sampler->kind == SAMPLER_COUNTER && sampler->unit != UNIT_NS;
}

static void free_groups(struct groups *groups)
{
	ARRAY_FREE(&groups->all);
	lookup_free(&groups->index);
}

/* Keeps `comm` only while all members agree on it. */
static struct group *find_group(struct groups *groups, char *region, char *comm)
{
	const char *key = region ?: "";
	size_t index = groups->all.count;

	if (!lookup_find(&groups->index, key, strlen(key), &index) &&
	    (lookup_set(&groups->index, key, strlen(key), index) ||
	     ARRAY_ADD(&groups->all, (struct group){.region = region, .comm = comm})))
		return nullptr;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): what is found was added. */
	if (optional_compare(groups->all.items[index].comm, comm))
		groups->all.items[index].comm = nullptr;
	return &groups->all.items[index];
}

/* The profile's event, from a row's counts. NAN if it is not among them. */
static double counted(const struct snapshot *snapshot, const struct sampler *sampler,
		      const struct count *counts)
{
	if (sampler->is_growth || (sampler->counter.mode != MODE_ALL && !is_hardware(sampler)))
		return NAN;
	if (sampler->kind != SAMPLER_FAULTS)
		return count_named(snapshot, counts, sampler->totals);
	return (sampler->minor ? count_named(snapshot, counts, "minor-faults") : 0) +
	       (sampler->major ? count_named(snapshot, counts, "major-faults") : 0);
}

static int gather(const struct recording *recording, const struct snapshot *snapshot,
		  struct groups *groups)
{
	const struct sampler *sampler = recording->request->profile;
	struct group *group;

	ARRAY_EACH(row, &snapshot->processes) {
		if (recording->request->regions.count)
			break;
		if (!(group = find_group(groups, nullptr, row->task.comm)))
			return -ENOMEM;
		group->counted += counted(snapshot, sampler, row->total);
	}
	ARRAY_EACH(row, &snapshot->regions) {
		if (!(group = find_group(groups, row->name, row->task.comm)))
			return -ENOMEM;
		/* `stat` gives what an abandoned call used to its caller. */
		group->counted +=
			row->abandoned && !row->estimated.self
				? NAN
				: counted(snapshot, sampler, row->estimated.self ?: row->self);
		group->is_estimated |= row->estimated.self != nullptr;
		for (size_t i = 1; row->estimated.self && i < snapshot->events.count; i++)
			group->at_least |= row->estimated.self[i].at_least;
	}
	ARRAY_EACH(sample, &snapshot->profile.samples) {
		if (!(group = find_group(groups, sample->tags[TAG_REGION], sample->tags[TAG_COMM])))
			return -ENOMEM;
		group->recorded += (double)sample->value;
		group->is_thinned |= sample->estimated || recording->has_paused;
	}
	return 0;
}

/* What was counted and has no stack. */
static char *remainder_kind(const struct recording *recording, const struct group *group)
{
	enum sampler_kind kind = recording->request->profile->kind;
	bool saw_all = !recording->has_paused && !recording->is_over_budget &&
		       !recording->has_drops && !recording->request->profile->period &&
		       !group->is_estimated;

	return saw_all && kind == SAMPLER_FAULTS ? "no trap" : "not recorded";
}

static int add_remainder(const struct recording *recording, const struct group *group,
			 struct profile *profile)
{
	struct profile_sample rest = {.tags = {[TAG_REGION] = group->region,
					       [TAG_COMM] = group->comm,
					       [TAG_KIND] = remainder_kind(recording, group)}};

	if (!(group->counted > group->recorded) || group->is_thinned ||
	    (group->is_estimated && group->recorded))
		return 0;
	rest.value = (uint64_t)(group->counted - group->recorded);
	return profile_add_sample(profile, &rest);
}

static uint64_t scaled(uint64_t value, double factor)
{
	return (uint64_t)fmin(round((double)value * factor), 0x1p63);
}

static void scale(const struct recording *recording, const struct group *group,
		  struct profile_sample *sample)
{
	double factor = 1;

	/*
	 * A few slices of time are too few to give the total, and a PMU loses samples whenever the
	 * kernel throttles it. But the total has been counted.
	 */
	if ((group->is_estimated ||
	     (group->is_thinned &&
	      (recording->has_paused || is_hardware(recording->request->profile)))) &&
	    group->counted > 0 && group->recorded > 0)
		factor = group->counted / group->recorded;
	sample->value = scaled(sample->value, factor);
	sample->time_ns = scaled(sample->time_ns, factor);
	/* Stacks do not tell how far the slices of time that were skipped differ. */
	sample->noise *=
		recording->has_paused && !recording->request->profile->is_growth ? 0 : factor;
	sample->estimated |= factor != 1 || group->is_thinned;
	sample->at_least = group->at_least || (recording->request->profile->kind == SAMPLER_WAITS &&
					       recording->has_lost_switches);
}

static int add_notes(const struct recording *recording, struct snapshot *snapshot)
{
	uint64_t stacks = 0, cut = 0;
	int status = 0;

	ARRAY_EACH(sample, &snapshot->profile.samples) {
		sum_add(&stacks, sample->observed);
		sum_add(&cut, sample->tags[TAG_TRUNCATED] ? sample->observed : 0);
	}
	if (cut)
		status = snapshot_add_note(snapshot,
					   "%" PRIu64 " of %" PRIu64 " stacks are cut short. They "
					   "start with [cut: REASON] in the flame graph.",
					   cut, stacks);
	if (!status && (recording->has_paused || recording->is_over_budget))
		status = snapshot_add_note(
			snapshot, "To hold the overhead budget, stacks were taken for only "
				  "some events. --overhead off takes them all.");
	return status;
}

int recording_reconcile(const struct recording *recording, struct snapshot *snapshot)
{
	CLEANUP(free_groups) struct groups groups = {};
	int status = gather(recording, snapshot, &groups);

	ARRAY_EACH(group, &groups.all)
		status = status ?: add_remainder(recording, group, &snapshot->profile);
	ARRAY_EACH(sample, &snapshot->profile.samples) {
		const struct group *group =
			find_group(&groups, sample->tags[TAG_REGION], sample->tags[TAG_COMM]);

		if (group)
			scale(recording, group, sample);
	}
	return status ?: add_notes(recording, snapshot);
}
