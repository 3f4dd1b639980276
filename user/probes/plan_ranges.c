/* Source lines and inlined copies, as spans. */
#include "base/cleanup.h"
#include "probes/go.h"
#include "probes/range_bounds.h"
#include "probes/references.h"

enum {
	INSTANCES_LIMIT = 1000,
	NAMED_LIMIT = 3, /* locations in one message */
};

struct omissions {
	size_t count;
	const char *first_reason;
	struct error locations;
};

static void omit(struct omissions *omissions, const struct address_ranges *instance,
		 const char *reason)
{
	struct error *locations = &omissions->locations;

	if (!omissions->count)
		omissions->first_reason = reason;
	if (omissions->count < NAMED_LIMIT)
		error_set(locations, 0, "%s%s%.200s", locations->text, omissions->count ? ", " : "",
			  instance->where ?: "an unnamed function");
	else if (omissions->count == NAMED_LIMIT)
		error_set(locations, 0, "%s and elsewhere", locations->text);
	omissions->count++;
}

static void add_span_site(struct planner *planner, const struct flow *flow, struct spot spot,
			  enum site_role role)
{
	struct site *site = planner_add(planner, flow, spot, role);

	if (!site)
		return;
	site->action.flags |= SITE_NESTS;
	if (role == SITE_BEGIN && !planner->match->is_go && !flow->has_conflicting_depths &&
	    flow->steps.items[spot.step].depths.stack != UNKNOWN_DEPTH)
		planner_anchor(flow, site);
}

static bool instance_contains(const struct address_ranges *instance, uint64_t address)
{
	ARRAY_EACH(range, &instance->ranges)
		if (range_contains(*range, address))
			return true;
	return false;
}

/* gcc describes a .part that it inlined back into its head as one more copy of the function. */
static bool is_within_a_call(const struct region_match *match,
			     const struct address_ranges *instance)
{
	if (references_is_body(match, instance->function))
		return true;
	for (const struct address_ranges *other = match->instances.items; other < instance; other++)
		if (other->function == instance->function && instance->ranges.count &&
		    instance_contains(other, instance->ranges.items[0].address))
			return true;
	return false;
}

static void add_instance(struct planner *planner, const struct address_ranges *instance,
			 bool is_inlined, struct omissions *omissions)
{
	const struct flow *flow = planner_flow(planner, planner->file, instance->function);
	CLEANUP(range_bounds_free) struct range_bounds bounds = {};

	if (!flow)
		return;
	if (is_inlined && is_within_a_call(planner->match, instance)) {
		if (flow_calls_itself(flow) &&
		    references_is_body(planner->match, instance->function))
			omit(omissions, instance, "it was inlined into itself");
		return;
	}
	if (planner->match->is_go && !flow->flaw)
		bounds.problem = go_unmeasurable(flow);
	if (!bounds.problem &&
	    !planner_check(planner, range_bounds_find(flow, instance, is_inlined, &bounds)))
		return;
	if (bounds.problem) {
		omit(omissions, instance, bounds.problem);
		return;
	}
	ARRAY_EACH(spot, &bounds.begins)
		add_span_site(planner, flow, *spot, SITE_BEGIN);
	ARRAY_EACH(spot, &bounds.ends)
		add_span_site(planner, flow, *spot, SITE_END);
}

static void add_instances(struct planner *planner, bool is_inlined, struct omissions *omissions)
{
	const struct region_match *match = planner->match;

	ARRAY_EACH(instance, &match->instances) {
		if (match->instances.count > INSTANCES_LIMIT)
			omit(omissions, instance, "there are more than 1000 copies");
		else
			add_instance(planner, instance, is_inlined, omissions);
	}
}

void plan_inlined_copies(struct planner *planner)
{
	struct omissions omissions = {};

	add_instances(planner, true, &omissions);
	planner->plan->why = planner->plan->why ?: "it is inlined everywhere";
	if (omissions.count && planner->plan->sites.count)
		planner_miss(
			planner,
			"its calls and latency leave out where it was inlined in %s: %s; mark it noinline to count them",
			omissions.locations.text, omissions.first_reason);
	else if (omissions.count)
		planner_refuse(
			planner,
			"it exists only inlined, in %s, and has no certain bounds there: %s; mark it noinline",
			omissions.locations.text, omissions.first_reason);
}

void plan_lines(struct planner *planner)
{
	struct omissions omissions = {};

	add_instances(planner, false, &omissions);
	planner->plan->why = "it runs between source lines";
	if (omissions.count && planner->plan->sites.count)
		planner_miss(planner, "its calls and latency leave out passes in %s: %s",
			     omissions.locations.text, omissions.first_reason);
	else if (omissions.count)
		planner_refuse(
			planner,
			"the lines have no certain start and end in %s: %s; choose other lines, or put markers around them",
			omissions.locations.text, omissions.first_reason);
}
