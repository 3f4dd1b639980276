/* arm64 instructions, and what the kernel's uprobes do with each. */
#include "base/array.h"
#include "probes/instruction.h"

#include <string.h>

enum {
	GOROUTINE = 28,
	FRAME = 29,
	LINK = 30,
	SP = 31, /* or the zero register, by the instruction */
	WORD = 4,
};

static uint32_t bits(uint32_t word, unsigned low, unsigned count)
{
	return word >> low & ((UINT32_C(1) << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned low, unsigned count)
{
	int64_t sign = INT64_C(1) << (count - 1);

	return (bits(word, low, count) ^ sign) - sign;
}

static uint8_t not_zero(uint32_t number)
{
	return number == SP ? NO_REGISTER : number;
}

static void write_to(struct instruction *out, uint8_t number)
{
	out->destination = number;
	out->writes |= register_bit(number);
}

static void read_from(struct instruction *out, uint32_t number)
{
	if (number == LINK)
		out->traits |= TRAIT_READS_LINK;
}

static void read_far_branch(uint32_t word, struct instruction *out)
{
	out->target = out->address + signed_bits(word, 0, 26) * WORD;
}

static void read_near_branch(uint32_t word, struct instruction *out)
{
	out->target = out->address + signed_bits(word, 5, 19) * WORD;
	if (word >> 24 == 0x54 && bits(word, 1, 3) == 4) /* b.hi, b.ls */
		out->traits |= TRAIT_BOUNDS;
}

static void read_bit_branch(uint32_t word, struct instruction *out)
{
	out->target = out->address + signed_bits(word, 5, 14) * WORD;
}

static void read_register_branch(uint32_t word, struct instruction *out)
{
	out->source = not_zero(bits(word, 5, 5));
}

static void read_address(uint32_t word, struct instruction *out)
{
	int64_t distance = signed_bits(word, 5, 19) * 4 + bits(word, 29, 2);

	out->operation = OPERATION_CONSTANT;
	out->target = word >> 31 ? (out->address & ~UINT64_C(0xfff)) + distance * 4096
				 : out->address + distance;
	write_to(out, not_zero(bits(word, 0, 5)));
}

static void read_add_constant(uint32_t word, struct instruction *out)
{
	int32_t constant = (int32_t)(bits(word, 10, 12) << (bits(word, 22, 1) * 12));
	bool subtracts = bits(word, 30, 1), sets_flags = bits(word, 29, 1);

	out->source = bits(word, 5, 5);
	read_from(out, out->source);
	write_to(out, sets_flags ? not_zero(bits(word, 0, 5)) : bits(word, 0, 5));
	out->operation = out->writes ? OPERATION_OFFSET : OPERATION_COMPARE;
	out->constant = subtracts == (out->operation == OPERATION_OFFSET) ? -constant : constant;
}

static void read_result(uint32_t word, struct instruction *out)
{
	write_to(out, not_zero(bits(word, 0, 5)));
}

static void read_unary(uint32_t word, struct instruction *out)
{
	read_from(out, bits(word, 5, 5));
	read_result(word, out);
}

static void read_mask(uint32_t word, struct instruction *out)
{
	read_unary(word, out);
	if (bits(word, 0, 5) == SP && bits(word, 29, 2) != 3) {
		write_to(out, SP);
		out->traits |= TRAIT_ADJUSTS;
	}
}

static void read_binary(uint32_t word, struct instruction *out)
{
	read_from(out, bits(word, 16, 5));
	read_unary(word, out);
}

static void read_move(uint32_t word, struct instruction *out)
{
	read_binary(word, out);
	out->operation = OPERATION_OFFSET;
	out->source = not_zero(bits(word, 16, 5));
}

static void read_select(uint32_t word, struct instruction *out)
{
	read_binary(word, out);
	out->operation = OPERATION_SELECT;
	out->source = not_zero(bits(word, 5, 5));
	out->addend = not_zero(bits(word, 16, 5));
}

static void read_add_registers(uint32_t word, struct instruction *out)
{
	bool is_extended = bits(word, 21, 1);

	read_binary(word, out);
	if (is_extended && !bits(word, 29, 1) && bits(word, 0, 5) == SP) {
		write_to(out, SP);
		out->traits |= TRAIT_ADJUSTS;
	}
	if (bits(word, 30, 1) || bits(word, 22, 2))
		return;
	out->operation = OPERATION_SUM;
	out->source = not_zero(bits(word, 5, 5));
	out->addend = not_zero(bits(word, 16, 5));
	out->shift = bits(word, 10, is_extended ? 3 : 6);
	if (is_extended && bits(word, 15, 1))
		out->traits |= TRAIT_SIGNED;
}

static void transfer_register(struct instruction *out, uint32_t number, bool loads)
{
	if (loads)
		write_to(out, not_zero(number));
	if (number == LINK)
		out->traits |= loads ? TRAIT_LOADS_LINK : TRAIT_SAVES_LINK;
}

/* `indexing` is 1 to move the base afterwards, 3 to move it first, else it stays. */
static void address_memory(uint32_t word, int64_t offset, uint32_t indexing,
			   struct instruction *out)
{
	out->memory.base = bits(word, 5, 5);
	out->memory.displacement = indexing == 1 ? 0 : (int32_t)offset;
	if (indexing & 1 && out->memory.base == SP)
		out->stack_change = (int32_t)offset;
	else if (indexing & 1)
		out->writes |= register_bit(out->memory.base);
}

static void read_pair(uint32_t word, struct instruction *out)
{
	bool is_vector = bits(word, 26, 1), loads = bits(word, 22, 1);
	unsigned size = 4U << (is_vector ? bits(word, 30, 2) : bits(word, 31, 1));

	out->mnemonic = loads ? "ldp" : "stp";
	out->memory.size = 2 * size;
	address_memory(word, signed_bits(word, 15, 7) * size, bits(word, 23, 2), out);
	if (loads)
		out->traits |= TRAIT_RESTORES;
	if (is_vector)
		return;
	transfer_register(out, bits(word, 0, 5), loads);
	transfer_register(out, bits(word, 10, 5), loads);
	if (bits(word, 0, 5) == LINK)
		out->memory.size = size;
}

static void read_single(uint32_t word, struct instruction *out)
{
	bool is_vector = bits(word, 26, 1), loads = bits(word, 22, is_vector ? 1 : 2);
	unsigned size = is_vector && bits(word, 23, 1) ? 16 : 1U << bits(word, 30, 2);

	out->mnemonic = loads ? "ldr" : "str";
	out->memory.size = size;
	if (bits(word, 24, 1)) {
		address_memory(word, bits(word, 10, 12) * size, 0, out);
	} else if (!bits(word, 21, 1)) {
		address_memory(word, signed_bits(word, 12, 9), bits(word, 10, 2), out);
	} else if (bits(word, 10, 2) == 2) {
		address_memory(word, 0, 0, out);
		out->memory.index = not_zero(bits(word, 16, 5));
	} else {
		out->mnemonic = "atomic";
		read_result(word, out);
		return;
	}
	if (loads)
		out->traits |= TRAIT_RESTORES;
	if (is_vector || (size == 8 && bits(word, 23, 1))) /* the second is a prefetch */
		return;
	transfer_register(out, bits(word, 0, 5), loads);
	if (loads)
		out->operation = OPERATION_LOAD;
	if (bits(word, 23, 1))
		out->traits |= TRAIT_SIGNED;
}

static void read_literal(uint32_t word, struct instruction *out)
{
	out->target = out->address + signed_bits(word, 5, 19) * WORD;
	read_result(word, out);
}

static void read_exclusive(uint32_t word, struct instruction *out)
{
	if (!bits(word, 23, 1))
		out->traits |= bits(word, 22, 1) ? TRAIT_OPENS_ATOMIC : TRAIT_CLOSES_ATOMIC;
	if (bits(word, 22, 1))
		read_result(word, out);
	out->writes |= register_bit(not_zero(bits(word, 16, 5)));
}

enum {
	EMULATED = TRAIT_EMULATED,
	REFUSED = TRAIT_UNPROBEABLE,
	PLAIN = TRAIT_PLAIN,
};

/* The first form that matches counts. */
static const struct form {
	uint32_t mask, value;
	const char *mnemonic;
	enum transfer transfer;
	uint32_t traits;
	void (*read)(uint32_t word, struct instruction *out);
} forms[] = {
	{0xfc000000, 0x14000000, "b", TRANSFER_JUMP, EMULATED, read_far_branch},
	{0xfc000000, 0x94000000, "bl", TRANSFER_CALL, EMULATED, read_far_branch},
	{0xff000010, 0x54000000, "b.cond", TRANSFER_BRANCH, EMULATED, read_near_branch},
	{0xff000010, 0x54000010, "bc.cond", TRANSFER_BRANCH, REFUSED, read_near_branch},
	{0x7f000000, 0x34000000, "cbz", TRANSFER_BRANCH, EMULATED, read_near_branch},
	{0x7f000000, 0x35000000, "cbnz", TRANSFER_BRANCH, EMULATED, read_near_branch},
	{0x7f000000, 0x36000000, "tbz", TRANSFER_BRANCH, EMULATED, read_bit_branch},
	{0x7f000000, 0x37000000, "tbnz", TRANSFER_BRANCH, EMULATED, read_bit_branch},
	{0xffffffff, 0xd65f03c0, "ret", TRANSFER_RETURN, EMULATED, nullptr},
	{0xfffffbff, 0xd65f0bff, "retaa", TRANSFER_RETURN, REFUSED, nullptr},
	{0xfffffc1f, 0xd65f0000, "ret", TRANSFER_RETURN, EMULATED | TRAIT_READS_LINK, nullptr},
	{0xfffffc1f, 0xd61f0000, "br", TRANSFER_INDIRECT_JUMP, EMULATED, read_register_branch},
	{0xfffffc1f, 0xd63f0000, "blr", TRANSFER_INDIRECT_CALL, EMULATED, read_register_branch},
	{0xfefff800, 0xd61f0800, "braa", TRANSFER_INDIRECT_JUMP, REFUSED, read_register_branch},
	{0xfefff800, 0xd63f0800, "blraa", TRANSFER_INDIRECT_CALL, REFUSED, read_register_branch},
	{0xfe000000, 0xd6000000, "eret", TRANSFER_INVALID, REFUSED, nullptr},
	{0xffe0001f, 0xd4000001, "svc", TRANSFER_NONE, REFUSED | TRAIT_SYSTEM_CALL, nullptr},
	{0xff000000, 0xd4000000, "brk", TRANSFER_TRAP, REFUSED, nullptr},
	{0xffff0000, 0x00000000, "udf", TRANSFER_TRAP, REFUSED | TRAIT_NOP, nullptr},
	{0xffffffff, 0xbea71700, "undef", TRANSFER_TRAP, REFUSED, nullptr}, /* Go's trap */
	{0xffffffff, 0xd503201f, "nop", TRANSFER_NONE, PLAIN | TRAIT_NOP, nullptr},
	{0xffffff3f, 0xd503241f, "bti", TRANSFER_NONE, PLAIN, nullptr},
	{0xffffff9f, 0xd503231f, "paciasp", TRANSFER_NONE, PLAIN | TRAIT_SIGNS_LINK, nullptr},
	{0xffffff9f, 0xd503239f, "autiasp", TRANSFER_NONE, PLAIN | TRAIT_SIGNS_LINK, nullptr},
	{0xffffffff, 0xd50320ff, "xpaclri", TRANSFER_NONE, TRAIT_READS_LINK, nullptr},
	{0xffffffe0, 0xd53bd040, "mrs", TRANSFER_NONE, PLAIN, read_result}, /* tpidr_el0 */
	{0xfff00000, 0xd5300000, "mrs", TRANSFER_NONE, REFUSED, read_result},
	{0xff000000, 0xd5000000, "system", TRANSFER_NONE, REFUSED, nullptr},
	{0x9f000000, 0x10000000, "adr", TRANSFER_NONE, EMULATED | PLAIN, read_address},
	{0x9f000000, 0x90000000, "adrp", TRANSFER_NONE, EMULATED | PLAIN, read_address},
	{0x5f800000, 0x11000000, "add", TRANSFER_NONE, PLAIN, read_add_constant},
	{0x5f800000, 0x51000000, "sub", TRANSFER_NONE, PLAIN, read_add_constant},
	{0x1f800000, 0x12000000, "logic", TRANSFER_NONE, PLAIN, read_mask},
	{0x1f800000, 0x12800000, "mov", TRANSFER_NONE, PLAIN, read_result},
	{0x1c000000, 0x10000000, "bitfield", TRANSFER_NONE, PLAIN, read_unary},
	{0x7fe0ffe0, 0x2a0003e0, "mov", TRANSFER_NONE, PLAIN, read_move},
	{0x1f000000, 0x0a000000, "logic", TRANSFER_NONE, PLAIN, read_binary},
	{0x5f000000, 0x0b000000, "add", TRANSFER_NONE, PLAIN, read_add_registers},
	{0x5f000000, 0x4b000000, "sub", TRANSFER_NONE, PLAIN, read_add_registers},
	{0x1fe00000, 0x1a400000, "ccmp", TRANSFER_NONE, PLAIN, nullptr},
	{0x7fe00c00, 0x1a800000, "csel", TRANSFER_NONE, PLAIN, read_select},
	{0x1fe00000, 0x1a800000, "csel", TRANSFER_NONE, PLAIN, read_binary},
	{0x0e000000, 0x0a000000, "arithmetic", TRANSFER_NONE, 0, read_binary},
	{0x3f000000, 0x08000000, "exclusive", TRANSFER_NONE, REFUSED, read_exclusive},
	/* Kernels before 6.12 fault when they simulate a load from a literal pool. */
	{0x3b000000, 0x18000000, "ldr", TRANSFER_NONE, REFUSED, read_literal},
	{0x3a000000, 0x28000000, nullptr, TRANSFER_NONE, 0, read_pair},
	{0x3a000000, 0x38000000, nullptr, TRANSFER_NONE, 0, read_single},
	{0x3b200c00, 0x19000400, "mops", TRANSFER_NONE, REFUSED, nullptr},
	{0x0a000000, 0x08000000, "memory", TRANSFER_NONE, 0, nullptr},
	{0x0e000000, 0x0e000000, "simd", TRANSFER_NONE, 0, nullptr},
	{0x1e000000, 0x04000000, "sve", TRANSFER_NONE, REFUSED, nullptr},
	{0x9e000000, 0x80000000, "sme", TRANSFER_NONE, REFUSED, nullptr},
	{0, 0, "invalid", TRANSFER_INVALID, REFUSED, nullptr},
};

static uint32_t word_at(const uint8_t *bytes, uint64_t at)
{
	uint32_t word;

	memcpy(&word, bytes + at, sizeof(word));
	return word;
}

static void decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out)
{
	bool is_whole = size >= WORD && address % WORD == 0;
	uint32_t word = is_whole ? word_at(bytes, 0) : 0;
	const struct form *form = is_whole ? forms : &forms[LENGTH(forms) - 1];

	while ((word & form->mask) != form->value)
		form++;
	*out = instruction_blank(address, is_whole ? WORD : 1);
	out->mnemonic = form->mnemonic;
	out->transfer = form->transfer;
	out->traits = form->traits;
	if (form->read)
		form->read(word, out);
	/* SVE's addvl and addpl make room on the stack by the vector length. */
	if ((word & 0xffa0f81f) == 0x0420501f) {
		write_to(out, SP);
		out->traits |= TRAIT_ADJUSTS;
	}
}

static bool next_branch(const uint8_t *bytes, struct code_range range, uint64_t *at,
			uint64_t *target)
{
	for (uint64_t i = *at; i + WORD <= range.size; i += WORD) {
		uint32_t word = word_at(bytes, i);

		if ((word & 0x7c000000) != 0x14000000)
			continue;
		*target = range.address + i + signed_bits(word, 0, 26) * WORD;
		*at = i + WORD;
		return true;
	}
	return false;
}

static void scan(const uint8_t *bytes, struct code_range range, bool, reference_taker *take,
		 void *context)
{
	uint64_t constants[32] = {}; /* what each register was last set to, as by adrp */

	for (uint64_t i = 0; i + WORD <= range.size; i += WORD) {
		struct instruction instruction;

		decode(bytes + i, WORD, range.address + i, &instruction);
		if (instruction.target)
			take(context, instruction.address, instruction.target,
			     instruction.transfer != TRANSFER_NONE);
		if (instruction.operation == OPERATION_CONSTANT &&
		    instruction.destination < LENGTH(constants))
			constants[instruction.destination] = instruction.target;
		else if (instruction.operation == OPERATION_OFFSET &&
			 instruction.source < LENGTH(constants) && constants[instruction.source])
			take(context, instruction.address,
			     constants[instruction.source] + instruction.constant, false);
	}
}

static bool parse_register(const char *name, uint8_t *number, uint8_t *byte)
{
	unsigned long parsed;
	char *end;

	*byte = 0;
	*number = SP;
	if (!strcmp(name, "sp"))
		return true;
	if (name[0] != 'x' && name[0] != 'w')
		return false;
	parsed = strtoul(name + 1, &end, 10);
	*number = parsed;
	return end != name + 1 && !*end && parsed <= LINK;
}

static uint16_t saved_at(uint8_t number)
{
	return number * 8;
}

const struct architecture architecture_arm64 = {
	.decode = decode,
	.next_branch = next_branch,
	.scan = scan,
	.parse_register = parse_register,
	.saved_at = saved_at,
	.arguments = {8, {0, 1, 2, 3, 4, 5, 6, 7}},
	.go_arguments = {16, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}},
	.preserved = {8, {19, 20, 21, 22, 23, 24, 25, 26}},
	.stack_pointer = SP,
	.frame_pointer = FRAME,
	.goroutine = GOROUTINE,
	.link = LINK,
};
