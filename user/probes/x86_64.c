/* x86-64 instructions, and what the kernel's uprobes do with each. */
#include "base/array.h"
#include "bpf/site.h"
#include "probes/instruction.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	REGISTERS
};

enum {
	CONDITION_BELOW_OR_EQUAL = 6,
	CONDITION_ABOVE = 7
};

static uint8_t number_of(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? whole - ZYDIS_REGISTER_RAX
		       : NO_REGISTER;
}

static bool has_prefix(const ZydisDecodedInstruction *decoded, const char *prefixes)
{
	for (unsigned i = 0; i < decoded->raw.prefix_count; i++)
		if (strchr(prefixes, decoded->raw.prefixes[i].value))
			return true;
	return false;
}

static enum transfer transfer_of(const ZydisDecodedInstruction *decoded)
{
	bool is_direct = decoded->raw.imm[0].is_relative;

	if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return TRANSFER_INVALID;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? TRANSFER_JUMP : TRANSFER_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return is_direct ? TRANSFER_CALL : TRANSFER_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return TRANSFER_RETURN;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return TRANSFER_TRAP;
	default:
		if (decoded->meta.category == ZYDIS_CATEGORY_RET)
			return TRANSFER_INVALID;
		return is_direct ? TRANSFER_BRANCH : TRANSFER_NONE;
	}
}

static bool is_one_byte_nop(const ZydisDecodedInstruction *decoded)
{
	return decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && decoded->opcode == 0x90;
}

static bool is_unprobeable(const ZydisDecodedInstruction *decoded)
{
	/* Kernels take the opcode of a VEX or EVEX instruction for a legacy one: vpor for a jmp. */
	if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    has_prefix(decoded, "\x26\x2e\x36\x3e\xf0") ||
	    decoded->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED)
		return true;
	/* They take any 0x90 for a nop, and refuse an operand size on what they would emulate. */
	if (is_one_byte_nop(decoded))
		return decoded->length > 1;
	if (decoded->raw.imm[0].is_relative)
		return has_prefix(decoded, "\x66") || decoded->mnemonic == ZYDIS_MNEMONIC_XBEGIN;
	/* A single step ends after one round of a repeated instruction. */
	if (decoded->attributes &
	    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		return true;
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
	case ZYDIS_CATEGORY_SYSCALL:
		return true;
	default:
		/* These see or change the trap flag, or move to a segment register. */
		return decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && decoded->opcode &&
		       strchr("\x8e\x9c\x9d\xfa\xfb", decoded->opcode);
	}
}

static bool is_jcc(const ZydisDecodedInstruction *decoded)
{
	return decoded->raw.imm[0].is_relative &&
	       (decoded->opcode & 0xf0) ==
		       (decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80);
}

static bool is_emulated(const ZydisDecodedInstruction *decoded, enum transfer transfer)
{
	if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH && (decoded->opcode & 0xf8) == 0x50)
		return decoded->length == 1 ||
		       (decoded->length == 2 && has_prefix(decoded, "\x41"));
	return transfer == TRANSFER_JUMP || transfer == TRANSFER_CALL || is_jcc(decoded) ||
	       is_one_byte_nop(decoded);
}

/* Whether it is quick and raises no exception, leaving its memory operand aside. */
static bool is_quick(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
		return decoded->mnemonic != ZYDIS_MNEMONIC_DIV &&
		       decoded->mnemonic != ZYDIS_MNEMONIC_IDIV;
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_BROADCAST:
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_LOGICAL_FP:
	case ZYDIS_CATEGORY_POP:
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_SETCC:
	case ZYDIS_CATEGORY_SHIFT:
		return true;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_LEA ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_CDQE ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER;
	}
}

static void read_memory_operand(const ZydisDecodedOperand *operand, struct instruction *out)
{
	int64_t displacement = operand->mem.disp.value;

	out->memory = (struct memory_operand){
		.base = number_of(operand->mem.base),
		.index = number_of(operand->mem.index),
		.displacement = (int32_t)displacement,
	};
	if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
		out->memory.size =
			operand->size >= 8 && operand->size <= 512 ? operand->size / 8 : 1;
	if (operand->mem.segment == ZYDIS_REGISTER_FS)
		out->traits |= TRAIT_THREAD_LOCAL;
	else if (operand->mem.base == ZYDIS_REGISTER_RIP)
		out->target = out->address + out->length + displacement;
	else if (operand->mem.base == ZYDIS_REGISTER_NONE)
		out->target = displacement;
}

