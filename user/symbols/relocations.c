/* What the loader writes into a file's pointers. */
#include "symbols/dynamic.h"

#include <string.h>

static const struct types {
	uint32_t jump, data, absolute, indirect, relative;
} TYPES[] = {
	[MACHINE_X86_64] = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_64, R_X86_64_IRELATIVE,
			    R_X86_64_RELATIVE},
	[MACHINE_ARM64] = {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_ABS64,
			   R_AARCH64_IRELATIVE, R_AARCH64_RELATIVE},
};

static int compare_slots(const void *a, const void *b)
{
	return COMPARE(((const struct elf_slot *)a)->address,
		       ((const struct elf_slot *)b)->address);
}

static bool slot_of(struct elf_file *file, const Elf64_Rela *relocation, struct elf_slot *slot)
{
	const struct types *types = &TYPES[file->facts.machine];
	const struct symbol_table *symbols = dynamic_symbols(file);
	uint32_t type = ELF64_R_TYPE(relocation->r_info), index = ELF64_R_SYM(relocation->r_info);

	*slot = (struct elf_slot){.address = relocation->r_offset};
	if (type == types->indirect)
		slot->resolver = relocation->r_addend;
	else if ((type == types->jump || type == types->data || type == types->absolute) && index &&
		 index < symbols->count && !relocation->r_addend)
		slot->symbol = strings_at(&symbols->names, symbols->entries[index].st_name);
	return slot->resolver || slot->symbol;
}

static void read_slots(struct elf_file *file)
{
	struct relocations tables[RELOCATION_TABLES];
	struct elf_slot slot;

	if (file->dynamic.has_slots)
		return;
	file->dynamic.has_slots = true;
	dynamic_relocations(file, false, tables);
	for (size_t table = 0; table < RELOCATION_TABLES; table++)
		for (size_t i = 0; i < tables[table].count; i++)
			if (slot_of(file, &tables[table].entries[i], &slot) &&
			    ARRAY_ADD(&file->dynamic.slots, slot))
				break;
	ARRAY_SORT(&file->dynamic.slots, compare_slots);
}

const struct elf_slot *elf_file_slots(struct elf_file *file, size_t *count)
{
	read_slots(file);
	*count = file->dynamic.slots.count;
	return file->dynamic.slots.items;
}

const char *elf_file_symbol_of_slot(struct elf_file *file, uint64_t address)
{
	const struct elf_slot wanted = {.address = address}, *slot;

	read_slots(file);
	if (!file->dynamic.slots.count)
		return nullptr;
	slot = bsearch(&wanted, file->dynamic.slots.items, file->dynamic.slots.count, sizeof(*slot),
		       compare_slots);
	return slot ? slot->symbol : nullptr;
}

static int compare_relocations(const void *a, const void *b)
{
	return COMPARE((*(const Elf64_Rela *const *)a)->r_offset,
		       (*(const Elf64_Rela *const *)b)->r_offset);
}

static bool index_relocations(struct elf_file *file)
{
	struct relocations tables[RELOCATION_TABLES];

	if (file->dynamic.has_relocations)
		return true;
	file->dynamic.relocations.count = 0;
	dynamic_relocations(file, true, tables);
	for (size_t table = 0; table < RELOCATION_TABLES; table++)
		for (size_t i = 0; i < tables[table].count; i++)
			if (ELF64_R_TYPE(tables[table].entries[i].r_info) &&
			    ARRAY_ADD(&file->dynamic.relocations, &tables[table].entries[i]))
				return false;
	ARRAY_SORT(&file->dynamic.relocations, compare_relocations);
	return file->dynamic.has_relocations = true;
}

static bool apply(struct elf_file *file, const Elf64_Rela *relocation, uint64_t *value)
{
	const struct types *types = &TYPES[file->facts.machine];
	const struct symbol_table *symbols = dynamic_symbols(file);
	uint32_t type = ELF64_R_TYPE(relocation->r_info), index = ELF64_R_SYM(relocation->r_info);
	const Elf64_Sym *symbol = index < symbols->count ? &symbols->entries[index] : nullptr;

	*value = relocation->r_addend;
	if (type == types->relative)
		return true;
	if ((type != types->jump && type != types->data && type != types->absolute) || !symbol ||
	    symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return false;
	*value += symbol->st_value;
	return true;
}

/* A packed relocation (RELR) keeps its addend in the pointer itself, so it needs no look-up. */
bool elf_file_pointer(struct elf_file *file, uint64_t address, uint64_t *value)
{
	const uint8_t *bytes = elf_file_bytes(file, address, sizeof(*value));
	const Elf64_Rela *wanted = &(Elf64_Rela){.r_offset = address}, **found = nullptr;

	if (!bytes || !index_relocations(file))
		return false;
	if (file->dynamic.relocations.count)
		found = bsearch(&wanted, file->dynamic.relocations.items,
				file->dynamic.relocations.count, sizeof(*found),
				compare_relocations);
	if (found)
		return apply(file, *found, value);
	memcpy(value, bytes, sizeof(*value));
	return true;
}
