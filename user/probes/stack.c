#include "probes/stack.h"

enum {
	DEEPEST = 1 << 30,
	POINTER = 8
};

static int32_t raised(int32_t depth, int64_t bytes)
{
	return depth == UNKNOWN_DEPTH || llabs(depth - bytes) > DEEPEST ? UNKNOWN_DEPTH
									: (int32_t)(depth - bytes);
}

static int32_t depth_of(const struct architecture *architecture, struct depths depths,
			uint8_t number)
{
	if (number == architecture->stack_pointer)
		return depths.stack;
	return number == architecture->frame_pointer ? depths.frame : UNKNOWN_DEPTH;
}

/* Compilers also restore the stack pointer from a copy in any other register. */
static int32_t depth_of_copy(const struct flow *flow, const struct step *step, uint8_t number)
{
	while (step->found_from != NO_STEP && code_file_spend(flow->file, 1)) {
		step = &flow->steps.items[step->found_from];
		if (!(step->instruction.writes & register_bit(number)))
			continue;
		if (step->instruction.operation != OPERATION_OFFSET)
			break;
		return raised(
			depth_of(flow->file->architecture, step->depths, step->instruction.source),
			step->instruction.constant);
	}
	return UNKNOWN_DEPTH;
}

static int32_t depth_after(const struct flow *flow, const struct step *step, uint8_t number)
{
	const struct architecture *architecture = flow->file->architecture;
	const struct instruction *instruction = &step->instruction;
	uint8_t source = instruction->source;
	bool is_from_copy = number == architecture->stack_pointer && source != number &&
			    source != architecture->frame_pointer;

	if (!(instruction->writes & register_bit(number)))
		return depth_of(architecture, step->depths, number);
	if (instruction->operation != OPERATION_OFFSET || instruction->destination != number)
		return UNKNOWN_DEPTH;
	return raised(is_from_copy ? depth_of_copy(flow, step, source)
				   : depth_of(architecture, step->depths, source),
		      instruction->constant);
}

struct depths stack_after(const struct flow *flow, const struct step *step)
{
	const struct architecture *architecture = flow->file->architecture;

	return (struct depths){
		.stack = raised(depth_after(flow, step, architecture->stack_pointer),
				step->instruction.stack_change),
		.frame = depth_after(flow, step, architecture->frame_pointer),
	};
}

int32_t stack_depth_of_operand(const struct architecture *architecture, const struct step *step)
{
	const struct memory_operand *memory = &step->instruction.memory;

	if (!memory->size || memory->index != NO_REGISTER)
		return UNKNOWN_DEPTH;
	return raised(depth_of(architecture, step->depths, memory->base), memory->displacement);
}

/* Compilers reload the stack pointer only after they have moved it by an unknown amount. */
static bool leaves_its_stack(const struct flow *flow, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;

	return instruction->writes & register_bit(flow->file->architecture->stack_pointer) &&
	       !(instruction->traits & TRAIT_ADJUSTS) && instruction->operation != OPERATION_SUM &&
	       step->depths.stack != UNKNOWN_DEPTH && step->depths.frame == UNKNOWN_DEPTH &&
	       stack_after(flow, step).stack == UNKNOWN_DEPTH;
}

/* Where arm64 code saves x30, if that is one place. */
static int32_t find_link_slot(const struct flow *flow)
{
	int32_t slot = RETURN_SLOT_UNKNOWN;

	ARRAY_EACH(step, &flow->steps) {
		int32_t depth;

		if (!step->is_reached || !(step->instruction.traits & TRAIT_SAVES_LINK))
			continue;
		depth = raised(stack_depth_of_operand(flow->file->architecture, step),
			       step->instruction.memory.size - POINTER);
		if (depth == UNKNOWN_DEPTH || (slot != RETURN_SLOT_UNKNOWN && slot != -depth))
			return RETURN_SLOT_UNKNOWN;
		slot = -depth;
	}
	return slot;
}

static bool touches_return_address(const struct flow *flow, const struct step *step)
{
	int32_t depth = stack_depth_of_operand(flow->file->architecture, step);
	int64_t start = -(int64_t)depth;

	if (step->instruction.traits & TRAIT_READS_LINK)
		return true;
	return depth != UNKNOWN_DEPTH && flow->return_slot != RETURN_SLOT_UNKNOWN &&
	       !(step->instruction.traits & (TRAIT_SAVES_LINK | TRAIT_LOADS_LINK)) &&
	       start < flow->return_slot + POINTER &&
	       start + step->instruction.memory.size > flow->return_slot;
}

