/* Source lines and inlined copies, as spans. */
#include "base/cleanup.h"
#include "probes/go.h"
#include "probes/piece.h"
#include "probes/references.h"

enum {
	PIECES_LIMIT = 1000,
	NAMED_LIMIT = 3, /* places in one message */
};

struct omissions {
	size_t count;
	const char *first_doubt;
	struct error places;
};

static void omit(struct omissions *omissions, const struct code_piece *piece, const char *doubt)
{
	struct error *places = &omissions->places;

	if (!omissions->count)
		omissions->first_doubt = doubt;
	if (omissions->count < NAMED_LIMIT)
		error_set(places, 0, "%s%s%.200s", places->text, omissions->count ? ", " : "",
			  piece->where ?: "an unnamed function");
	else if (omissions->count == NAMED_LIMIT)
		error_set(places, 0, "%s and elsewhere", places->text);
	omissions->count++;
}

static void add_span_site(struct planner *planner, const struct flow *flow, struct spot spot,
			  enum site_role role)
{
	struct site *site = planner_add(planner, flow, spot, role);

	if (!site)
		return;
	site->action.flags |= SITE_NESTS;
	if (role == SITE_BEGIN && !planner->match->is_go && !flow->has_doubtful_depths &&
	    flow->steps.items[spot.step].depths.stack != UNKNOWN_DEPTH)
		planner_anchor(flow, site);
}

static bool piece_holds(const struct code_piece *piece, uint64_t address)
{
	ARRAY_EACH(range, &piece->ranges)
		if (range_holds(*range, address))
			return true;
	return false;
}

/* gcc describes a .part that it inlined back into its head as one more copy of the function. */
static bool is_within_a_call(const struct region_match *match, const struct code_piece *piece)
{
	if (references_is_body(match, piece->function))
		return true;
	for (const struct code_piece *other = match->pieces.items; other < piece; other++)
		if (other->function == piece->function && piece->ranges.count &&
		    piece_holds(other, piece->ranges.items[0].address))
			return true;
	return false;
}

static void add_piece(struct planner *planner, const struct code_piece *piece, bool is_inlined,
		      struct omissions *omissions)
{
	const struct flow *flow = planner_flow(planner, planner->file, piece->function);
	CLEANUP(piece_bounds_free) struct piece_bounds bounds = {};

	if (!flow)
		return;
	if (is_inlined && is_within_a_call(planner->match, piece)) {
		if (flow_calls_itself(flow) && references_is_body(planner->match, piece->function))
			omit(omissions, piece, "it was inlined into itself");
		return;
	}
	if (planner->match->is_go && !flow->flaw)
		bounds.doubt = go_unmeasurable(flow);
	if (!bounds.doubt &&
	    !planner_check(planner, piece_bounds_find(flow, piece, is_inlined, &bounds)))
		return;
	if (bounds.doubt) {
		omit(omissions, piece, bounds.doubt);
		return;
	}
	ARRAY_EACH(spot, &bounds.begins)
		add_span_site(planner, flow, *spot, SITE_BEGIN);
	ARRAY_EACH(spot, &bounds.ends)
		add_span_site(planner, flow, *spot, SITE_END);
}

static void add_pieces(struct planner *planner, bool is_inlined, struct omissions *omissions)
{
	const struct region_match *match = planner->match;

	ARRAY_EACH(piece, &match->pieces) {
		if (match->pieces.count > PIECES_LIMIT)
			omit(omissions, piece, "there are more than 1000 copies");
		else
			add_piece(planner, piece, is_inlined, omissions);
	}
}

void plan_inlined_copies(struct planner *planner)
{
	struct omissions omissions = {};

	add_pieces(planner, true, &omissions);
	planner->plan->why = planner->plan->why ?: "it is inlined everywhere";
	if (omissions.count && planner->plan->sites.count)
		planner_miss(planner, "it was inlined in %s: %s; mark it noinline to count them",
			     omissions.places.text, omissions.first_doubt);
	else if (omissions.count)
		planner_refuse(
			planner,
			"it exists only inlined, in %s, and has no certain bounds there: %s; mark it noinline",
			omissions.places.text, omissions.first_doubt);
}

void plan_lines(struct planner *planner)
{
	struct omissions omissions = {};

	add_pieces(planner, false, &omissions);
	planner->plan->why = "it runs between source lines";
	if (omissions.count && planner->plan->sites.count)
		planner_miss(planner, "passes are missing in %s: %s", omissions.places.text,
			     omissions.first_doubt);
	else if (omissions.count)
		planner_refuse(
			planner,
			"the lines have no certain start and end in %s: %s; choose other lines, or put markers around them",
			omissions.places.text, omissions.first_doubt);
}
