#include "stacks/code_walk.h"

enum {
	STEP_LIMIT = 1 << 18,
	RETRY_LIMIT = 32,
	STARTS = BYTE_IS_CALLED | BYTE_IS_TAKEN,
};

static constexpr uint32_t NO_STEP = UINT32_MAX;

static struct code_step *step_of(const struct code_walk *walk, uint32_t index)
{
	return &walk->steps.items[index];
}

static int32_t stack_depth(const struct code_walk *walk, const struct frame_state *state)
{
	return state->depths[walk->code->convention->architecture->stack_pointer];
}

static void weigh(struct code_walk *walk, uint32_t step, bool is_consistent)
{
	if (walk->evidence == EVIDENCE_AGAINST)
		return;
	walk->evidence = is_consistent ? EVIDENCE_FOR : EVIDENCE_AGAINST;
	walk->failed_step = step;
}

static void add_pending(struct code_walk *walk, uint32_t index)
{
	if (!step_of(walk, index)->is_pending)
		walk->status = walk->status ?: ARRAY_ADD(&walk->pending, index);
	step_of(walk, index)->is_pending = true;
}

static void reach(struct code_walk *walk, uint32_t from, uint64_t address,
		  const struct frame_state *state)
{
	const struct convention *convention = walk->code->convention;
	const struct unwind_rule *rule = undescribed_rule(walk->code, address);
	struct code_byte *byte = undescribed_byte(walk->code, address);

	if (rule) {
		enum agreement agreement = frame_state_compare(convention, state, rule);

		walk->starts_thread |= rule->kind == RULE_OUTERMOST;
		if (agreement != AGREEMENT_UNKNOWN)
			weigh(walk, from, agreement == AGREEMENT_YES);
	} else if (!byte || byte->flags & BYTE_IS_INSIDE || walk->steps.count == STEP_LIMIT) {
		weigh(walk, from, false);
	} else if (byte->index) {
		if (frame_state_join(&step_of(walk, byte->index - 1)->state, state))
			add_pending(walk, byte->index - 1);
	} else if (from != NO_STEP && byte->flags & STARTS &&
		   frame_state_is_empty(convention, state)) {
		weigh(walk, from, true);
	} else if (from != NO_STEP && byte->flags & BYTE_IS_CALLED) {
		if (!state->is_outermost && stack_depth(walk, state) != NO_DEPTH)
			weigh(walk, from, false);
	} else if (ARRAY_ADD(&walk->steps, {.address = address, .state = *state, .parent = from})) {
		walk->status = -ENOMEM;
	} else {
		byte->index = walk->steps.count;
		add_pending(walk, walk->steps.count - 1);
	}
}

/* False if its bytes belong to other instructions too. */
static bool claim_bytes(struct code_step *step, struct code_byte *bytes, uint8_t length)
{
	for (step->length = 1; step->length < length; step->length++) {
		if (bytes[step->length].index || bytes[step->length].flags & BYTE_IS_DERIVED)
			return false;
		bytes[step->length].flags |= BYTE_IS_INSIDE;
	}
	return true;
}

/* Whether it uses a frame pointer that it did not set, as an interpreter's opcode handlers do. */
static bool uses_foreign_frame(const struct convention *convention, const struct frame_state *state,
			       const struct instruction *instruction)
{
	uint8_t fp = convention->architecture->frame_pointer;

	return instruction->memory.base == fp && state->depths[fp] == NO_DEPTH &&
	       state->kept_at[KEPT_FRAME_POINTER] == SAVED_NOT && !state->is_outermost;
}

/* Decodes a step, and gives the state after it. False if it cannot be part of this code. */
static bool execute(struct code_walk *walk, uint32_t index, struct instruction *instruction,
		    struct frame_state *state)
{
	struct code_step *step = step_of(walk, index);
	const struct undescribed_range *range = undescribed_range(walk->code, step->address);
	uint64_t at = step->address - range->range.address;

	*state = step->state;
	if (!undescribed_decode(walk->code, range, step->address, instruction) ||
	    instruction->transfer == TRANSFER_INVALID ||
	    !claim_bytes(step, &range->known[at], instruction->length) ||
	    uses_foreign_frame(walk->code->convention, state, instruction))
		return false;
	frame_state_step(walk->code->convention, state, instruction, range->bytes + at);
	walk->starts_thread |= state->is_outermost;
	return state->is_outermost || stack_depth(walk, state) == NO_DEPTH ||
	       stack_depth(walk, state) >= 0;
}

/* Padding that is no nop is a breakpoint. */
static bool is_trap(const struct instruction *instruction)
{
	return instruction->transfer == TRANSFER_TRAP ||
	       (instruction->traits & (TRAIT_NOP | TRAIT_PLAIN)) == TRAIT_NOP;
}

static void follow(struct code_walk *walk, uint32_t index)
{
	struct code_step *step = step_of(walk, index);
	struct instruction instruction;
	struct frame_state state;
	bool is_empty;

	step->is_pending = false;
	if (!execute(walk, index, &instruction, &state)) {
		weigh(walk, index, false);
		return;
	}
	is_empty = frame_state_is_empty(walk->code->convention, &state);
	step->is_call = instruction_is_call(&instruction);
	if (step->is_call) {
		walk->calls_without_frame |=
			frame_state_is_empty(walk->code->convention, &step->state);
		walk->status = walk->status ?: ARRAY_ADD(&walk->calls, index);
	} else if (instruction.transfer == TRANSFER_RETURN) {
		if (stack_depth(walk, &state) != NO_DEPTH && !state.is_outermost)
			weigh(walk, index, is_empty);
	} else if (instruction.transfer == TRANSFER_INDIRECT_JUMP) {
		step->leads_on = !instruction.target || instruction.memory.index != NO_REGISTER;
		if (!step->leads_on && is_empty)
			weigh(walk, index, true);
	} else if (!is_trap(&instruction)) {
		if (instruction.transfer != TRANSFER_NONE)
			reach(walk, index, instruction.target, &state);
		if (instruction.transfer != TRANSFER_JUMP)
			reach(walk, index, instruction.address + instruction.length, &state);
	}
}

