#include "stacks/frame_state.h"

#include "base/array.h"

#include <string.h>

enum {
	WORD = 8,
	DEEPEST = 1 << 30,
};

const struct convention *convention_of(enum machine machine)
{
	static const struct convention CONVENTIONS[] = {
		[MACHINE_X86_64] =
			{&architecture_x86_64, {5, 3, 14}, {0, 2, 1, 3, 7, 6, 4, 5}, 0xf038, WORD},
		[MACHINE_ARM64] =
			{&architecture_arm64, ARM64_KEPT, {0, 1, 2, 3, 4, 5, 6, 7}, 0xbff80000, 0},
	};

	return &CONVENTIONS[machine];
}

bool convention_grows_stack(const struct convention *convention,
			    const struct instruction *instruction)
{
	return instruction->stack_change < 0 ||
	       (instruction->writes & register_bit(convention->architecture->stack_pointer) &&
		(instruction->operation == OPERATION_OTHER ||
		 (instruction->source == instruction->destination && instruction->constant < 0)));
}

static uint8_t dwarf_number(const struct convention *convention, uint8_t number)
{
	return number < LENGTH(convention->dwarf_numbers) ? convention->dwarf_numbers[number]
							  : number;
}

static uint8_t hardware_number(const struct convention *convention, uint8_t number)
{
	const uint8_t *found =
		memchr(convention->dwarf_numbers, number, sizeof(convention->dwarf_numbers));

	return found ? found - convention->dwarf_numbers : number;
}

static int32_t raised(int32_t depth, int64_t bytes)
{
	return depth == NO_DEPTH || llabs(depth - bytes) > DEEPEST ? NO_DEPTH
								   : (int32_t)(depth - bytes);
}

static int32_t depth_of(const struct frame_state *state, uint8_t number)
{
	return number < REGISTER_COUNT ? state->depths[number] : NO_DEPTH;
}

struct frame_state frame_state_at_entry(const struct convention *convention)
{
	struct frame_state state = {.spill_depth = NO_DEPTH,
				    .return_at = -convention->entry_depth,
				    .link = convention->architecture->link};

	for (int i = 0; i < REGISTER_COUNT; i++)
		state.depths[i] = NO_DEPTH;
	state.depths[convention->architecture->stack_pointer] = convention->entry_depth;
	return state;
}

bool frame_state_is_empty(const struct convention *convention, const struct frame_state *state)
{
	return state->depths[convention->architecture->stack_pointer] == convention->entry_depth &&
	       state->return_at == -convention->entry_depth && !state->is_outermost;
}

bool frame_state_is_chained(const struct convention *convention, const struct frame_state *state)
{
	int32_t at = state->kept_at[KEPT_FRAME_POINTER];

	return at < 0 && state->depths[convention->architecture->frame_pointer] == -at;
}

/* The whole registers that an instruction stores, a word apart from `memory` on. */
struct store {
	struct memory_operand memory;
	uint8_t numbers[2];
};

static struct store store_of(const struct architecture *architecture,
			     const struct instruction *instruction, const uint8_t *bytes)
{
	struct store store = {instruction->memory, {NO_REGISTER, NO_REGISTER}};
	uint32_t word;

	if (architecture->link == NO_REGISTER) {
		if (instruction->stack_change == -WORD)
			return (struct store){
				{-WORD, architecture->stack_pointer, NO_REGISTER, WORD},
				{instruction->destination, NO_REGISTER}};
		if (instruction->operation == OPERATION_OFFSET && store.memory.size == WORD &&
		    instruction->destination == NO_REGISTER)
			store.numbers[0] = instruction->source;
	} else if (store.memory.size) {
		bool is_pair;

		memcpy(&word, bytes, sizeof(word));
		is_pair = (word & 0xfe400000) == 0xa8000000; /* stp; else str or stur */
		if (is_pair || (word & 0xfec00000) == 0xf8000000)
			store.numbers[0] = word & 31;
		if (is_pair)
			store.numbers[1] = word >> 10 & 31;
		/* Here the stack pointer's number is that of the zero register. */
		for (size_t i = 0; i < LENGTH(store.numbers); i++)
			if (store.numbers[i] == architecture->stack_pointer)
				store.numbers[i] = NO_REGISTER;
	}
	return store;
}

