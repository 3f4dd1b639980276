/* Decodes a function's parts, then walks them from the entry. */
#include "probes/flow.h"
#include "probes/jump_table.h"
#include "probes/known_functions.h"
#include "probes/landing_pads.h"
#include "probes/stack.h"

#include <string.h>

enum {
	PART_SIZE_LIMIT = 4 << 20,
	PARTS_LIMIT = 32,
	ATOMIC_SEQUENCE_LIMIT = 16, /* instructions */
};

/*
 * What follows a call that never returns is unrelated code, with a depth of its own. So the edges
 * out of calls wait until nothing surer is left, and are dropped if they disagree with it.
 */
enum urgency {
	AFTER_CALL,
	AFTER_DEEP_CALL, /* arguments were pushed for it */
	UNWINDING,
	DEEP_UNWINDING,
	URGENCIES
};

struct walk {
	struct flow *flow;
	struct code_file *file;
	struct landing_pads pads;
	ARRAY(uint32_t) pending; /* steps whose depths are new */
	ARRAY(uint32_t) waiting[URGENCIES];
	ARRAY(uint32_t) unresolved; /* indirect jumps that may stay in the function */
	int32_t call_depth;	    /* the least seen */
	uint32_t next_orphan, next_pad;
	int status;
};

#define NOTE(walk, array, ...) ((walk)->status = ARRAY_ADD(array, __VA_ARGS__) ?: (walk)->status)

static const char too_much_work[] = "the file's functions overlap too much to be examined";

static struct step *step_of(const struct walk *walk, uint32_t index)
{
	return &walk->flow->steps.items[index];
}

static void fail(struct walk *walk, const char *flaw, uint64_t address)
{
	if (walk->flow->flaw)
		return;
	walk->flow->flaw = flaw;
	walk->flow->flaw_address = address;
}

static bool is_going(const struct walk *walk)
{
	return !walk->status && !walk->flow->flaw;
}

static void read_pads(struct walk *walk, const struct part *part)
{
	size_t first = walk->pads.all.count;
	int status = landing_pads_read(walk->file, part->range.address, &walk->pads);

	if (status == -EINVAL)
		fail(walk, "its exception table cannot be read", part->range.address);
	else if (status)
		walk->status = status;
	for (size_t i = first; i < walk->pads.all.count; i++) {
		struct code_range calls = walk->pads.all.items[i].calls;

		for (uint32_t step = flow_step_from(walk->flow, part, calls.address);
		     step < part->first + part->count && !step_of(walk, step)->pad &&
		     range_holds(calls, step_of(walk, step)->instruction.address);
		     step++)
			step_of(walk, step)->pad = i + 1;
	}
}

static void add_part(struct walk *walk, struct code_range range)
{
	struct flow *flow = walk->flow;
	struct part part = {.range = range, .first = flow->steps.count};
	const uint8_t *bytes = NULL;
	unsigned atomic_left = 0;

	if (range.size > PART_SIZE_LIMIT || flow->parts.count == PARTS_LIMIT)
		fail(walk, "it is larger than 4 MiB or has more than 32 parts", range.address);
	else if (!code_file_spend(walk->file, range.size))
		fail(walk, too_much_work, range.address);
	else if (!range.size ||
		 !(bytes = elf_file_bytes(walk->file->elf, range.address, range.size)))
		fail(walk, "its code is not in the file", range.address);
	if (!bytes)
		return;
	for (uint64_t at = 0; at < range.size; part.count++) {
		struct step *step = ARRAY_PUSH(&flow->steps);

		if (!step) {
			walk->status = -ENOMEM;
			return;
		}
		walk->file->architecture->decode(bytes + at, range.size - at, range.address + at,
						 &step->instruction);
		at += step->instruction.length;
		step->last_edge = NO_EDGE;
		step->found_from = NO_STEP;
		step->ends_part = at == range.size;
		/* A trap between a load-exclusive and its store makes the store fail for ever. */
		if (atomic_left) {
			step->instruction.traits |= TRAIT_UNPROBEABLE;
			step->instruction.traits &= ~TRAIT_EMULATED;
			atomic_left = step->instruction.traits & TRAIT_CLOSES_ATOMIC
					      ? 0
					      : atomic_left - 1;
		}
		if (step->instruction.traits & TRAIT_OPENS_ATOMIC)
			atomic_left = ATOMIC_SEQUENCE_LIMIT;
	}
	NOTE(walk, &flow->parts, part);
	read_pads(walk, &part);
}

