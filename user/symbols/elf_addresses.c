/* Segments and sections: where a file's bytes are. */
#include "symbols/elf_private.h"

#include <string.h>

const GElf_Phdr *elf_segment_at(const struct elf_file *file, uint64_t address)
{
	for (size_t i = 0; i < file->segments.count; i++) {
		const GElf_Phdr *segment = &file->segments.items[i];

		if (address >= segment->p_vaddr && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return nullptr;
}

bool elf_is_code(const struct elf_file *file, uint64_t address)
{
	const GElf_Phdr *segment = elf_segment_at(file, address);

	return segment && (segment->p_flags & PF_X);
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *segment = elf_segment_at(file, address);

	if (segment)
		*offset = address - segment->p_vaddr + segment->p_offset;
	return segment;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < file->segments.count; i++) {
		const GElf_Phdr *segment = &file->segments.items[i];

		if (offset >= segment->p_offset && offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool elf_file_load_bias(const struct elf_file *file, uint64_t start, uint64_t offset,
			uint64_t *bias)
{
	/* A mapping starts on a page, which may be before its segment does. */
	for (size_t i = 0; i < file->segments.count; i++) {
		const GElf_Phdr *segment = &file->segments.items[i];

		if ((segment->p_flags & PF_X) && offset < segment->p_offset + segment->p_filesz) {
			*bias = start - offset + segment->p_offset - segment->p_vaddr;
			return true;
		}
	}
	return false;
}

const uint8_t *elf_file_bytes(struct elf_file *file, uint64_t address, uint64_t size)
{
	const GElf_Phdr *segment = elf_segment_at(file, address);

	if (!segment || size > segment->p_filesz - (address - segment->p_vaddr))
		return nullptr;
	return file_cache_read(&file->cache, address - segment->p_vaddr + segment->p_offset, size);
}

const void *elf_table_at(struct elf_file *file, uint64_t address, uint64_t size)
{
	const uint8_t *bytes = address ? elf_file_bytes(file, address, size) : nullptr;

	return (uintptr_t)bytes % sizeof(uint64_t) ? nullptr : bytes;
}

const char *elf_section_name(struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	return gelf_getshdr(section, header) ? strings_at(&file->section_names, header->sh_name)
					     : "";
}

Elf_Scn *elf_section_named(struct elf_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(file->elf, section));)
		if (strcmp(elf_section_name(file, section, header), name) == 0)
			return section;
	return nullptr;
}

Elf_Scn *elf_section_of_type(struct elf_file *file, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return nullptr;
}

bool elf_file_section(struct elf_file *file, const char *name, struct code_range *range)
{
	GElf_Shdr header;

	if (!elf_section_named(file, name, &header))
		return false;
	*range = (struct code_range){header.sh_addr, header.sh_size};
	return true;
}