/*
 * Follows the path after a call. The callee may never return, so this is done last, and is skipped
 * if it conflicts with what is known.
 */
static void return_from(struct code_walk *walk, uint32_t index)
{
	struct code_step *step = step_of(walk, index);
	uint64_t next = step->address + step->length, landing;
	const struct undescribed_range *range = undescribed_range(walk->code, next);
	const struct code_byte *after;
	struct instruction instruction;
	struct frame_state state;

	if (!range || undescribed_byte(walk->code, next)->flags & BYTE_IS_UNREACHED ||
	    !execute(walk, index, &instruction, &state))
		return;
	landing = undescribed_skip_padding(walk->code, range, next);
	after = undescribed_byte(walk->code, landing);
	if (!after || after->flags & STARTS)
		return;
	if (after->flags & BYTE_IS_DERIVED) {
		if (frame_state_compare(walk->code->convention, &state,
					&walk->code->derived.rows.items[after->index].rule) ==
		    AGREEMENT_YES)
			weigh(walk, index, true);
		return;
	}
	if (after->index && !frame_state_is_chained(walk->code->convention, &state) &&
	    stack_depth(walk, &state) != NO_DEPTH &&
	    stack_depth(walk, &step_of(walk, after->index - 1)->state) != stack_depth(walk, &state))
		return;
	/* A push here may start the next function, or pass an argument. A later guess decides. */
	step->leads_on = !after->index &&
			 undescribed_decode(walk->code, range, landing, &instruction) &&
			 convention_grows_stack(walk->code->convention, &instruction);
	if (!step->leads_on)
		reach(walk, index, next, &state);
}

static void forget(struct code_walk *walk)
{
	ARRAY_EACH(step, &walk->steps) {
		struct code_byte *bytes = undescribed_byte(walk->code, step->address);

		for (int i = 0; i < step->length || !i; i++) {
			bytes[i].flags &= ~BYTE_IS_INSIDE;
			if (!(bytes[i].flags & BYTE_IS_DERIVED))
				bytes[i].index = 0;
		}
	}
	walk->steps.count = walk->pending.count = walk->calls.count = 0;
	walk->evidence = EVIDENCE_NONE;
	walk->starts_thread = walk->calls_without_frame = false;
}

/*
 * If a call never returns, the path after it runs into the next function, and fails at that one's
 * return with the first frame still on the stack. This finds the likely call: the last at that
 * depth, or else the last of all. Gives the byte after it.
 */
static struct code_byte *find_false_return(const struct code_walk *walk)
{
	const struct code_step *failed, *found = nullptr;

	if (walk->failed_step == NO_STEP)
		return nullptr;
	failed = step_of(walk, walk->failed_step);
	for (uint32_t at = failed->parent; at != NO_STEP; at = step_of(walk, at)->parent) {
		const struct code_step *step = step_of(walk, at);
		bool is_left_over =
			stack_depth(walk, &step->state) == stack_depth(walk, &failed->state);

		if (step->is_call && (is_left_over || !found))
			found = step;
		if (step->is_call && is_left_over)
			break;
	}
	return found ? undescribed_byte(walk->code, found->address + found->length) : nullptr;
}

int code_walk_try(struct code_walk *walk, uint64_t address, const struct frame_state *state)
{
	struct code_byte *ends[RETRY_LIMIT];
	size_t count = 0;

	for (;;) {
		forget(walk);
		reach(walk, NO_STEP, address, state);
		while (!walk->status && walk->evidence != EVIDENCE_AGAINST &&
		       (walk->pending.count || walk->calls.count)) {
			if (walk->pending.count)
				follow(walk, walk->pending.items[--walk->pending.count]);
			else
				return_from(walk, walk->calls.items[--walk->calls.count]);
		}
		if (walk->status || walk->evidence != EVIDENCE_AGAINST || count == RETRY_LIMIT ||
		    !(ends[count] = find_false_return(walk)))
			break;
		ends[count++]->flags |= BYTE_IS_UNREACHED;
	}
	while (count)
		ends[--count]->flags &= ~BYTE_IS_UNREACHED;
	return walk->status;
}

static int compare_steps(const void *a, const void *b)
{
	return COMPARE(((const struct code_step *)a)->address,
		       ((const struct code_step *)b)->address);
}

int code_walk_accept(struct code_walk *walk)
{
	int status = 0;

	ARRAY_SORT(&walk->steps, compare_steps);
	ARRAY_EACH(step, &walk->steps) {
		struct unwind_rule rule = frame_state_rule(walk->code->convention, &step->state);

		if (rule.kind == RULE_UNKNOWN)
			rule = undescribed_range(walk->code, step->address)->fallback;
		else if (walk->starts_thread && step->state.follows_system_call)
			rule.flags |= RULE_MAY_START;
		status = status
				 ?: undescribed_set(
					    walk->code,
					    (struct code_range){step->address, step->length}, rule);
	}
	return status;
}

void code_walk_free(struct code_walk *walk)
{
	ARRAY_FREE(&walk->steps);
	ARRAY_FREE(&walk->pending);
	ARRAY_FREE(&walk->calls);
}