static bool disagree(int32_t one, int32_t other)
{
	return one != other && one != UNKNOWN_DEPTH && other != UNKNOWN_DEPTH;
}

/* A depth changes at most once, to unknown, so no step is visited more than three times. */
static void reach(struct walk *walk, uint32_t from, uint32_t to, struct depths depths)
{
	struct step *step = step_of(walk, to);

	if (!step->is_reached) {
		step->is_reached = true;
		step->found_from = from;
	} else {
		/* With a frame pointer, alloca may well run on one path only. */
		if (disagree(depths.stack, step->depths.stack) && depths.frame == UNKNOWN_DEPTH)
			walk->flow->has_doubtful_depths = true;
		if (depths.stack != step->depths.stack)
			depths.stack = UNKNOWN_DEPTH;
		if (depths.frame != step->depths.frame)
			depths.frame = UNKNOWN_DEPTH;
		if (depths.stack == step->depths.stack && depths.frame == step->depths.frame)
			return;
	}
	step->depths = depths;
	NOTE(walk, &walk->pending, to);
}

static void connect(struct walk *walk, uint32_t from, uint32_t to, enum edge_kind kind)
{
	struct flow *flow = walk->flow;
	bool is_known = false;

	/* A step that is visited again only passes its depths on; a table repeats its targets. */
	if (step_of(walk, from)->is_followed)
		is_known = true;
	else if (kind == EDGE_TABLE && step_of(walk, to)->last_edge != NO_EDGE)
		is_known = flow_edge(flow, step_of(walk, to)->last_edge)->from == from;
	if (!is_known) {
		NOTE(walk, &flow->edges,
		     (struct edge){from, to, step_of(walk, to)->last_edge, kind});
		if (walk->status)
			return;
		step_of(walk, to)->last_edge = flow->edges.count - 1;
	}
	reach(walk, from, to, stack_after(walk->file->architecture, step_of(walk, from)));
}

/* The step at `address`, after decoding the part that holds it. NO_STEP comes with a flaw. */
static uint32_t enter(struct walk *walk, uint64_t address)
{
	struct function_bounds bounds;
	uint32_t step;

	if (!flow_part_at(walk->flow, address)) {
		if (elf_file_function_at(walk->file->elf, address, &bounds))
			add_part(walk, bounds.range);
		else
			fail(walk, "it jumps to code that belongs to no known function", address);
	}
	step = flow_step_at(walk->flow, address);
	if (step != NO_STEP)
		return step;
	/* glibc jumps over a lock prefix while there is one thread. No probe goes on either. */
	step = flow_step_at(walk->flow, address - 1);
	if (step != NO_STEP && step_of(walk, step)->instruction.traits & TRAIT_LOCKED)
		return step;
	fail(walk, "it jumps into what may be data or the middle of an instruction", address);
	return NO_STEP;
}

static void add_tail(struct walk *walk, uint32_t from, struct callee callee)
{
	if (!step_of(walk, from)->is_followed)
		NOTE(walk, &walk->flow->tails, (struct departure){from, callee});
}

static bool starts_function(struct walk *walk, uint64_t address)
{
	struct function_bounds bounds;

	return callee_is_stub(walk->file, address) ||
	       (elf_file_function_at(walk->file->elf, address, &bounds) &&
		bounds.range.address == address && !known_cold_part(bounds.symbol));
}

static bool ends_a_part(const struct flow *flow, uint64_t address)
{
	return !flow_part_at(flow, address) && flow_part_at(flow, address - 1);
}

