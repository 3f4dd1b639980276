#include "profiler/runtime_matches.h"

#include "base/cleanup.h"
#include "base/near.h"
#include "binaries/runtime_regions.h"
#include "profiler/unseen_functions.h"

#include <string.h>
#include <sys/param.h>

static struct runtime_frame frame_of(const struct runtime_function *function)
{
	return (struct runtime_frame){function->name, function->module, .source = function->source};
}

static void try_new_specs(struct runtime_frames *frames, struct runtime_function *function)
{
	const struct runtime *runtime = frames->runtimes[function->runtime];
	const struct request *request = frames->binaries->request;
	const struct runtime_frame frame = frame_of(function);

	for (; function->specs_tried < request->regions.count; function->specs_tried++) {
		const struct region_spec *spec = &request->regions.items[function->specs_tried];

		if (spec->kind != runtime->kind ||
		    !runtime_name_matches(runtime, spec->begin, &frame))
			continue;
		binaries_note_runtime_match(frames->binaries, function->specs_tried);
		if (!TAKE_OR(function->is_matched, true))
			function->spec = function->specs_tried;
	}
}

/* Gives NULL if no -r matches the function, or there is no room. */
static int find_region(struct runtime_frames *frames, struct runtime_function *function,
		       struct code_location location, struct region **region)
{
	const struct runtime *runtime = frames->runtimes[function->runtime];
	int status;

	try_new_specs(frames, function);
	*region = binaries_runtime_region(frames->binaries, function->region);
	if (*region || !function->is_matched ||
	    (TAKE_OR(function->has_asked, true) &&
	     binaries_regions_in_use(frames->binaries) >= USER_REGION_LIMIT))
		return 0;
	status = binaries_find_runtime_region(frames->binaries, function->spec, function->name,
					      function->source ?: function->module ?: runtime->file,
					      region);
	if (!*region)
		return status;
	function->region = (*region)->id;
	(*region)->may_be_interpreted = runtime->is_interpreter;
	if (runtime->may_be_inlined && !(*region)->may_be_inlined)
		(*region)->may_be_inlined =
			runtime->may_be_inlined(frames->states[function->runtime], location);
	return status;
}

static bool is_asked_for(const struct runtime_frames *frames, enum runtime_id id)
{
	return frames->runtimes[id] &&
	       request_has_kind(frames->binaries->request, frames->runtimes[id]->kind);
}

static void count_interpreted(struct stack_hiding *hiding, bool is_interpreter)
{
	hiding->interpreted_frames += is_interpreter && hiding->interpreted_frames < UINT8_MAX;
}

static void see_native_frame(struct stack_matching *stack, struct code_location location)
{
	const struct runtime_frames *frames = stack->frames;

	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
		if (is_asked_for(frames, id) && frames->runtimes[id]->is_interpreter)
			count_interpreted(&stack->hiding, frames->runtimes[id]->is_interpreter(
								  frames->states[id], location));
}

int runtime_matches_find(struct stack_matching *stack, struct code_location location,
			 const struct region **found)
{
	struct runtime_function *function;
	struct region *region = nullptr;
	int status;

	*found = nullptr;
	if (!is_runtime_location(location)) {
		see_native_frame(stack, location);
		return 0;
	}
	status = runtime_frames_find(stack->frames, location, &function, &(uint32_t){});
	if (status || !is_asked_for(stack->frames, runtime_of(location)))
		return status;
	stack->hiding.has_unnamed_code |= !function || function->may_skip_callers;
	if (!function)
		return 0;
	status = find_region(stack->frames, function, location, &region);
	if (region) {
		region->was_on_stack = true;
		region->last_aggregate = stack->aggregate;
		region->interpreted_callers =
			MIN(region->interpreted_callers, stack->hiding.interpreted_frames);
	}
	stack->hiding.may_have_inlined_code |= function->may_have_inlined_code;
	count_interpreted(&stack->hiding, function->is_interpreter);
	*found = region;
	return status;
}

struct search {
	const struct runtime *runtime;
	struct near_names near;
	struct near_names near_end; /* to the last part of what was asked for */
	bool is_known;
};

