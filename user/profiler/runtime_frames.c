#include "profiler/runtime_frames.h"

#include "base/cleanup.h"
#include "binaries/runtime_regions.h"

#include <string.h>

static const struct runtime *const RUNTIMES[RUNTIME_COUNT] = {[RUNTIME_JIT] = &JIT_RUNTIME,
							      [RUNTIME_PYTHON] = &PYTHON_RUNTIME};

/* Past this, a run with no end forgets its frames, most of which are of processes long gone. */
static constexpr size_t MANY_FRAMES = 1 << 17;

int runtime_frames_open(struct binaries *binaries, struct stack_sampler *sampler,
			struct runtime_frames **opened)
{
	struct runtime_frames *frames = *opened = calloc(1, sizeof(*frames));
	int status = frames ? binaries_reserve_regions(binaries) : -ENOMEM;

	for (enum runtime_id id = 0; !status && id < RUNTIME_COUNT; id++) {
		frames->binaries = binaries;
		status = RUNTIMES[id]->open(sampler, &frames->states[id]);
		frames->runtimes[id] = status ? nullptr : RUNTIMES[id];
	}
	return status;
}

static void forget_frames(struct runtime_frames *frames)
{
	ARRAY_EACH(function, &frames->functions) {
		free(function->name);
		free(function->module);
		free(function->source);
	}
	ARRAY_FREE(&frames->functions);
	ARRAY_FREE(&frames->frames);
	lookup_free(&frames->function_index);
	lookup_free(&frames->frame_index);
}

void runtime_frames_close(struct runtime_frames *frames)
{
	if (!frames)
		return;
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
		if (frames->runtimes[id])
			frames->runtimes[id]->close(frames->states[id]);
	forget_frames(frames);
	free(frames);
}

static bool is_wanted(const struct request *request, const struct runtime *runtime)
{
	return runtime && (request->profile || request->slowest || request->surveys ||
			   request_has_kind(request, runtime->kind));
}

bool runtime_frames_are_urgent(const struct runtime_frames *frames)
{
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
		if (frames->runtimes[id] && frames->runtimes[id]->is_urgent &&
		    frames->runtimes[id]->is_urgent(frames->states[id]))
			return true;
	return false;
}

int runtime_frames_see_process(struct runtime_frames *frames, const struct mappings *mappings)
{
	int status = 0;

	for (enum runtime_id id = 0; !status && id < RUNTIME_COUNT; id++)
		if (is_wanted(frames->binaries->request, frames->runtimes[id]) &&
		    frames->runtimes[id]->see_process)
			status = frames->runtimes[id]->see_process(frames->states[id], mappings);
	return status;
}

int runtime_frames_see_file(struct runtime_frames *frames, uint32_t number, struct elf_file *file)
{
	int status = 0;

	for (enum runtime_id id = 0; !status && id < RUNTIME_COUNT; id++)
		if (is_wanted(frames->binaries->request, frames->runtimes[id]) &&
		    frames->runtimes[id]->see_file)
			status = frames->runtimes[id]->see_file(frames->states[id], number, file);
	return status;
}

bool runtime_frames_is_machinery(const struct runtime_frames *frames, uint32_t file,
				 const char *symbol)
{
	ARRAY_EACH(spec, &frames->binaries->request->regions)
		if (!spec_is_of_runtime(spec) && spec->kind != REGION_AUTO && !spec->is_chosen)
			return false;
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
		if (frames->runtimes[id] && frames->runtimes[id]->is_machinery &&
		    frames->runtimes[id]->is_machinery(frames->states[id], file, symbol))
			return true;
	return false;
}

int runtime_frames_refresh(struct runtime_frames *frames)
{
	int status = 0;

	if (frames->frames.count > MANY_FRAMES && !frames->binaries->request->profile)
		forget_frames(frames);
	for (enum runtime_id id = 0; !status && id < RUNTIME_COUNT; id++)
		if (frames->runtimes[id] && frames->runtimes[id]->refresh)
			status = frames->runtimes[id]->refresh(frames->states[id]);
	return status;
}

