#include "probes/body.h"

#include "base/cleanup.h"
#include "probes/argument.h"
#include "probes/calibration.h"
#include "probes/call_cost.h"
#include "probes/entry.h"
#include "probes/exits.h"
#include "probes/return_sites.h"
#include "probes/stack.h"
#include "probes/uretprobes.h"

#include <string.h>

static constexpr struct call_cost EMULATED_HIT = {{1, 0}, {1, 0}};
static constexpr struct call_cost STEPPED_HIT = {{0, 1}, {0, 1}};

/* The plan's sites for the body are its entries, then its exits, then its return sites. */
struct body {
	struct planner *planner;
	const struct flow *flow;
	const struct code_point *point;
	size_t first_entry, first_exit;
	struct call_cost entry_cost;
};

/* A choice of sites, as --dry-run tells it. */
struct choice {
	const char *why;
	struct call_cost cost;
};

static struct site *site_at(const struct body *body, size_t index)
{
	return &body->planner->plan->sites.items[index];
}

static void flag_entries(const struct body *body, unsigned flags)
{
	for (size_t i = body->first_entry; i < body->first_exit; i++)
		site_at(body, i)->action.flags |= flags;
}

/* Completes the entries that have just been added. False if there are none. */
static bool take_entries(struct body *body)
{
	struct planner *planner = body->planner;

	body->first_exit = planner->plan->sites.count;
	body->entry_cost = (struct call_cost){};
	for (size_t i = body->first_entry; i < body->first_exit; i++) {
		struct site *site = site_at(body, i);

		site->action.return_slot = body->flow->return_slot;
		if (!body->point->is_clone && !body->point->is_part)
			argument_of_function(planner, body->point->address, &site->action);
		body->entry_cost = call_cost_either(body->entry_cost, call_cost_of_site(site));
	}
	return body->first_exit > body->first_entry && !planner->plan->refusal && !planner->status;
}

static bool add_entries(struct body *body)
{
	struct slide_limits limits = {.registers = argument_registers(body->planner),
				      .may_share_return = true};
	struct spot entry;

	if (entry_loop_branch(body->planner, body->flow))
		entry_add_in_callers(body->planner, body->flow);
	else if (entry_find(body->planner, body->flow, limits, &entry))
		planner_add(body->planner, body->flow, entry, SITE_ENTRY);
	return take_entries(body);
}

static unsigned mean_weight(struct call_cost cost)
{
	return hits_weight(cost.least) + hits_weight(cost.most);
}

/* Replaces the body's sites with a uretprobe, if it may have one and that is cheaper. */
static bool try_uretprobe(struct body *body, struct choice *choice, bool has_alternative)
{
	struct slide_limits limits = {.registers = argument_registers(body->planner),
				      .keeps_return_address = true};
	const struct site *entry = site_at(body, body->first_entry);
	const char *reason = uretprobe_allowed_because(body->planner, body->flow);
	const struct flow *flow = body->flow;
	struct call_cost cost;
	uint32_t step;

	if (!reason || entry->action.role != SITE_ENTRY)
		return false;
	step = entry->address == flow_address(flow) ? 0 : slide_forward(flow, 0, limits);
	if (step == NO_STEP || flow_instruction(flow, step)->address > entry->address)
		return false;
	cost = call_cost_add(flow_instruction(flow, step)->traits & TRAIT_EMULATED ? EMULATED_HIT
										   : STEPPED_HIT,
			     EMULATED_HIT);
	/* On x86-64 a uretprobe returns through a system call, which is cheaper than a trap. */
	if (has_alternative &&
	    mean_weight(choice->cost) <
		    mean_weight(cost) + (flow->file->architecture->link != NO_REGISTER))
		return false;
	body->planner->plan->sites.count = body->first_entry;
	planner_add(body->planner, flow, spot_at(step), SITE_ENTRY);
	take_entries(body);
	flag_entries(body, SITE_HOOKED);
	planner_add(body->planner, flow, spot_at(step), SITE_URETPROBE);
	*choice = (struct choice){reason, cost};
	return true;
}

/*
 * Callers that are not known yet get their sites at run time, and those may be emulated or
 * single-stepped.
 */
static struct call_cost cost_of_return(struct return_sites sites, bool has_unknown)
{
	return (struct call_cost){
		has_unknown || sites.stepped < sites.count ? EMULATED_HIT.least : STEPPED_HIT.least,
		has_unknown || sites.stepped ? STEPPED_HIT.most : EMULATED_HIT.most};
}