/* Returns whether the instruction writes memory. */
static bool read_operands(const ZydisDecodedInstruction *decoded,
			  const ZydisDecodedOperand *operands, struct instruction *out)
{
	bool stores = false;

	for (unsigned i = 0; i < decoded->operand_count; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		bool is_hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
		bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !is_hidden &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			out->reads |= register_bit(number_of(operand->reg.value));
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			stores |= is_written;
			if (!is_hidden)
				read_memory_operand(operand, out);
			if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
				out->reads |= register_bit(number_of(operand->mem.base));
			out->reads |= register_bit(number_of(operand->mem.index));
		} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_written) {
			uint8_t number = number_of(operand->reg.value);

			if (!is_hidden || number != RSP ||
			    decoded->mnemonic == ZYDIS_MNEMONIC_ENTER)
				out->writes |= register_bit(number);
			if (number == RSP && operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
				out->traits |= TRAIT_ADJUSTS;
		}
	}
	return stores;
}

static uint8_t register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value)
							    : NO_REGISTER;
}

static void set_operation(struct instruction *out, enum operation operation, uint8_t source,
			  int64_t constant)
{
	out->operation = operation;
	out->source = source;
	out->constant = (int32_t)constant;
}

static void read_move(const ZydisDecodedOperand *from, struct instruction *out)
{
	if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		out->operation = OPERATION_LOAD;
	} else if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		out->operation = OPERATION_CONSTANT;
		out->target = from->imm.value.u;
	} else {
		set_operation(out, OPERATION_OFFSET, register_of(from), 0);
	}
}

static void read_operation(const ZydisDecodedInstruction *decoded,
			   const ZydisDecodedOperand *operands, struct instruction *out)
{
	uint8_t first = decoded->operand_count > 0 ? register_of(&operands[0]) : NO_REGISTER;
	bool has_constant =
		decoded->operand_count > 1 && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	int64_t constant = has_constant ? operands[1].imm.value.s : 0;

	out->destination = first;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		out->stack_change = -decoded->operand_width / 8;
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		out->stack_change = decoded->operand_width / 8;
		out->memory = (struct memory_operand){0, RSP, NO_REGISTER, 8};
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		set_operation(out, OPERATION_OFFSET, RBP, 8);
		out->destination = RSP;
		out->writes |= register_bit(RSP);
		out->memory = (struct memory_operand){0, RBP, NO_REGISTER, 8};
		break;
	case ZYDIS_MNEMONIC_CDQE:
		out->destination = RAX;
		set_operation(out, OPERATION_OFFSET, RAX, 0);
		break;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSXD:
		read_move(&operands[1], out);
		break;
	case ZYDIS_MNEMONIC_LEA:
		if (out->memory.index == NO_REGISTER)
			set_operation(out, out->target ? OPERATION_CONSTANT : OPERATION_OFFSET,
				      out->memory.base, out->memory.displacement);
		else if (operands[1].mem.scale == 1 && !out->memory.displacement)
			set_operation(out, OPERATION_SUM, out->memory.base, 0);
		out->addend = out->memory.index;
		break;
	case ZYDIS_MNEMONIC_ADD:
		set_operation(out, has_constant ? OPERATION_OFFSET : OPERATION_SUM, first,
			      constant);
		out->addend = register_of(&operands[1]);
		break;
	case ZYDIS_MNEMONIC_SUB:
		if (has_constant)
			set_operation(out, OPERATION_OFFSET, first, -constant);
		break;
	case ZYDIS_MNEMONIC_CMP:
		if (has_constant)
			set_operation(out, OPERATION_COMPARE, first, constant);
		break;
	case ZYDIS_MNEMONIC_JMP:
	case ZYDIS_MNEMONIC_CALL:
		out->source = first;
		break;
	default:
		if (decoded->meta.category == ZYDIS_CATEGORY_CMOV) {
			set_operation(out, OPERATION_SELECT, first, 0);
			out->addend = register_of(&operands[1]);
		}
		break;
	}
}

