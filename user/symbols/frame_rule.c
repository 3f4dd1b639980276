#include "symbols/frame_rule.h"

#include <dwarf.h>
#include <limits.h>

enum {
	PLT_EXPRESSION_LENGTH = 9,
	UNDEFINED = INT_MAX,
};

static const struct registers {
	unsigned count; /* of the general ones, which come first */
	int kept[KEPT_COUNT];
} REGISTERS[] = {[MACHINE_X86_64] = {16, X86_64_KEPT}, [MACHINE_ARM64] = {32, ARM64_KEPT}};

struct expression {
	const Dwarf_Op *at, *end;
	const struct registers *registers;
};

static bool take(struct expression *expression, uint8_t atom)
{
	bool is_next = expression->at < expression->end && expression->at->atom == atom;

	expression->at += is_next;
	return is_next;
}

/* A register plus an offset. */
static bool take_based(struct expression *expression, uint8_t *number, int32_t *offset)
{
	const Dwarf_Op *op = expression->at;
	Dwarf_Word base;
	int64_t distance;

	if (op == expression->end)
		return false;
	base = op->atom == DW_OP_bregx ? op->number : (Dwarf_Word)op->atom - DW_OP_breg0;
	distance = (int64_t)(op->atom == DW_OP_bregx ? op->number2 : op->number);
	if (base >= expression->registers->count || distance != (int32_t)distance)
		return false;
	*number = base;
	*offset = (int32_t)distance;
	expression->at++;
	return true;
}

/* Beyond a register plus an offset, these are the forms of gcc's and OpenSSL's aligned frames. */
static enum rule_kind read_frame_address(struct expression *expression, struct unwind_rule *rule)
{
	const Dwarf_Op *ops = expression->at;
	int32_t index_offset;

	/* The linker's: rsp + 8 + (((rip & 15) >= N) << 3). */
	if (expression->end - ops == PLT_EXPRESSION_LENGTH && ops[2].atom == DW_OP_lit15 &&
	    ops[5].atom == DW_OP_ge) {
		rule->offset = ops[4].atom - DW_OP_lit0;
		return RULE_PLT;
	}
	if (!take_based(expression, &rule->base, &rule->offset))
		return RULE_UNKNOWN;
	if (expression->at == expression->end)
		return RULE_OFFSET;
	if (take_based(expression, &rule->index, &index_offset)) {
		if (index_offset || !take(expression, DW_OP_lit8) || !take(expression, DW_OP_mul) ||
		    !take(expression, DW_OP_plus))
			return RULE_UNKNOWN;
		rule->flags |= RULE_IS_INDEXED;
	}
	if (!take(expression, DW_OP_deref))
		return RULE_UNKNOWN;
	if (take(expression, DW_OP_plus_uconst))
		rule->addend = (int32_t)expression->at[-1].number;
	return expression->at == expression->end ? RULE_STORED : RULE_UNKNOWN;
}

/* Where a register is saved. If that is in another register, it sets *in_register. */
static int find_saved(Dwarf_Frame *frame, const struct registers *registers, int number,
		      int *in_register)
{
	Dwarf_Op room[3], *ops;
	int32_t offset;
	uint8_t base;
	size_t count;

	*in_register = number;
	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return SAVED_LOST;
	if (!count)
		return ops ? UNDEFINED : SAVED_NOT;
	if (count == 1 && ops->atom == DW_OP_regx && ops->number < registers->count) {
		*in_register = (int)ops->number;
		return SAVED_NOT;
	}
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst) {
		offset = (int)ops[1].number;
		return offset < 0 && offset == (int64_t)ops[1].number ? offset : SAVED_LOST;
	}
	/* libdw puts the frame's address before every expression. */
	return count <= 2 &&
			       take_based(&(struct expression){ops + count - 1, ops + count,
							       registers},
					  &base, &offset) &&
			       base == registers->kept[KEPT_FRAME_POINTER] && !offset
		       ? SAVED_AT_FP
		       : SAVED_LOST;
}

struct unwind_rule frame_rule_of(Dwarf_Frame *frame, enum machine machine)
{
	const struct registers *registers = &REGISTERS[machine];
	struct unwind_rule rule = {};
	bool is_signal;
	int link = dwarf_frame_info(frame, nullptr, nullptr, &is_signal), in_register;
	Dwarf_Op *ops;
	size_t count;

	if (is_signal)
		return (struct unwind_rule){.kind = RULE_SIGNAL};
	rule.return_at = find_saved(frame, registers, link, &link);
	if (rule.return_at == UNDEFINED)
		return (struct unwind_rule){.kind = RULE_OUTERMOST};
	rule.kind = dwarf_frame_cfa(frame, &ops, &count) || !count
			    ? RULE_UNKNOWN
			    : read_frame_address(&(struct expression){ops, ops + count, registers},
						 &rule);
	if (rule.kind == RULE_UNKNOWN || rule.return_at > 0 ||
	    (rule.return_at == SAVED_NOT && (unsigned)link >= registers->count))
		return (struct unwind_rule){.kind = RULE_UNKNOWN};
	rule.link = rule.return_at == SAVED_NOT ? link : 0;
	for (int kept = 0; kept < KEPT_COUNT; kept++) {
		int at = find_saved(frame, registers, registers->kept[kept], &in_register);

		/* libdw calls some registers undefined if the table is merely silent on them. */
		rule.kept_at[kept] = in_register != registers->kept[kept] ? SAVED_LOST
				     : at == UNDEFINED			  ? SAVED_NOT
									  : at;
	}
	return rule;
}
