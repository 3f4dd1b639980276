/*
 * A thunk is a call over a speculation trap. What it calls either drops that call's return address
 * and returns, or overwrites it with a register. Compilers emit it inline, or once for the file.
 */
#include "probes/thunks.h"

#include <string.h>

enum {
	CALL_OPCODE = 0xe8,
	CALL_LENGTH = 5,
	REX_R = 0x04,
	MODRM_REGISTER = 0x38,
};

static const uint8_t DROP_AND_RETURN[] = {0x48, 0x8d, 0x64, 0x24, 0x08, 0xc3};
static const uint8_t OVERWRITE[] = {0x48, 0x89, 0x04, 0x24}; /* mov %rax, (%rsp) */

/* What a call of `address` stands for; TRANSFER_CALL if it is a real one. */
static enum transfer meaning_of_call(struct code_file *file, uint64_t address, uint8_t *source)
{
	const uint8_t *code = elf_file_bytes(file->elf, address, sizeof(OVERWRITE));

	if (!code || (code[0] & ~REX_R) != OVERWRITE[0])
		return TRANSFER_CALL;
	if (code[1] == OVERWRITE[1] && (code[2] & ~MODRM_REGISTER) == OVERWRITE[2] &&
	    code[3] == OVERWRITE[3]) {
		*source = (code[0] & REX_R) << 1 | (code[2] & MODRM_REGISTER) >> 3;
		return TRANSFER_INDIRECT_JUMP;
	}
	code = elf_file_bytes(file->elf, address, sizeof(DROP_AND_RETURN));
	return code && !memcmp(code, DROP_AND_RETURN, sizeof(DROP_AND_RETURN)) ? TRANSFER_RETURN
									       : TRANSFER_CALL;
}

/* The same for the instruction at `address`, if that is a call. */
static enum transfer meaning_at(struct code_file *file, uint64_t address, uint8_t *source)
{
	const uint8_t *code = elf_file_bytes(file->elf, address, CALL_LENGTH);
	int32_t distance;

	if (!code || code[0] != CALL_OPCODE)
		return TRANSFER_CALL;
	memcpy(&distance, code + 1, sizeof(distance));
	return meaning_of_call(file, address + CALL_LENGTH + distance, source);
}

void thunks_resolve(struct code_file *file, struct instruction *instruction)
{
	enum transfer meaning = TRANSFER_CALL;
	uint8_t source = NO_REGISTER;

	if (file->architecture != &architecture_x86_64)
		return;
	if (instruction->transfer == TRANSFER_JUMP) {
		meaning = meaning_at(file, instruction->target, &source);
	} else if (instruction->transfer == TRANSFER_CALL) {
		meaning = meaning_of_call(file, instruction->target, &source);
		if (meaning == TRANSFER_CALL &&
		    meaning_at(file, instruction->target, &source) == TRANSFER_INDIRECT_JUMP)
			meaning = TRANSFER_INDIRECT_CALL;
	}
	if (meaning == TRANSFER_CALL)
		return;
	instruction->transfer = meaning;
	instruction->source = source;
	instruction->target = 0;
}