static void jump(struct walk *walk, uint32_t from, uint64_t target, enum edge_kind kind)
{
	int32_t depth = stack_after(walk->file->architecture, step_of(walk, from)).stack;
	struct callee callee;
	uint32_t to;

	if (!flow_part_at(walk->flow, target)) {
		if ((depth == 0 || callee_is_stub(walk->file, target)) &&
		    starts_function(walk, target)) {
			walk->status = callee_at(walk->file, target, &callee) ?: walk->status;
			if (depth == 0 || depth == UNKNOWN_DEPTH)
				add_tail(walk, from, callee);
			else if (!known_never_returns(callee.symbol))
				fail(walk, "it leaves with its frame still on the stack", target);
			return;
		}
		/* Compilers put the label of a case that cannot happen after the last byte. */
		if (ends_a_part(walk->flow, target))
			return;
	}
	to = enter(walk, target);
	if (to != NO_STEP)
		connect(walk, from, to, kind);
}

static void fall_through(struct walk *walk, uint32_t from)
{
	const struct step *step = step_of(walk, from);
	uint64_t next = step->instruction.address + step->instruction.length;
	uint32_t last = from;

	if (!step->ends_part) {
		connect(walk, from, from + 1, EDGE_NEXT);
		return;
	}
	while (last && step_of(walk, last)->instruction.traits & TRAIT_NOP)
		last--;
	/* Assembly may run on into the next function; compiled code that would, never gets here. */
	if (step->depths.stack == 0 && !instruction_is_call(&step_of(walk, last)->instruction)) {
		struct instruction padding;
		struct callee callee;

		for (int i = 0;
		     i < ATOMIC_SEQUENCE_LIMIT && !starts_function(walk, next) &&
		     code_file_decode(walk->file, next, &padding) && padding.traits & TRAIT_NOP;
		     i++)
			next += padding.length;
		walk->status = callee_at(walk->file, next, &callee) ?: walk->status;
		if (starts_function(walk, next) && step->instruction.transfer == TRANSFER_NONE)
			add_tail(walk, from, callee);
		else
			fail(walk, "it runs on past its last instruction",
			     step->instruction.address);
	}
}

static bool is_own_label(struct walk *walk, uint64_t address)
{
	struct function_bounds bounds;

	if (flow_part_at(walk->flow, address))
		return flow_step_at(walk->flow, address) != NO_STEP &&
		       flow_step_at(walk->flow, address);
	return elf_file_function_at(walk->file->elf, address, &bounds) &&
	       known_cold_part(bounds.symbol) && walk->flow->symbol &&
	       !strncmp(bounds.symbol, walk->flow->symbol, strlen(walk->flow->symbol));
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
	for (i = 0; is_going(walk) && (!table->count || i < table->count); i++) {
		if (!jump_table_entry(walk->flow, table, i, &target)) {
			if (table->count)
				fail(walk, "its jump table cannot be read", table->address);
			break;
		}
		if (ends_a_part(walk->flow, target))
			continue;
		if (!table->count && !is_own_label(walk, target))
			break;
		jump(walk, from, target, EDGE_TABLE);
	}
	return i;
}

static void jump_indirectly(struct walk *walk, uint32_t from)
{
	bool is_new = !step_of(walk, from)->is_followed, is_table;
	struct callee callee;
	struct jump_table table;

	walk->status =
		callee_of(walk->file, &step_of(walk, from)->instruction, &callee) ?: walk->status;
	if (callee.kind != CALLEE_UNKNOWN) {
		add_tail(walk, from, callee);
		return;
	}
	is_table = jump_table_find(walk->flow, from, &table) && follow_table(walk, from, &table);
	if (is_new && !(is_table && table.count))
		NOTE(walk, &walk->unresolved, from);
	if (is_table)
		return;
	if (step_of(walk, from)->depths.stack == 0)
		add_tail(walk, from, callee);
	else
		walk->flow->has_hidden_edges = true;
}

