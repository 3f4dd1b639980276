/* Indirect jumps, and the code that only they or the runtime lead to. */
#include "probes/jump_table.h"
#include "probes/known_functions.h"
#include "probes/walk.h"

static bool is_own_label(struct walk *walk, uint64_t address)
{
	if (flow_part_at(walk->flow, address))
		return flow_step_at(walk->flow, address) != NO_STEP &&
		       flow_step_at(walk->flow, address);
	return walk_is_own_part(walk, address);
}

/* Returns whether the table leads into the function; it may hold pointers to other ones. */
static bool follow_table(struct walk *walk, uint32_t from, const struct jump_table *table)
{
	bool is_own = table->base;
	uint64_t target;
	uint32_t i;

	/* Without a bound, any small number would pass for an entry. */
	if (!table->count && table->entry_size < sizeof(uint32_t))
		return false;
	for (i = 0; !is_own && i < (table->count ?: 1); i++)
		is_own = jump_table_entry(walk->flow, table, i, &target) &&
			 is_own_label(walk, target);
	if (!is_own)
		return false;
	for (i = 0; walk_is_going(walk) && (!table->count || i < table->count); i++) {
		if (!jump_table_entry(walk->flow, table, i, &target)) {
			if (table->count)
				walk_fail(walk, "its jump table cannot be read", table->address);
			break;
		}
		if (walk_is_past_a_part(walk, target)) {
			walk_note_unnamed_code(walk, target);
			continue;
		}
		if (!table->count && !is_own_label(walk, target))
			break;
		walk_jump(walk, from, target, EDGE_TABLE);
	}
	return i;
}

void walk_jump_indirectly(struct walk *walk, uint32_t from)
{
	bool is_new = !step_of(walk, from)->is_followed, is_table;
	struct callee callee;
	struct jump_table table;
	struct depths depths;

	callee = callee_of(walk->file, &step_of(walk, from)->instruction);
	if (callee.kind != CALLEE_UNKNOWN) {
		walk_add_tail(walk, from, callee);
		return;
	}
	is_table = jump_table_find(walk->flow, from, &table) && follow_table(walk, from, &table);
	depths = step_of(walk, from)->depths;
	if (is_new && !(is_table && table.count))
		NOTE(walk, &walk->unresolved,
		     (struct unresolved_jump){from, !is_table && !depths.stack});
	if (is_table)
		return;
	if (depths.stack == 0)
		walk_add_tail(walk, from, callee);
	else
		walk->flow->has_hidden_edges = true;
	if (depths.stack == UNKNOWN_DEPTH && depths.frame == UNKNOWN_DEPTH)
		walk->flow->may_hide_tail = true;
}

static bool is_go_resumption(struct walk *walk, const struct instruction *instruction)
{
	return elf_file_facts(walk->file->elf)->is_go && instruction->transfer == TRANSFER_CALL &&
	       known_go_resumption(callee_of(walk->file, instruction).symbol);
}

bool walk_reach_unreached(struct walk *walk)
{
	static const struct depths unknown = {UNKNOWN_DEPTH, UNKNOWN_DEPTH};

	/* With -fnon-call-exceptions, a pad need not belong to a call. */
	while (walk->next_pad < walk->pads.all.count) {
		uint32_t pad = walk_enter(walk, walk->pads.all.items[walk->next_pad++].address);

		if (pad != NO_STEP && !step_of(walk, pad)->is_reached) {
			walk_reach(walk, NO_STEP, pad, unknown);
			return true;
		}
	}
	for (; walk->next_unreached < walk->flow->steps.count; walk->next_unreached++) {
		const struct step *step = step_of(walk, walk->next_unreached);

		if (step->is_reached || step->instruction.traits & TRAIT_NOP ||
		    step->instruction.transfer == TRANSFER_TRAP)
			continue;
		if (is_go_resumption(walk, &step->instruction)) {
			walk_reach(walk, NO_STEP, walk->next_unreached, unknown);
			return true;
		}
		ARRAY_EACH(jump, &walk->unresolved) {
			const struct step *source = step_of(walk, jump->step);

			/*
			 * A jump after an epilogue is a tail call, so it cannot lead to this step.
			 */
			if (!code_file_spend(walk->file, 1))
				return false;
			if (jump->may_be_tail && walk->call_depth != INT32_MAX &&
			    walk->call_depth > 0)
				continue;
			walk->flow->has_hidden_edges = true;
			walk_reach(walk, jump->step, walk->next_unreached, source->depths);
			return true;
		}
	}
	return false;
}

void walk_check_for_data(struct walk *walk)
{
	const struct flow *flow = walk->flow;

	ARRAY_EACH(step, &flow->steps) {
		const struct instruction *instruction = &step->instruction;
		uint32_t named;

		if (!step->is_reached || !flow_part_at(flow, instruction->target) ||
		    (instruction->transfer != TRANSFER_NONE && !instruction->memory.size))
			continue;
		named = flow_step_at(flow, instruction->target);
		if (named == NO_STEP || (named && step_of(walk, named)->last_edge == NO_EDGE))
			walk_fail(walk,
				  "it jumps through a pointer, and may keep data among its code",
				  instruction->target);
	}
}