/* Assembly that copies the stack pointer first may reach the return address through the copy. */
static bool points_at_return_address(const struct flow *flow, const struct step *step)
{
	const struct architecture *architecture = flow->file->architecture;

	return architecture->link == NO_REGISTER && step->depths.stack == 0 &&
	       step->instruction.operation == OPERATION_OFFSET &&
	       step->instruction.source == architecture->stack_pointer &&
	       step->instruction.constant == 0 &&
	       step->instruction.destination != architecture->frame_pointer;
}

static const char *flaw_of(const struct flow *flow, const struct step *step)
{
	int32_t depth = step->depths.stack;

	if (depth == UNKNOWN_DEPTH || flow->has_conflicting_depths)
		return nullptr;
	if (depth < 0)
		return "it takes more off the stack than it put there";
	if (depth && step->instruction.transfer == TRANSFER_RETURN)
		return "it returns to an address other than its caller's";
	return nullptr;
}

void stack_review(struct flow *flow)
{
	const struct architecture *architecture = flow->file->architecture;
	bool is_go = elf_file_facts(flow->file->elf)->is_go, signs = false;

	flow->return_slot = architecture->link == NO_REGISTER ? 0 : find_link_slot(flow);
	ARRAY_EACH(step, &flow->steps) {
		if (!step->is_reached)
			continue;
		signs |= step->instruction.traits & TRAIT_SIGNS_LINK;
		flow->reads_return_address |=
			touches_return_address(flow, step) || points_at_return_address(flow, step);
		if (flow->flaw)
			continue;
		/* Go on arm64 computes a large frame from a constant in a scratch register. */
		flow->switches_stacks = !is_go && leaves_its_stack(flow, step);
		flow->flaw =
			flow->switches_stacks ? "it moves to another stack" : flaw_of(flow, step);
		flow->flaw_address = step->instruction.address;
	}
	/* The saved return address is signed, or is overwritten by the frame of a tail callee. */
	if (architecture->link != NO_REGISTER && (signs || flow->tails.count))
		flow->return_slot = RETURN_SLOT_UNKNOWN;
}

bool stack_restores_registers(const struct flow *flow)
{
	const struct architecture *architecture = flow->file->architecture;
	uint32_t changed = 0, restored = 0;

	ARRAY_EACH(step, &flow->steps) {
		if (!step->is_reached)
			continue;
		changed |= step->instruction.writes;
		if (step->instruction.traits & TRAIT_RESTORES &&
		    (step->instruction.stack_change > 0 || architecture->link != NO_REGISTER ||
		     step->instruction.memory.base == architecture->frame_pointer))
			restored |= step->instruction.writes;
	}
	for (unsigned i = 0; i < architecture->preserved.count; i++)
		if (changed & ~restored & register_bit(architecture->preserved.numbers[i]))
			return false;
	return true;
}

bool stack_is_private(const struct flow *flow)
{
	const struct architecture *architecture = flow->file->architecture;
	uint32_t stack = register_bit(architecture->stack_pointer), pointers = stack;

	ARRAY_EACH(step, &flow->steps)
		if (step->is_reached && step->depths.frame != UNKNOWN_DEPTH)
			pointers |= register_bit(architecture->frame_pointer);
	ARRAY_EACH(step, &flow->steps) {
		const struct instruction *instruction = &step->instruction;
		/* The prologue saves the caller's frame pointer, and then sets its own. */
		bool is_prologue =
			step->depths.frame == UNKNOWN_DEPTH &&
			(instruction->stack_change < 0
				 ? !step->depths.stack && !(instruction->reads & stack)
				 : instruction->writes & pointers &&
					   stack_after(flow, step).frame != UNKNOWN_DEPTH);

		if (!step->is_reached)
			continue;
		if (instruction->reads & pointers && !(instruction->writes & stack) && !is_prologue)
			return false;
		if (instruction->memory.size && register_bit(instruction->memory.base) & pointers &&
		    stack_depth_of_operand(architecture, step) == UNKNOWN_DEPTH)
			return false;
	}
	return true;
}
