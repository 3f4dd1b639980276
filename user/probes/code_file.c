#include "probes/code_file.h"

#include <sys/param.h>

struct elf_file *code_file_elf(const struct code_file *file)
{
	return file->elf;
}

struct code_range code_file_around(const struct code_file *file, uint64_t address, uint64_t reach)
{
	uint64_t before = MIN(address - file->text.address, reach);

	if (address - file->text.address > file->text.size)
		return (struct code_range){};
	return (struct code_range){
		address - before,
		before + MIN(file->text.address + file->text.size - address, reach)};
}

bool code_file_spend(struct code_file *file, uint64_t effort)
{
	if (effort > file->effort_left)
		return false;
	file->effort_left -= effort;
	return true;
}

bool code_file_decode(struct code_file *file, uint64_t address, struct instruction *instruction)
{
	for (size_t size = LONGEST_INSTRUCTION; size; size--) {
		const uint8_t *bytes = elf_file_bytes(file->elf, address, size);

		if (bytes) {
			file->architecture->decode(bytes, size, address, instruction);
			return true;
		}
	}
	return false;
}