static void decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoderContext context;
	ZydisDecoder decoder;
	bool stores;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size, &decoded)) ||
	    ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands,
						   decoded.operand_count))) {
		*out = instruction_blank(address, 1);
		out->transfer = TRANSFER_INVALID;
		out->traits = TRAIT_UNPROBEABLE;
		return;
	}
	*out = instruction_blank(address, decoded.length);
	out->mnemonic = ZydisMnemonicGetString(decoded.mnemonic);
	out->transfer = transfer_of(&decoded);
	if (is_unprobeable(&decoded) || out->transfer >= TRANSFER_TRAP)
		out->traits |= TRAIT_UNPROBEABLE;
	else if (is_emulated(&decoded, out->transfer))
		out->traits |= TRAIT_EMULATED;
	if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3) {
		out->traits |=
			TRAIT_NOP | (decoded.mnemonic == ZYDIS_MNEMONIC_NOP ? TRAIT_PLAIN : 0);
		return;
	}
	stores = read_operands(&decoded, operands, out);
	read_operation(&decoded, operands, out);
	if (decoded.raw.imm[0].is_relative)
		out->target = address + decoded.length + decoded.raw.imm[0].value.s;
	if (is_jcc(&decoded))
		out->condition = decoded.opcode & 0xf;
	if (out->condition == CONDITION_ABOVE || out->condition == CONDITION_BELOW_OR_EQUAL)
		out->traits |= TRAIT_BOUNDS;
	if (decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
		out->traits |= TRAIT_SYSTEM_CALL;
	if (bytes[0] == 0xf0)
		out->traits |= TRAIT_LOCKED;
	if (out->operation == OPERATION_LOAD && out->memory.size == 4)
		out->traits |= TRAIT_SIGNED; /* of jump tables, whichever instruction widens it */
	if (is_quick(&decoded) && stores &&
	    !(out->traits & (TRAIT_UNPROBEABLE | TRAIT_THREAD_LOCAL)) &&
	    decoded.mnemonic != ZYDIS_MNEMONIC_XCHG)
		out->traits |= TRAIT_STORES;
	if (is_quick(&decoded) && !stores) {
		/* The stack protector's word is in the thread's control block, which is in use. */
		bool is_canary = out->traits & TRAIT_THREAD_LOCAL &&
				 out->memory.base == NO_REGISTER &&
				 out->memory.displacement == 0x28;

		out->traits |= !out->memory.size || is_canary ? TRAIT_PLAIN : TRAIT_RESTORES;
	}
}

static uint64_t relative_target(const uint8_t *bytes, struct code_range range, uint64_t at)
{
	int32_t distance;

	memcpy(&distance, bytes + at, sizeof(distance));
	return range.address + at + sizeof(distance) + distance;
}

static bool next_branch(const uint8_t *bytes, struct code_range range, uint64_t *at,
			uint64_t *target)
{
	for (uint64_t i = *at; i + 2 <= range.size; i++) {
		if (bytes[i] == 0xeb || (bytes[i] & 0xf0) == 0x70)
			*target = range.address + i + 2 + (int8_t)bytes[i + 1];
		else if ((bytes[i] & 0xfe) == 0xe8 && i + 5 <= range.size)
			*target = relative_target(bytes, range, i + 1);
		else
			continue;
		*at = i + 1;
		return true;
	}
	return false;
}

static void scan(const uint8_t *bytes, struct code_range range, bool is_absolute,
		 reference_taker *take, void *context)
{
	/* Each position is tried as the start of a four-byte operand. */
	for (uint64_t i = 1; i + sizeof(uint32_t) <= range.size; i++) {
		uint8_t last = bytes[i - 1], before = i > 1 ? bytes[i - 2] : 0;
		uint64_t from = range.address + i;
		uint32_t constant;

		if ((last & 0xfe) == 0xe8 || (before == 0x0f && (last & 0xf0) == 0x80) ||
		    (before == 0xff && (last == 0x15 || last == 0x25)))
			take(context, from, relative_target(bytes, range, i), true);
		else if (before == 0x8d && (last & 0xc7) == 5) /* lea, relative to rip */
			take(context, from, relative_target(bytes, range, i), false);
		if (is_absolute) {
			memcpy(&constant, bytes + i, sizeof(constant));
			take(context, from, constant, false);
		}
	}
}

static bool parse_register(const char *name, uint8_t *number, uint8_t *byte)
{
	for (int known = ZYDIS_REGISTER_AL; known <= ZYDIS_REGISTER_R15; known++) {
		if (strcmp(name, ZydisRegisterGetString(known)) != 0)
			continue;
		*number = number_of(known);
		*byte = known >= ZYDIS_REGISTER_AH && known <= ZYDIS_REGISTER_BH;
		return true;
	}
	return false;
}

static uint16_t saved_at(uint8_t number)
{
	static const uint8_t words[REGISTERS] = {
		[R15] = 0,  [R14] = 1,	[R13] = 2,  [R12] = 3,	[RBP] = 4,  [RBX] = 5,
		[R11] = 6,  [R10] = 7,	[R9] = 8,   [R8] = 9,	[RAX] = 10, [RCX] = 11,
		[RDX] = 12, [RSI] = 13, [RDI] = 14, [RSP] = 19,
	};

	return words[number] * 8;
}

const struct architecture architecture_x86_64 = {
	.decode = decode,
	.next_branch = next_branch,
	.scan = scan,
	.parse_register = parse_register,
	.saved_at = saved_at,
	.arguments = {6, {RDI, RSI, RDX, RCX, R8, R9}},
	.go_arguments = {9, {RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11}},
	.preserved = {6, {R15, R14, R13, R12, RBP, RBX}},
	.stack_pointer = RSP,
	.frame_pointer = RBP,
	.goroutine = R14,
	.link = NO_REGISTER,
};