static void call(struct walk *walk, uint32_t from)
{
	const struct step *step = step_of(walk, from);
	uint64_t target = step->instruction.target;
	int32_t depth = step->depths.stack;
	struct callee callee;
	bool is_deep;

	if (step->instruction.transfer == TRANSFER_CALL &&
	    range_holds(walk->flow->parts.items[0].range, target) &&
	    flow_step_at(walk->flow, target))
		fail(walk, "it calls into its own middle", step->instruction.address);
	if (depth != UNKNOWN_DEPTH && depth < walk->call_depth)
		walk->call_depth = depth;
	is_deep = depth > walk->call_depth;
	if (step->is_followed) {
		/* Only the depths are new, and they have become unknown. */
		FLOW_EACH_EDGE_INTO(edge, walk->flow, step->ends_part ? from : from + 1)
			if (edge->from == from && code_file_spend(walk->file, 1))
				reach(walk, from, edge->to, step->depths);
		return;
	}
	walk->status = callee_of(walk->file, &step->instruction, &callee) ?: walk->status;
	NOTE(walk, &walk->flow->calls, (struct departure){from, callee});
	if (!step->ends_part && !known_never_returns(callee.symbol))
		NOTE(walk, &walk->waiting[is_deep ? AFTER_DEEP_CALL : AFTER_CALL], from);
	if (step->pad)
		NOTE(walk, &walk->waiting[is_deep ? DEEP_UNWINDING : UNWINDING], from);
}

static void follow(struct walk *walk, uint32_t index)
{
	const struct instruction instruction = step_of(walk, index)->instruction;

	walk->flow->makes_system_calls |= instruction.traits & TRAIT_SYSTEM_CALL;
	switch (instruction.transfer) {
	case TRANSFER_NONE:
		fall_through(walk, index);
		break;
	case TRANSFER_BRANCH:
		jump(walk, index, instruction.target, EDGE_TAKEN);
		if (!step_of(walk, index)->ends_part)
			fall_through(walk, index);
		break;
	case TRANSFER_JUMP:
		jump(walk, index, instruction.target, EDGE_TAKEN);
		break;
	case TRANSFER_INDIRECT_JUMP:
		jump_indirectly(walk, index);
		break;
	case TRANSFER_CALL:
	case TRANSFER_INDIRECT_CALL:
		call(walk, index);
		break;
	case TRANSFER_RETURN:
		if (!step_of(walk, index)->is_followed)
			NOTE(walk, &walk->flow->returns, index);
		break;
	case TRANSFER_INVALID:
		fail(walk, "it holds bytes that cannot be decoded", instruction.address);
		break;
	default:
		break;
	}
	step_of(walk, index)->is_followed = true;
}

static void leave_call(struct walk *walk, uint32_t from, bool unwinds)
{
	uint32_t to = from + 1, landing;

	if (unwinds)
		to = enter(walk, walk->pads.all.items[step_of(walk, from)->pad - 1].address);
	if (to == NO_STEP)
		return;
	for (landing = to; landing - to < ATOMIC_SEQUENCE_LIMIT &&
			   !step_of(walk, landing)->ends_part &&
			   step_of(walk, landing)->instruction.traits & TRAIT_NOP;)
		landing++;
	if (step_of(walk, landing)->is_reached &&
	    disagree(step_of(walk, from)->depths.stack, step_of(walk, landing)->depths.stack) &&
	    (step_of(walk, from)->depths.frame == UNKNOWN_DEPTH ||
	     step_of(walk, from)->depths.frame != step_of(walk, landing)->depths.frame))
		return;
	step_of(walk, from)->is_followed = false;
	connect(walk, from, to, unwinds ? EDGE_UNWIND : EDGE_NEXT);
	step_of(walk, from)->is_followed = true;
}

static bool resume_waiting(struct walk *walk)
{
	for (int urgency = 0; urgency < URGENCIES; urgency++) {
		if (!walk->waiting[urgency].count)
			continue;
		leave_call(walk, walk->waiting[urgency].items[--walk->waiting[urgency].count],
			   urgency >= UNWINDING);
		return true;
	}
	return false;
}

