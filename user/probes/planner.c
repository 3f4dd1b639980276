#include "probes/planner.h"

#include "base/cleanup.h"
#include "probes/go.h"
#include "probes/known_functions.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool planner_check(struct planner *planner, int status)
{
	if (status)
		planner->status = status;
	return !status;
}

const struct flow *planner_flow(struct planner *planner, struct code_file *file, uint64_t address)
{
	const struct flow *flow = nullptr;

	return planner_check(planner, code_file_flow(file, address, &flow)) ? flow : nullptr;
}

const struct flow *planner_function(struct planner *planner, uint64_t address)
{
	const struct flow *flow = planner_flow(planner, planner->file, address);
	const char *reason;

	if (!flow)
		return nullptr;
	reason = known_unmeasurable(flow->symbol);
	if (!reason && !flow->flaw && planner->match->is_go)
		reason = go_unmeasurable(flow);
	if (reason)
		planner_refuse(planner, "%s", reason);
	else if (flow->flaw)
		planner_refuse(planner, "%s (at 0x%" PRIx64 ")", flow->flaw, flow->flaw_address);
	return reason || flow->flaw ? nullptr : flow;
}

struct site *planner_add_at(struct planner *planner, struct code_file *file,
			    const struct instruction *instruction, enum site_role role)
{
	struct site *site = ARRAY_PUSH(&planner->plan->sites);

	if (!site) {
		planner->status = -ENOMEM;
		return nullptr;
	}
	site->file = file;
	site->address = instruction->address;
	if (!elf_file_offset(file->elf, site->address, &site->offset))
		planner_refuse(planner, "its code is not in the file");
	site->action = (struct site_action){
		.role = role,
		.condition = CONDITION_ALWAYS,
		.flags = (instruction->traits & TRAIT_EMULATED ? 0 : SITE_STEPPED) |
			 (planner->match->is_go ? SITE_GOROUTINE : 0),
		.argument.length_at = -1,
	};
	snprintf(site->instruction, sizeof(site->instruction), "%s", instruction->mnemonic);
	return site;
}

struct site *planner_add(struct planner *planner, const struct flow *flow, struct spot spot,
			 enum site_role role)
{
	const struct step *step = &flow->steps.items[spot.step];
	struct site *site = planner_add_at(planner, flow->file, &step->instruction, role);

	if (!site)
		return nullptr;
	site->action.condition = spot.condition;
	if (step->depths.stack != UNKNOWN_DEPTH && step->instruction.transfer != TRANSFER_RETURN)
		site->action.stack_moved = step->depths.stack;
	return site;
}

void planner_anchor(const struct flow *flow, struct site *site)
{
	if (flow->return_slot == RETURN_SLOT_UNKNOWN ||
	    flow->return_slot + site->action.stack_moved < 0)
		return;
	site->action.return_slot = flow->return_slot;
	site->action.flags |= SITE_ANCHORED;
}

__attribute__((format(printf, 3, 0))) static void keep_first(struct planner *planner, char **text,
							     const char *format, va_list arguments)
{
	if (!*text && vasprintf(text, format, arguments) < 0) {
		*text = nullptr;
		planner->status = -ENOMEM;
	}
}

void planner_refuse(struct planner *planner, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	keep_first(planner, &planner->plan->refusal, format, arguments);
	va_end(arguments);
}

void planner_note_extra(struct planner *planner, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	keep_first(planner, &planner->plan->extra, format, arguments);
	va_end(arguments);
}

void planner_miss(struct planner *planner, const char *format, ...)
{
	AUTO_FREE char *earlier = TAKE(planner->plan->missing);
	struct error note;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(note.text, sizeof(note.text), format, arguments);
	va_end(arguments);
	if (asprintf(&planner->plan->missing, "%s%s%s", earlier ?: "", earlier ? "; " : "",
		     note.text) < 0) {
		planner->plan->missing = nullptr;
		planner->status = -ENOMEM;
	}
}

struct spot spot_on_edge(const struct flow *flow, const struct edge *edge)
{
	uint8_t condition = flow_instruction(flow, edge->from)->condition;

	if (condition != CONDITION_ALWAYS && edge->kind == EDGE_NEXT)
		condition ^= 1;
	return (struct spot){edge->from, condition};
}

void plan_free(struct plan *plan)
{
	ARRAY_FREE(&plan->sites);
	free(plan->refusal);
	free(plan->missing);
	free(plan->extra);
	*plan = (struct plan){};
}
