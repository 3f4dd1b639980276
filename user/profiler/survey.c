/* For -r auto: profiles of all that the targets do, from tallies that stay in the maps. */
#include "profiler/internal.h"

#include "base/cleanup.h"

struct gathering {
	const struct profiler *profiler;
	uint32_t generation; /* later ones are left for the next time */
	struct recording of[SURVEY_EVENT_COUNT];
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

static int gather_tally(void *context, const void *key, const void *value)
{
	struct gathering *gathering = context;
	struct stack_tally tally = {.key = *(const struct tally_key *)key,
				    .sums = *(const struct profile_tally *)value};
	enum survey_event event = event_of(&tally.key);

	if (event == SURVEY_EVENT_COUNT || tally.key.generation >= gathering->generation ||
	    tally.key.generation < gathering->profiler->unsurveyed_generation)
		return VISIT_KEEP;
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
	status = stack_sampler_scan(sampler, STACK_TALLIES, gather_tally, &gathering);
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

int profiler_end_survey(struct profiler *profiler)
{
	profiler->is_surveying = false;
	profiler_forget_survey(profiler);
	return stack_sources_set_need(&profiler->sources, NEED_SURVEY, false);
}