static bool beats_exits(const struct body *body, struct return_sites sites, struct exits exits)
{
	size_t weight = hits_weight((struct hits){sites.count - sites.stepped, sites.stepped});

	/* A return site that other paths also reach could be hit at any rate. */
	return sites.count && !sites.joined &&
	       mean_weight(body->entry_cost) * sites.count + 2 * weight <
		       mean_weight(exits.cost) * sites.count;
}

static void drop_exits(const struct body *body, size_t first_return_site)
{
	struct plan *plan = body->planner->plan;
	size_t count = plan->sites.count - first_return_site;

	memmove(site_at(body, body->first_exit), site_at(body, first_return_site),
		count * sizeof(struct site));
	plan->sites.count = body->first_exit + count;
	flag_entries(body, SITE_NO_EXITS);
}

/*
 * Return sites replace the exits if they see every call. If they are needed but may miss some, they
 * are added beside the exits. Only the function's own file decides this, so that its entry site is
 * the same in every process.
 */
static void try_return_sites(struct body *body, struct exits exits, struct choice *choice)
{
	struct planner *planner = body->planner;
	const struct plan_options *options = planner->options;
	bool are_needed = !exits.are_added || exits.needs_return_sites, see_all;
	size_t first = planner->plan->sites.count;
	CLEANUP(callers_free) struct callers callers;
	struct return_sites sites;

	callers_find(planner, body->flow,
		     are_needed ? options->caller_limit : options->cheap_caller_limit, &callers);
	see_all = callers_are_known(&callers, body->flow) && callers.calls.count &&
		  !callers.jumps.count;
	if (!are_needed && !see_all)
		return;
	sites = return_sites_add(planner, &callers);
	see_all &= !sites.unusable;
	if (!are_needed && !(see_all && beats_exits(body, sites, exits))) {
		planner->plan->sites.count = first;
		return;
	}
	callers.calls.count = callers.jumps.count = 0;
	callers_add_importers(planner, body->flow, options->caller_limit, &callers);
	return_sites_add(planner, &callers);
	planner->plan->asks_for_return_sites |= !see_all || callers.has_others || sites.joined;
	if (see_all || !exits.are_added) {
		drop_exits(body, first);
		exits.cost = body->entry_cost;
	}
	choice->cost = call_cost_add(exits.cost, cost_of_return(sites, !see_all));
	if (!are_needed)
		choice->why = "its callers are cheaper to probe than its exits";
	else if (sites.unusable)
		choice->why =
			"it may end in other code, and some callers cannot be probed, so their calls may go untimed";
	else if (see_all)
		choice->why = "it may end in other code, so its callers are probed";
	else
		choice->why =
			"it may end in other code, so its callers are probed as they turn up, which costs their other calls too";
}

static void add_ends(struct body *body)
{
	struct planner *planner = body->planner;
	const struct flow *flow = body->flow;
	struct plan *plan = planner->plan;
	struct choice choice;
	struct exits exits;
	bool suffice;

	exits = exits_add(planner, flow, body->first_entry);
	if (site_at(body, body->first_entry)->action.role == SITE_CALL)
		exits.cost = call_cost_add(exits.cost, body->entry_cost);
	exits.cost = hits_weight(exits.cost.most) ? exits.cost : body->entry_cost;
	choice = (struct choice){"its own exits are probed", exits.cost};
	suffice = exits.are_added && !exits.needs_return_sites;
	if (!try_uretprobe(body, &choice, suffice) &&
	    (!suffice || exits.cost.most.stepped > body->entry_cost.most.stepped))
		try_return_sites(body, exits, &choice);
	if (!planner->status && !planner->match->is_go &&
	    (flow->tails.count || site_at(body, body->first_entry)->action.flags & SITE_NO_EXITS) &&
	    stack_restores_registers(flow))
		flag_entries(body, SITE_KEEPS_REGISTERS);
	plan->why = plan->why ?: choice.why;
	plan->cost = call_cost_either(plan->cost, choice.cost);
}

void body_plan(struct planner *planner, const struct flow *flow, const struct code_point *point)
{
	struct body body = {planner, flow, point, .first_entry = planner->plan->sites.count};

	if (!add_entries(&body))
		return;
	if (planner->options->only_counts)
		flag_entries(&body, SITE_ONLY_COUNTS);
	else
		add_ends(&body);
	if (planner->options->calibrates && body.first_entry < planner->plan->sites.count &&
	    site_at(&body, body.first_entry)->action.role == SITE_ENTRY)
		calibration_add(planner, flow, site_at(&body, body.first_entry)->address);
}
