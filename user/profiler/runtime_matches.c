#include "profiler/runtime_matches.h"

#include "base/cleanup.h"
#include "base/near.h"
#include "binaries/runtime_regions.h"

#include <string.h>

static struct runtime_frame frame_of(const struct runtime_function *function)
{
	return (struct runtime_frame){function->name, function->module, .source = function->source};
}

static int try_new_specs(struct runtime_frames *frames, struct runtime_function *function)
{
	const struct runtime *runtime = frames->runtimes[function->runtime];
	const struct request *request = frames->binaries->request;
	const struct runtime_frame frame = frame_of(function);
	int status = 0;

	for (; !status && function->specs_tried < request->regions.count; function->specs_tried++) {
		const struct region_spec *spec = &request->regions.items[function->specs_tried];

		if (spec->kind == runtime->kind &&
		    runtime_name_matches(runtime, spec->begin, &frame))
			status = binaries_find_runtime_region(
				frames->binaries, function->specs_tried, frame.name,
				frame.source ?: frame.module ?: runtime->file, &function->region);
	}
	return status;
}

int runtime_matches_find(struct runtime_frames *frames, struct code_location location,
			 const struct region **region, bool *may_hide_region)
{
	struct runtime_function *function;
	int status = runtime_frames_find(frames, location, &function, &(uint32_t){})
			     ?: function ? try_new_specs(frames, function)
					 : 0;

	*region = function && function->region < USER_REGION_LIMIT
			  ? &frames->binaries->regions.all.items[function->region]
			  : nullptr;
	*may_hide_region |= (!function || function->may_skip_callers) &&
			    request_has_kind(frames->binaries->request,
					     frames->runtimes[runtime_of(location)]->kind);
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

/* A -r that matches nothing gets the advice with its own message. */
static bool needs_note(const struct binaries *binaries, enum region_kind kind)
{
	const struct request *request = binaries->request;

	for (size_t i = 0; !request->interval_ns && i < request->regions.count; i++)
		if (request->regions.items[i].kind == kind && !spec_is_matched(&binaries->specs[i]))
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
	}
	return status;
}
