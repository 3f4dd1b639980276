#include "probes/plan.h"

#include "base/cleanup.h"
#include "probes/call_cost.h"
#include "probes/ifunc_choices.h"

enum {
	BODIES_LIMIT = 4096
};

static int compare_sites(const void *left, const void *right)
{
	const struct site *one = left, *other = right;

	return COMPARE((uintptr_t)one->file, (uintptr_t)other->file)
		       ?: COMPARE(one->address, other->address)
		       ?: COMPARE(one->action.role, other->action.role)
		       ?: COMPARE(one->action.condition, other->action.condition);
}

/* Bodies may share exits, and both ways out of a branch may be exits. */
static bool merge(struct site *kept, const struct site *site)
{
	if (kept->file != site->file || kept->address != site->address ||
	    kept->action.role != site->action.role)
		return false;
	kept->action.flags |= site->action.flags;
	if (kept->action.condition != site->action.condition)
		kept->action.condition = CONDITION_ALWAYS;
	return true;
}

static void tidy_sites(struct plan *plan)
{
	size_t count = 0;

	ARRAY_SORT(&plan->sites, compare_sites);
	ARRAY_EACH(site, &plan->sites)
		if (!count || !merge(&plan->sites.items[count - 1], site))
			plan->sites.items[count++] = *site;
	plan->sites.count = count;
}

/* A pass of a span hits one of its begins, and one of its ends. */
static struct call_cost cost_of_spans(const struct plan *plan)
{
	struct call_cost begins = {}, ends = {};

	ARRAY_EACH(site, &plan->sites) {
		if (site->action.role == SITE_BEGIN)
			begins = call_cost_either(begins, call_cost_of_site(site));
		else if (site->action.role == SITE_END)
			ends = call_cost_either(ends, call_cost_of_site(site));
	}
	return call_cost_add(begins, ends);
}

int plan_region(struct code_file *file, const struct region_match *match,
		const struct plan_options *options, struct plan *plan)
{
	static void (*const by_shape[])(struct planner *) = {
		[SHAPE_FUNCTION] = plan_function,  [SHAPE_PAIR] = plan_pair,
		[SHAPE_USDT] = plan_static_probes, [SHAPE_MARKER] = plan_markers,
		[SHAPE_LINES] = plan_lines,
	};
	struct planner planner = {file, match, options, plan, 0};
	struct region_match chosen = *match;

	*plan = (struct plan){};
	chosen.begins = chosen.ends = (code_points){};
	code_file_refresh(file);
	for (size_t i = 0; i < options->file_count; i++)
		code_file_refresh(options->files[i]);
	if (match->refusal)
		planner_refuse(&planner, "%s", match->refusal);
	if (match->missing)
		planner_miss(&planner, "%s", match->missing);
	if (match->extra)
		planner_note_extra(&planner, "%s", match->extra);
	ifunc_choices_expand(&planner, &chosen);
	planner.match = &chosen;
	if (chosen.begins.count > BODIES_LIMIT || chosen.ends.count > BODIES_LIMIT)
		planner_refuse(&planner, "it starts or ends in more than %d places", BODIES_LIMIT);
	if (!plan->refusal && !planner.status)
		by_shape[match->shape](&planner);
	ARRAY_FREE(&chosen.begins);
	ARRAY_FREE(&chosen.ends);
	if (!plan->sites.count)
		planner_refuse(&planner, "it has no code of its own");
	if (planner.status) {
		plan_free(plan);
	} else if (plan->refusal) {
		char *refusal = TAKE(plan->refusal);

		plan_free(plan);
		plan->refusal = refusal;
	} else {
		tidy_sites(plan);
		plan->cost = call_cost_either(plan->cost, cost_of_spans(plan));
	}
	return planner.status;
}