int runtime_frames_end_batch(struct runtime_frames *frames)
{
	int status = 0;

	for (enum runtime_id id = 0; !status && id < RUNTIME_COUNT; id++)
		if (frames->runtimes[id] && frames->runtimes[id]->end_batch)
			status = frames->runtimes[id]->end_batch(frames->states[id]);
	return status;
}

static int number_function(struct runtime_frames *frames, enum runtime_id runtime,
			   const struct runtime_frame *frame, size_t *index)
{
	const char *texts[] = {frame->name, frame->module, frame->source};
	const uint32_t key[] = {runtime, frame->owner, frame->may_skip_callers,
				frame->may_have_inlined_code};
	struct runtime_function *added;

	*index = frames->functions.count;
	if (lookup_intern(&frames->function_index, key, sizeof(key), texts, LENGTH(texts), index))
		return -ENOMEM;
	if (*index < frames->functions.count)
		return 0;
	added = ARRAY_PUSH(&frames->functions);
	if (!added)
		return -ENOMEM;
	*added = (struct runtime_function){.runtime = runtime,
					   .may_skip_callers = frame->may_skip_callers,
					   .may_have_inlined_code = frame->may_have_inlined_code,
					   .is_interpreter = frame->is_interpreter,
					   .region = USER_REGION_LIMIT};
	return optional_copy(&added->name, frame->name) ?: optional_copy(&added->module, frame->module) ?: optional_copy(&added->source, frame->source);
}

int runtime_frames_find(struct runtime_frames *frames, struct code_location location,
			struct runtime_function **function, uint32_t *line)
{
	enum runtime_id id = runtime_of(location);
	size_t index = frames->frames.count, number;

	*function = nullptr;
	*line = 0;
	if (!lookup_find(&frames->frame_index, &location, sizeof(location), &index)) {
		struct runtime_frame frame = {};
		int status = frames->runtimes[id]->describe(frames->states[id], location, &frame);

		if (status || !frame.name)
			return status;
		if (number_function(frames, id, &frame, &number) ||
		    ARRAY_ADD(&frames->frames, (struct named_frame){number, frame.line}) ||
		    lookup_set(&frames->frame_index, &location, sizeof(location), index))
			return -ENOMEM;
	}
	*function = &frames->functions.items[frames->frames.items[index].function];
	*line = frames->frames.items[index].line;
	return 0;
}

int runtime_frames_learn(struct runtime_frames *frames, const struct code_location *locations,
			 size_t count)
{
	struct runtime_function *function;
	uint32_t line;
	int status = 0;

	for (size_t i = 0; !status && i < count; i++)
		if (is_runtime_location(locations[i]))
			status = runtime_frames_find(frames, locations[i], &function, &line);
	return status;
}

int runtime_frames_add_location(struct runtime_frames *frames, struct code_location location,
				struct profile *profile, uint32_t *index)
{
	const struct runtime *runtime = frames->runtimes[runtime_of(location)];
	struct profile_location named = {(char *)runtime->unnamed, .file = (char *)runtime->file};
	struct runtime_function *function;
	int status = runtime_frames_find(frames, location, &function, &named.line);

	if (function) {
		named.function = function->name;
		named.source = function->source ?: function->module;
	}
	return status ?: profile_add_location(profile, &named, index);
}

char *runtime_frames_advice(const struct runtime_frames *frames, enum runtime_id runtime,
			    bool explains_miss)
{
	char *text = nullptr;
	size_t size = 0;
	FILE *advice = frames->runtimes[runtime] && frames->runtimes[runtime]->advise
			       ? open_memstream(&text, &size)
			       : nullptr;

	if (!advice)
		return nullptr;
	frames->runtimes[runtime]->advise(frames->states[runtime], advice);
	if (explains_miss && frames->runtimes[runtime]->explain_miss)
		frames->runtimes[runtime]->explain_miss(frames->states[runtime], advice);
	fclose(advice);
	if (!size)
		free(TAKE(text));
	return text;
}