static bool is_go_resumption(struct walk *walk, const struct instruction *instruction)
{
	struct callee callee;

	return elf_file_facts(walk->file->elf)->is_go && instruction->transfer == TRANSFER_CALL &&
	       !callee_of(walk->file, instruction, &callee) && known_go_resumption(callee.symbol);
}

/* Reaches one more step that no known edge leads to, if anything may. */
static bool adopt_orphan(struct walk *walk)
{
	static const struct depths unknown = {UNKNOWN_DEPTH, UNKNOWN_DEPTH};

	/* With -fnon-call-exceptions, a pad need not belong to a call. */
	while (walk->next_pad < walk->pads.all.count) {
		uint32_t pad = enter(walk, walk->pads.all.items[walk->next_pad++].address);

		if (pad != NO_STEP && !step_of(walk, pad)->is_reached) {
			reach(walk, NO_STEP, pad, unknown);
			return true;
		}
	}
	for (; walk->next_orphan < walk->flow->steps.count; walk->next_orphan++) {
		const struct step *step = step_of(walk, walk->next_orphan);

		if (step->is_reached || step->instruction.traits & TRAIT_NOP ||
		    step->instruction.transfer == TRANSFER_TRAP)
			continue;
		if (is_go_resumption(walk, &step->instruction)) {
			reach(walk, NO_STEP, walk->next_orphan, unknown);
			return true;
		}
		ARRAY_EACH(jump, &walk->unresolved) {
			const struct step *source = step_of(walk, *jump);

			/* After an epilogue it is a tail call, and the orphan is dead code. */
			if (!code_file_spend(walk->file, 1) ||
			    (source->depths.stack == 0 && walk->call_depth != INT32_MAX &&
			     walk->call_depth > 0))
				continue;
			walk->flow->has_hidden_edges = true;
			reach(walk, *jump, walk->next_orphan, source->depths);
			return true;
		}
	}
	return false;
}

/* What was reached only by a guess might be a table, if the function reads it. */
static void check_for_data(struct walk *walk)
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
			fail(walk, "it jumps through a pointer, and may keep data among its code",
			     instruction->target);
	}
}

static void walk_function(struct walk *walk, uint64_t address)
{
	struct function_bounds bounds;

	if (!elf_file_function_at(walk->file->elf, address, &bounds) ||
	    bounds.range.address != address || callee_is_stub(walk->file, address)) {
		fail(walk, "no function is known to start there", address);
		return;
	}
	walk->flow->symbol = bounds.symbol;
	add_part(walk, bounds.range);
	if (is_going(walk))
		reach(walk, NO_STEP, 0, (struct depths){0, UNKNOWN_DEPTH});
	while (is_going(walk)) {
		if (walk->pending.count)
			follow(walk, walk->pending.items[--walk->pending.count]);
		else if (!resume_waiting(walk) && !adopt_orphan(walk))
			break;
	}
	if (!code_file_spend(walk->file, 1))
		fail(walk, too_much_work, address);
	if (is_going(walk) && walk->flow->has_hidden_edges)
		check_for_data(walk);
	if (is_going(walk))
		stack_review(walk->flow);
}

int flow_build(struct code_file *file, uint64_t address, struct flow **flow)
{
	struct walk walk = {
		.file = file, .flow = calloc(1, sizeof(**flow)), .call_depth = INT32_MAX};

	if (!walk.flow)
		return -ENOMEM;
	walk.flow->file = file;
	walk_function(&walk, address);
	ARRAY_FREE(&walk.pads.all);
	ARRAY_FREE(&walk.pending);
	ARRAY_FREE(&walk.unresolved);
	for (int urgency = 0; urgency < URGENCIES; urgency++)
		ARRAY_FREE(&walk.waiting[urgency]);
	if (walk.status)
		flow_free(walk.flow);
	else
		*flow = walk.flow;
	return walk.status;
}
