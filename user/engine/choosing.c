/*
 * -r auto. Stacks are taken from the start, and wait in the maps. Functions that are chosen from
 * them before they are taken out get their totals for all of that time, and only lack its calls.
 */
#include "engine/run.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/shell.h"
#include "stacks/jit_list.h"

#include <sys/param.h>

static constexpr uint64_t SHORTEST_SURVEY_NS = NS_PER_S;
static constexpr uint64_t USUAL_SURVEY_NS = 2 * NS_PER_S;
static constexpr uint64_t LONGEST_SURVEY_NS = 5 * NS_PER_S;
/* Stacks that have shown nothing in this time would only dilute later ones. */
static constexpr uint64_t STALE_SURVEY_NS = 10 * NS_PER_S;
enum {
	CHOSEN_LIMIT = 32,
	SURVEYS_PER_DURATION = 5,
	LOOK_SPACING = 4, /* each look at a whole run comes this many times later than the last */
};

int choosing_prepare(const struct request *asked, struct request *own)
{
	*own = *asked;
	own->surveys = request_has_kind(asked, REGION_AUTO);
	own->regions = (typeof(own->regions)){};
	/* With room for all, the regions never move. */
	own->regions.capacity = asked->regions.count + CHOSEN_LIMIT;
	own->regions.items = calloc(own->regions.capacity, sizeof(*own->regions.items));
	if (!own->regions.items)
		return -ENOMEM;
	ARRAY_EACH(spec, &asked->regions)
		own->regions.items[own->regions.count++] = *spec;
	return 0;
}

void choosing_free(struct request *own)
{
	ARRAY_EACH(spec, &own->regions)
		if (spec->is_chosen)
			region_spec_free(spec);
	ARRAY_FREE(&own->regions);
}

/* Nothing is lost by starting again, and then the calls are counted from the start too. */
static bool can_start_again(const struct request *request)
{
	return !request->command && !request->interval_ns;
}

static uint64_t first_survey_ns(const struct request *request)
{
	if (!can_start_again(request) && !request->is_service)
		return SHORTEST_SURVEY_NS;
	if (!request->duration_ns)
		return USUAL_SURVEY_NS;
	return MIN(MAX(request->duration_ns / SURVEYS_PER_DURATION, SHORTEST_SURVEY_NS),
		   LONGEST_SURVEY_NS);
}

int choosing_start(struct run *run)
{
	struct choosing *choosing = &run->choosing;
	uint64_t survey_ns =
		MIN(first_survey_ns(run->request), run->request->duration_ns ?: UINT64_MAX);

	choosing->is_open = run->request->surveys;
	choosing->from_ns = run->collector.from_ns;
	choosing->due_ns = choosing->from_ns + survey_ns;
	choosing->may_start_again = choosing->is_open && can_start_again(run->request);
	if (!choosing->may_start_again)
		return 0;
	return delivery_say(&run->delivery, "choosing functions from %.3g s of stacks",
			    (double)survey_ns / NS_PER_S);
}

static bool has_region(const struct request *request, const char *text)
{
	ARRAY_EACH(spec, &request->regions)
		if (strcmp(spec->text, text) == 0)
			return true;
	return false;
}

/* The names are the target's, and -r may read one as a glob, as another kind, or not at all. */
static int add_region(struct request *request, const char *text)
{
	struct region_spec spec;
	int status;

	if (request->regions.count == request->regions.capacity || has_region(request, text) ||
	    strpbrk(text, "\r\n"))
		return 0;
	status = region_spec_parse(text, &spec, &(struct error){});
	if (status)
		return status == -ENOMEM ? status : 0;
	spec.is_chosen = true;
	if (REGION_KINDS[spec.kind].shape == SHAPE_FUNCTION && spec.kind != REGION_AUTO &&
	    !region_spec_is_symbol_glob(&spec))
		return ARRAY_ADD(&request->regions, spec);
	region_spec_free(&spec);
	return 0;
}

static int choose(struct run *run, uint64_t now_ns)
{
	CLEANUP(choice_free) struct choice choice = {};
	bool is_one_program = run->request->command || selection_has_only_pids(&run->selection);
	const struct survey *survey;
	int status = profiler_survey(run->profiler, now_ns - run->choosing.from_ns, &survey)
			     ?: choice_make(survey, !is_one_program, &choice);

	ARRAY_EACH(text, &choice.regions)
		status = status ?: add_region(run->choosing.request, *text);
	return status;
}

