/*
 * This looks for the bytes of a branch at every offset, without decoding. Other bytes are mistaken
 * for one only if they also spell the exact 32-bit distance to a target.
 */
#include "symbols/forwarding.h"

#include <string.h>

enum {
	LARGEST_WRAPPER = 4096,
	STUB_SIZE = 12,
};

static int32_t word_at(const uint8_t *bytes)
{
	int32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static int64_t sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static uint64_t function_of_slot(struct elf_file *file, uint64_t slot)
{
	const char *symbol = elf_file_symbol_of_slot(file, slot);
	struct function_bounds bounds;

	return symbol && elf_file_function_named(file, symbol, &bounds) ? bounds.range.address : 0;
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static uint64_t x86_through_stub(struct elf_file *file, uint64_t address)
{
	const uint8_t *stub = elf_file_bytes(file, address, STUB_SIZE);
	size_t at;

	if (!stub)
		return address;
	at = memcmp(stub, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
	at += stub[at] == 0xf2;
	if (stub[at] != 0xff || stub[at + 1] != 0x25)
		return address;
	return function_of_slot(file, address + at + 6 + word_at(stub + at + 2)) ?: address;
}

static uint64_t x86_target(struct elf_file *file, uint64_t address, const uint8_t *code,
			   size_t left)
{
	if (left >= 5 && (code[0] == 0xe8 || code[0] == 0xe9))
		return x86_through_stub(file, address + 5 + word_at(code + 1));
	if (left >= 6 && code[0] == 0xff && (code[1] == 0x15 || code[1] == 0x25))
		return function_of_slot(file, address + 6 + word_at(code + 2));
	/* Two bytes too easily look like a short jump, so only the last instruction counts. */
	return left == 2 && code[0] == 0xeb ? address + 2 + (int8_t)code[1] : 0;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset] */
static uint64_t arm64_through_stub(struct elf_file *file, uint64_t address)
{
	const uint8_t *stub = elf_file_bytes(file, address, STUB_SIZE);
	uint32_t adrp, load;
	uint64_t page;
	size_t at;

	if (!stub)
		return address;
	at = (uint32_t)word_at(stub) == 0xd503245f ? 4 : 0;
	adrp = word_at(stub + at);
	load = word_at(stub + at + 4);
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return address;
	page = ((address + at) >> 12) + sign_extend((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), 21);
	return function_of_slot(file, (page << 12) + (load >> 10 & 0xfff) * 8) ?: address;
}

static uint64_t arm64_target(struct elf_file *file, uint64_t address, const uint8_t *code,
			     size_t left)
{
	if (address % 4 || left < 4 || (word_at(code) & 0x7c000000) != 0x14000000) /* b, bl */
		return 0;
	return arm64_through_stub(file, address + sign_extend(word_at(code), 26) * 4);
}

bool forwards_to_any(struct elf_file *file, struct code_range function,
		     const struct lookup *targets, size_t least)
{
	const uint8_t *code = function.size <= LARGEST_WRAPPER
				      ? elf_file_bytes(file, function.address, function.size)
				      : nullptr;
	bool is_x86 = elf_file_facts(file)->machine == MACHINE_X86_64;
	size_t index;

	for (size_t at = 0; code && at < function.size; at++) {
		uint64_t target = (is_x86 ? x86_target : arm64_target)(
			file, function.address + at, code + at, function.size - at);

		if (target != function.address &&
		    lookup_find(targets, &target, sizeof(target), &index) && index >= least)
			return true;
	}
	return false;
}
