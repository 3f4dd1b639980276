#include "symbols/loaded_sections.h"

#include "symbols/elf_private.h"

bool elf_file_next_section(struct elf_file *file, size_t *cursor, struct loaded_section *section)
{
	for (Elf_Scn *next; (next = elf_getscn(file->elf, ++*cursor));) {
		GElf_Shdr header;

		if (!gelf_getshdr(next, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    header.sh_type == SHT_NOBITS)
			continue;
		*section = (struct loaded_section){
			.kind = header.sh_flags & SHF_EXECINSTR ? SECTION_CODE
				: header.sh_type == SHT_DYNSYM	? SECTION_EXPORTS
								: SECTION_DATA,
			.range = {header.sh_addr, header.sh_size},
			.bytes = elf_file_bytes(file, header.sh_addr, header.sh_size),
		};
		if (section->bytes)
			return true;
	}
	return false;
}

bool elf_file_is_position_dependent(struct elf_file *file)
{
	GElf_Ehdr header;

	return gelf_getehdr(file->elf, &header) && header.e_type == ET_EXEC;
}
