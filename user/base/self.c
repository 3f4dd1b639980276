#include "base/self.h"

#include <link.h>

/* The first object is the program. Turns an address in it into an offset in its file. */
static int to_file_offset(struct dl_phdr_info *program, size_t size, void *context)
{
	uint64_t *offset = context, address = *offset - program->dlpi_addr;

	(void)size;
	for (int i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			*offset = address - segment->p_vaddr + segment->p_offset;
	}
	return 1;
}

uint64_t self_file_offset(const void *address)
{
	uint64_t offset = (uintptr_t)address;

	dl_iterate_phdr(to_file_offset, &offset);
	return offset;
}