static void note_store(const struct convention *convention, struct frame_state *state,
		       uint8_t number, uint8_t base, int64_t displacement)
{
	int32_t depth = raised(depth_of(state, base), displacement);
	/* On arm64, code that moves its stack by an unknown amount has a frame pointer. */
	bool may_spill = convention->entry_depth && base == convention->architecture->stack_pointer;

	if (number == NO_REGISTER)
		return;
	if (depth == NO_DEPTH && may_spill && depth_of(state, number) != NO_DEPTH) {
		state->spill_at = raised(0, -displacement);
		state->spill_depth =
			state->spill_at == NO_DEPTH ? NO_DEPTH : depth_of(state, number);
	}
	if (depth <= 0)
		return;
	if (number == state->link && state->return_at == SAVED_NOT)
		state->return_at = -depth;
	for (int kept = 0; kept < KEPT_COUNT; kept++)
		if (number == convention->kept[kept] && state->kept_at[kept] == SAVED_NOT)
			state->kept_at[kept] = -depth;
}

static int32_t depth_of_result(const struct frame_state *state,
			       const struct instruction *instruction, uint8_t sp)
{
	const struct memory_operand *memory = &instruction->memory;

	if (instruction->operation == OPERATION_OFFSET)
		return raised(depth_of(state, instruction->source), instruction->constant);
	return instruction->operation == OPERATION_LOAD && memory->base == sp &&
			       memory->index == NO_REGISTER &&
			       memory->displacement == state->spill_at
		       ? state->spill_depth
		       : NO_DEPTH;
}

static void move_spill(struct frame_state *state, const struct instruction *instruction, uint8_t sp)
{
	int64_t moved = instruction->stack_change;

	if (instruction->writes & register_bit(sp)) {
		if (instruction->operation != OPERATION_OFFSET || instruction->source != sp)
			state->spill_depth = NO_DEPTH;
		moved += instruction->constant;
	}
	state->spill_at = raised(state->spill_at, moved);
	if (state->spill_at == NO_DEPTH || state->spill_depth == NO_DEPTH)
		state->spill_at = 0, state->spill_depth = NO_DEPTH;
}

/* Code restores a register before it gives up the slot. */
static void release_slots(const struct convention *convention, struct frame_state *state,
			  const struct instruction *instruction, int32_t depth)
{
	for (int kept = 0; kept < KEPT_COUNT; kept++)
		if (state->kept_at[kept] < 0 && -state->kept_at[kept] > depth)
			state->kept_at[kept] = SAVED_NOT;
	if (state->return_at >= 0 || -state->return_at <= depth)
		return;
	/* x86-64's vfork keeps its return address in a register. */
	if (convention->entry_depth)
		state->link =
			instruction->stack_change == WORD ? instruction->destination : NO_REGISTER;
	state->return_at = state->link == NO_REGISTER ? SAVED_LOST : SAVED_NOT;
}

void frame_state_step(const struct convention *convention, struct frame_state *state,
		      const struct instruction *instruction, const uint8_t *bytes)
{
	const struct architecture *architecture = convention->architecture;
	const struct store store = store_of(architecture, instruction, bytes);
	uint8_t sp = architecture->stack_pointer;
	int32_t result = depth_of_result(state, instruction, sp), before = state->depths[sp];
	uint32_t writes = instruction->writes;

	for (size_t i = 0; store.memory.index == NO_REGISTER && i < LENGTH(store.numbers); i++)
		note_store(convention, state, store.numbers[i], store.memory.base,
			   store.memory.displacement + (int64_t)i * WORD);
	move_spill(state, instruction, sp);
	if (instruction_is_call(instruction))
		writes |= ~convention->preserved;
	for (uint32_t left = writes; left; left &= left - 1) {
		int number = __builtin_ctz(left);

		state->depths[number] = number == instruction->destination ? result : NO_DEPTH;
	}
	state->depths[sp] = raised(state->depths[sp], instruction->stack_change);
	for (int kept = 0; kept < KEPT_COUNT; kept++)
		if (writes & register_bit(convention->kept[kept]) &&
		    state->kept_at[kept] == SAVED_NOT)
			state->kept_at[kept] = SAVED_LOST;
	if (writes & register_bit(state->link) && state->return_at == SAVED_NOT)
		state->return_at = SAVED_LOST;
	if (state->depths[sp] != NO_DEPTH && (before == NO_DEPTH || state->depths[sp] < before))
		release_slots(convention, state, instruction, state->depths[sp]);
	/* Only a new thread gives up its frame straight after a system call. */
	if (state->follows_system_call && before != NO_DEPTH &&
	    (state->depths[sp] == NO_DEPTH || state->return_at == SAVED_LOST ||
	     (state->depths[sp] < before && state->depths[sp] < convention->entry_depth) ||
	     (writes & register_bit(architecture->frame_pointer) &&
	      state->kept_at[KEPT_FRAME_POINTER] == SAVED_LOST)))
		state->is_outermost = state->is_outermost || before == convention->entry_depth;
	if (instruction->traits & TRAIT_SYSTEM_CALL || instruction_is_call(instruction))
		state->follows_system_call = !instruction_is_call(instruction);
}

