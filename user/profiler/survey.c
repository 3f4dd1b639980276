/* For -r auto: profiles of all that the targets do, from tallies that stay in the maps. */
#include "profiler/internal.h"

#include "base/cleanup.h"
#include "profiler/parked.h"

struct gathering {
	const struct profiler *profiler;
	uint32_t generation; /* later ones are left for the next time */
	struct recording of[SURVEY_EVENT_COUNT];
	bool is_host_wide;
	struct lookup running; /* the aggregates that the timer has found on a CPU */
};

/* SURVEY_EVENT_COUNT for a tally that the choice has no use for. */
static enum survey_event event_of(const struct tally_key *key)
{
	if (key->source == STACKS_TIMER)
		return SURVEY_CPU;
	if (key->source == STACKS_FAULTS)
		return SURVEY_FAULTS;
	return (key->source == STACKS_WAITS || key->source == STACKS_LONG_WAITS) &&
			       key->flags & TALLY_VOLUNTARY
		       ? SURVEY_WAITS
		       : SURVEY_EVENT_COUNT;
}

static int note_running(void *running, const void *key, const void *)
{
	const struct tally_key *tally = key;

	if (tally->source != STACKS_TIMER)
		return VISIT_KEEP;
	return lookup_set(running, &tally->aggregate, sizeof(tally->aggregate), 0) ?: VISIT_KEEP;
}

/* Most of a host's processes only wait, and it is not theirs that make it slow. */
static bool is_quiet(const struct gathering *gathering, const struct tally_key *key)
{
	return gathering->is_host_wide && !lookup_find(&gathering->running, &key->aggregate,
						       sizeof(key->aggregate), &(size_t){});
}

static int gather_tally(void *context, const void *key, const void *value)
{
	struct gathering *gathering = context;
	struct stack_tally tally = {.key = *(const struct tally_key *)key,
				    .sums = *(const struct profile_tally *)value};
	enum survey_event event = event_of(&tally.key);

	if (event == SURVEY_EVENT_COUNT || tally.key.generation >= gathering->generation ||
	    tally.key.generation < gathering->profiler->unsurveyed_generation)
		return VISIT_KEEP;
	if (event == SURVEY_WAITS && is_quiet(gathering, &tally.key))
		return VISIT_KEEP;
	if (is_of_goroutines(&tally.key))
		tally.sums.observed =
			parked_changes(&gathering->profiler->files, &tally.key, value);
	else if (event == SURVEY_WAITS)
		tally.sums.observed *=
			!!(tally.key.flags & TALLY_BEGINS) + !!(tally.key.flags & TALLY_ENDS);
	return recording_add(&gathering->of[event], &tally, nullptr) ?: VISIT_KEEP;
}

int survey_gather(struct profiler *profiler)
{
	static const struct sampler ALL = {
		.kind = SAMPLER_FAULTS, .minor = true, .major = true, .counter.mode = MODE_ALL};
	const struct request request = {.profile = &ALL};
	struct gathering gathering = {profiler, .generation = ++control_of(profiler)->generation};
	struct stack_sampler *sampler = profiler->sources.stack_sampler;
	int status;

	for (enum survey_event event = 0; event < SURVEY_EVENT_COUNT; event++)
		gathering.of[event] =
			(struct recording){&request, sampler, .files = &profiler->files};
	ARRAY_EACH(target, &profiler->request->targets)
		gathering.is_host_wide |= target->kind == TARGET_ALL;
	status = stack_sampler_scan(sampler, STACK_TALLIES, note_running, &gathering.running)
			 ?: stack_sampler_scan(sampler, STACK_TALLIES, gather_tally, &gathering);
	lookup_free(&gathering.running);
	profiler->unsurveyed_generation = gathering.generation;
	for (enum survey_event event = 0; event < SURVEY_EVENT_COUNT; event++) {
		CLEANUP(snapshot_free) struct snapshot named = {};
		struct profile *sum = &profiler->survey.of[event];

		status = status ?: profile_begin(&named.profile, "survey", UNIT_COUNT) ?: recording_add_samples(&gathering.of[event], &named) ?: profile_merge(sum, &named.profile, !sum->event);
		recording_free(&gathering.of[event]);
	}
	return status;
}

int profiler_survey(struct profiler *profiler, uint64_t elapsed_ns, const struct survey **survey)
{
	*survey = &profiler->survey;
	profiler->survey.elapsed_ns = elapsed_ns;
	return runtime_frames_refresh(profiler->files.runtimes) ?: survey_gather(profiler);
}

void profiler_forget_survey(struct profiler *profiler)
{
	for (enum survey_event event = 0; event < SURVEY_EVENT_COUNT; event++)
		profile_free(&profiler->survey.of[event]);
	profiler->survey = (struct survey){};
}

void profiler_stop_gathering(struct profiler *profiler)
{
	profiler->is_surveying = false;
	profiler_forget_survey(profiler);
}

int profiler_end_survey(struct profiler *profiler)
{
	profiler_stop_gathering(profiler);
	return stack_sources_set_need(&profiler->sources, NEED_SURVEY, false);
}