static int offer(void *context, const struct runtime_frame *function)
{
	struct search *search = context;

	search->is_known |= runtime_name_matches(search->runtime, search->near.wanted, function);
	for (const char *name = function->name; name;
	     name = runtime_shorter_name(search->runtime, name))
		near_offer(&search->near, name);
	near_offer(&search->near_end, function->name);
	return 0;
}

/* Each of its lines goes under the message. */
static void add_advice(char *advice, struct error *message)
{
	for (const char *line; (line = strsep(&advice, "\n")) && *line;) {
		size_t length = strlen(message->text);

		snprintf(message->text + length, sizeof(message->text) - length, "\n  %s", line);
	}
}

static int diagnose(const struct runtime_frames *frames, enum runtime_id id,
		    const struct region_spec *spec, bool has_ended, struct error *message)
{
	const char *dot = strrchr(spec->begin, '.');
	struct search search = {frames->runtimes[id], .near.wanted = spec->begin,
				.near_end.wanted = dot && dot[1] ? dot + 1 : spec->begin};
	AUTO_FREE char *advice = runtime_frames_advice(frames, id, has_ended);
	const char *noun = REGION_KINDS[spec->kind].noun;
	char near[sizeof(search.near.best) + 32];

	ARRAY_EACH(function, &frames->functions)
		if (function->runtime == id)
			offer(&search,
			      &(struct runtime_frame){function->name, .module = function->module});
	if (search.runtime->list && search.runtime->list(frames->states[id], offer, &search))
		return error_set(message, -ENOMEM, "out of memory");
	if (!has_ended && (search.is_known || !advice))
		return 0;
	if (search.is_known)
		error_set(message, 0, "'%s' matches a %s, but no stack showed it", spec->what,
			  noun);
	else
		error_set(message, 0, "no %s matches '%s' %s%s", noun, spec->what,
			  has_ended ? "on any stack that was taken" : "so far",
			  near_advice(search.near.count ? &search.near : &search.near_end, near,
				      sizeof(near)));
	add_advice(advice, message);
	return has_ended && !search.is_known ? -ENOENT : 0;
}

int runtime_matches_diagnose(const struct runtime_frames *frames, const struct region_spec *spec,
			     bool has_ended, struct error *message)
{
	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
		if (frames->runtimes[id] && frames->runtimes[id]->kind == spec->kind)
			return diagnose(frames, id, spec, has_ended, message);
	return 0;
}

/* A -r that matches nothing gets the advice with its own message, unless -r auto chose it. */
static bool needs_note(const struct binaries *binaries, enum region_kind kind)
{
	const struct request *request = binaries->request;

	for (size_t i = 0; !request->interval_ns && i < request->regions.count; i++)
		if (request->regions.items[i].kind == kind &&
		    !request->regions.items[i].is_chosen && !spec_is_matched(&binaries->specs[i]))
			return false;
	return request->profile || request_has_kind(request, kind) ||
	       request_has_kind(request, REGION_AUTO);
}

static int add_caveat(const struct runtime *runtime, struct snapshot *snapshot)
{
	ARRAY_EACH(row, &snapshot->regions)
		if (runtime && runtime->caveat &&
		    !optional_compare(row->prefix, REGION_KINDS[runtime->kind].prefix))
			return snapshot_add_note(snapshot, "%s", runtime->caveat);
	return 0;
}

int runtime_matches_add_notes(const struct runtime_frames *frames, struct snapshot *snapshot)
{
	int status = 0;

	for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
		AUTO_FREE char *advice =
			frames->runtimes[id] &&
					needs_note(frames->binaries, frames->runtimes[id]->kind)
				? runtime_frames_advice(frames, id, false)
				: nullptr;
		char *rest = advice;

		for (const char *line; !status && (line = strsep(&rest, "\n")) && *line;)
			status = snapshot_add_note(snapshot, "%s", line);
		status = status ?: add_caveat(frames->runtimes[id], snapshot);
		if (!status && !frames->binaries->request->interval_ns)
			status = unseen_functions_add_note(frames, id, snapshot);
	}
	return status;
}
