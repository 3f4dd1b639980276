/* What the files of this folder share. */
#pragma once

#include "profiler/goroutine_poller.h"
#include "profiler/growth.h"
#include "profiler/profiler.h"
#include "profiler/recording.h"
#include "profiler/sources.h"

struct profiler {
	const struct request *request;
	struct kernel *kernel;
	struct binaries *binaries;
	unsigned copied_counters;
	struct error late_failure; /* of loading when the stacks turned out to be needed */
	struct stack_sources sources;
	struct profile_files files;
	struct recording recording;
	struct growth growth;
	struct goroutine_poller poller;
	struct survey survey;
	uint32_t unsurveyed_generation; /* of the tallies */
	bool has_started, is_surveying;
	size_t unprobed_count;
	uint64_t unprobed_until_ns;
	uint64_t tallies_taken;
	uint64_t drops[PROFILE_DROP_COUNT], hooks_ns, tables_unfit; /* as last reported */
};

static inline volatile struct profile_control *control_of(const struct profiler *profiler)
{
	return stack_sampler_control(profiler->sources.stack_sampler);
}

/* survey.c: adds the tallies that are new to the survey. */
int survey_gather(struct profiler *profiler);

/* tallies.c: moves the tallies out of the maps, into `sums` and the profile's recording. */
int tallies_take(struct profiler *profiler, const struct result_inputs *inputs,
		 struct stack_sums *sums);