/* As options for a shell. NULL without memory. */
static char *chosen_words(const struct request *request)
{
	char *words = nullptr;
	size_t size;
	FILE *stream = open_memstream(&words, &size);

	if (!stream)
		return nullptr;
	ARRAY_EACH(spec, &request->regions) {
		AUTO_FREE char *quoted = spec->is_chosen ? shell_quote(spec->text) : nullptr;

		if (quoted)
			fprintf(stream, " -r %s", quoted);
	}
	fclose(stream);
	return words;
}

static int say_choice(struct run *run)
{
	AUTO_FREE char *words = chosen_words(run->request);

	return words ? delivery_say(&run->delivery, "chose%s", words) : -ENOMEM;
}

/* With `is_last`, the new regions need no probes. */
static int look(struct run *run, bool is_last)
{
	size_t known = run->request->regions.count;
	int status = choose(run, clock_ns(CLOCK_MONOTONIC));

	if (status || known == run->request->regions.count)
		return status;
	if (!is_last && run->choosing.may_start_again) {
		run->starts_again = true;
		run->is_measuring = false;
		return say_choice(run);
	}
	return placement_take_regions(run->placement, known, !is_last);
}

static int look_when_due(struct run *run, uint64_t now_ns)
{
	struct choosing *choosing = &run->choosing;
	int status = look(run, false);

	if (status || !run->is_measuring)
		return status;
	if (TAKE_OR(choosing->may_start_again, false))
		status =
			delivery_say(&run->delivery, "measuring; no function has stood out so far");
	/* Planning is a start, like the run's own. */
	run->following.is_start = true;
	choosing->due_ns = now_ns + SHORTEST_SURVEY_NS;
	if (request_has_chosen(run->request)) {
		/* Calls are a lower bound until the interval ends. */
		run->wanted.snapshot = true;
		choosing->is_open &= !run->request->interval_ns;
		choosing->due_ns = choosing->from_ns + LOOK_SPACING * (now_ns - choosing->from_ns);
		return status ?: governor_admit(run->governor);
	}
	if (now_ns - choosing->from_ns > STALE_SURVEY_NS) {
		profiler_forget_survey(run->profiler);
		choosing->from_ns = now_ns;
	}
	return status;
}

uint64_t choosing_due_ns(const struct run *run)
{
	const struct choosing *choosing = &run->choosing;

	return choosing->is_open && (choosing->may_start_again || !choosing->has_drained)
		       ? choosing->due_ns
		       : UINT64_MAX;
}

int choosing_step(struct run *run, uint64_t now_ns)
{
	return !run->is_last && now_ns >= choosing_due_ns(run) ? look_when_due(run, now_ns) : 0;
}

int choosing_before_stacks(void *context, bool is_last)
{
	struct run *run = context;
	struct choosing *choosing = &run->choosing;
	bool had_drained = TAKE_OR(choosing->has_drained, true);
	bool has_later_chance =
		!is_last && (choosing->may_start_again || run->request->interval_ns);
	int status;

	if (!choosing->is_open || has_later_chance)
		return 0;
	status = had_drained ? 0 : look(run, is_last);
	profiler_stop_gathering(run->profiler);
	return status;
}

/* A result with no regions suggests -r auto, which would name nothing without these steps. */
static int add_preparations(const struct request *request, struct snapshot *snapshot)
{
	AUTO_FREE char *advice = nullptr;

	if (request->regions.count || request->profile || request->interval_ns ||
	    request->targets.count != 1 || request->targets.items[0].kind != TARGET_PID)
		return 0;
	advice = jit_preparations(request->targets.items[0].pid);
	return advice ? snapshot_add_note(snapshot, "%s", advice) : 0;
}

int choosing_after_snapshot(struct run *run, bool is_last, struct snapshot *snapshot)
{
	struct choosing *choosing = &run->choosing;
	const struct request *request = run->request;
	AUTO_FREE char *words = nullptr;
	bool is_over = request->surveys && !choosing->is_open;
	int status;

	if (!request_has_kind(request, REGION_AUTO))
		return add_preparations(request, snapshot);
	/* All of the next interval's stacks are in the maps. */
	choosing->has_drained = false;
	status = is_over   ? profiler_end_survey(run->profiler)
		 : is_last ? 0
			   : choosing_step(run, clock_ns(CLOCK_MONOTONIC));
	if (!request_has_chosen(request))
		return status ?: !is_last ? 0 : snapshot_add_note(snapshot, AUTO_FOUND_NOTHING);
	words = chosen_words(request);
	return status ?: words ? snapshot_add_note(snapshot, "-r auto chose:\n%s", words) : -ENOMEM;
}