static bool lower(int32_t *value, int32_t other, int32_t unknown)
{
	bool changes = *value != other && *value != unknown;

	if (changes)
		*value = unknown;
	return changes;
}

bool frame_state_join(struct frame_state *state, const struct frame_state *other)
{
	bool has_same_link = state->return_at != SAVED_NOT || state->link == other->link;
	bool changed = state->is_outermost && !other->is_outermost;

	if (other->is_outermost)
		return false;
	if (changed)
		*state = *other;
	for (int i = 0; i < REGISTER_COUNT; i++)
		changed |= lower(&state->depths[i], other->depths[i], NO_DEPTH);
	for (int kept = 0; kept < KEPT_COUNT; kept++)
		changed |= lower(&state->kept_at[kept], other->kept_at[kept], SAVED_LOST);
	changed |=
		lower(&state->spill_depth,
		      state->spill_at == other->spill_at ? other->spill_depth : NO_DEPTH, NO_DEPTH);
	changed |=
		lower(&state->return_at, has_same_link ? other->return_at : SAVED_LOST, SAVED_LOST);
	return changed;
}

/* The register that BPF is likeliest to know the value of. */
static uint8_t choose_base(const struct convention *convention, const struct frame_state *state)
{
	uint8_t sp = convention->architecture->stack_pointer;

	if (state->depths[sp] != NO_DEPTH && !frame_state_is_chained(convention, state))
		return sp;
	for (int kept = 0; kept < KEPT_COUNT; kept++)
		if (state->depths[convention->kept[kept]] != NO_DEPTH)
			return convention->kept[kept];
	for (uint8_t number = 0; state->spill_depth == NO_DEPTH && number < REGISTER_COUNT;
	     number++)
		if (state->depths[number] != NO_DEPTH)
			return number;
	return NO_REGISTER;
}

struct unwind_rule frame_state_rule(const struct convention *convention,
				    const struct frame_state *state)
{
	struct unwind_rule rule = {.kind = RULE_OFFSET, .return_at = state->return_at};
	uint8_t base = choose_base(convention, state);

	if (state->is_outermost)
		return (struct unwind_rule){.kind = RULE_OUTERMOST};
	if (state->return_at == SAVED_LOST ||
	    (base == NO_REGISTER && state->spill_depth == NO_DEPTH))
		return (struct unwind_rule){.kind = RULE_UNKNOWN};
	if (base == NO_REGISTER) {
		base = convention->architecture->stack_pointer;
		rule.kind = RULE_STORED;
		rule.offset = state->spill_at;
		rule.addend = state->spill_depth;
	} else {
		rule.offset = state->depths[base];
	}
	rule.base = dwarf_number(convention, base);
	rule.link = state->return_at == SAVED_NOT ? dwarf_number(convention, state->link) : 0;
	memcpy(rule.kept_at, state->kept_at, sizeof(rule.kept_at));
	return rule;
}

enum agreement frame_state_compare(const struct convention *convention,
				   const struct frame_state *state, const struct unwind_rule *rule)
{
	uint8_t base = hardware_number(convention, rule->base);
	int32_t depth = depth_of(state, base);

	if (rule->kind != RULE_OFFSET || state->is_outermost ||
	    (depth == NO_DEPTH && base != convention->architecture->frame_pointer))
		return AGREEMENT_UNKNOWN;
	return depth == rule->offset ? AGREEMENT_YES : AGREEMENT_NO;
}
