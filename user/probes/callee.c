#include "probes/callee.h"

#include <elf.h>
#include <string.h>

enum {
	LONGEST_STUB = 6 /* instructions */
};

/* Rust, and C with -fno-plt, call functions of their own file through the GOT. */
static int index_local_slots(struct code_file *file)
{
	struct code_range table = {};
	const uint8_t *bytes = elf_file_section(file->elf, ".rela.dyn", &table)
				       ? elf_file_bytes(file->elf, table.address, table.size)
				       : nullptr;
	Elf64_Rela entry;

	for (uint64_t at = 0; bytes && at + sizeof(entry) <= table.size; at += sizeof(entry)) {
		memcpy(&entry, bytes + at, sizeof(entry));
		if (ELF64_R_TYPE(entry.r_info) == file->architecture->relative_reloc &&
		    range_holds(file->got, entry.r_offset) &&
		    ARRAY_ADD(&file->local_slots.all,
			      (struct link){entry.r_offset, entry.r_addend}))
			return -ENOMEM;
	}
	links_finish(&file->local_slots);
	return 0;
}

static struct callee local_callee(struct code_file *file, uint64_t address)
{
	struct function_bounds bounds;
	bool is_start = elf_file_function_at(file->elf, address, &bounds) &&
			bounds.range.address == address;

	return (struct callee){CALLEE_LOCAL, address, is_start ? bounds.symbol : nullptr};
}

int callee_in_slot(struct code_file *file, uint64_t slot, struct callee *callee)
{
	struct code_range lazy_slots = {};
	const struct link *local;

	/* Any other pointer is a variable, whatever it holds at first. */
	if (!range_holds(file->got, slot) &&
	    !(elf_file_section(file->elf, ".got.plt", &lazy_slots) &&
	      range_holds(lazy_slots, slot)))
		return 0;
	callee->symbol = elf_file_symbol_of_slot(file->elf, slot);
	if (callee->symbol) {
		callee->kind = CALLEE_IMPORTED;
		return 0;
	}
	if (!file->local_slots.is_built && index_local_slots(file))
		return -ENOMEM;
	local = links_find(&file->local_slots, slot);
	if (local)
		*callee = local_callee(file, local->value);
	return 0;
}

static uint64_t slot_of_stub(struct code_file *file, uint64_t address)
{
	struct instruction instruction;
	uint64_t slot = 0;

	for (int i = 0; i < LONGEST_STUB && code_file_decode(file, address, &instruction); i++) {
		if (instruction.target)
			slot = instruction.target;
		else if (instruction.operation == OPERATION_LOAD)
			slot += instruction.memory.displacement;
		if (instruction.transfer != TRANSFER_NONE)
			return instruction.transfer == TRANSFER_INDIRECT_JUMP ? slot : 0;
		address += instruction.length;
	}
	return 0;
}

bool callee_is_stub(const struct code_file *file, uint64_t address)
{
	for (size_t i = 0; i < LENGTH(file->stubs); i++)
		if (range_holds(file->stubs[i], address))
			return true;
	return false;
}

int callee_at(struct code_file *file, uint64_t address, struct callee *callee)
{
	uint64_t slot;

	if (!callee_is_stub(file, address)) {
		*callee = local_callee(file, address);
		return 0;
	}
	slot = slot_of_stub(file, address);
	*callee = (struct callee){.kind = slot ? CALLEE_IFUNC : CALLEE_UNKNOWN};
	return slot ? callee_in_slot(file, slot, callee) : 0;
}

int callee_of(struct code_file *file, const struct instruction *instruction, struct callee *callee)
{
	*callee = (struct callee){.kind = CALLEE_UNKNOWN};
	if (instruction->transfer != TRANSFER_INDIRECT_CALL &&
	    instruction->transfer != TRANSFER_INDIRECT_JUMP)
		return callee_at(file, instruction->target, callee);
	if (instruction->target && instruction->memory.index == NO_REGISTER)
		return callee_in_slot(file, instruction->target, callee);
	return 0;
}

static void bind_in(struct code_file *file, const char *symbol, struct bindings *bindings)
{
	struct callee callee = {.kind = CALLEE_IFUNC, .symbol = symbol};
	struct function_bounds bounds;

	if (!elf_file_exports(file->elf, symbol))
		return;
	if (elf_file_function_named(file->elf, symbol, &bounds))
		callee = (struct callee){CALLEE_LOCAL, bounds.range.address, symbol};
	if (bindings->count < BINDINGS_LIMIT)
		bindings->all[bindings->count++] = (struct binding){file, callee};
	else
		bindings->all[0].callee.kind = CALLEE_UNKNOWN;
}

void callee_bind(struct code_file *file, const struct plan_options *options, struct callee callee,
		 struct bindings *bindings)
{
	bindings->count = 0;
	if (callee.kind == CALLEE_IMPORTED) {
		bind_in(file, callee.symbol, bindings);
		for (size_t i = 0; i < options->file_count; i++)
			if (options->files[i] != file)
				bind_in(options->files[i], callee.symbol, bindings);
	}
	if (!bindings->count)
		bindings->all[bindings->count++] = (struct binding){file, callee};
}

bool callee_in_own_slot(struct code_file *file, uint64_t slot, struct callee *callee)
{
	struct bindings bindings;

	*callee = (struct callee){.kind = CALLEE_UNKNOWN};
	if (callee_in_slot(file, slot, callee))
		return false;
	callee_bind(file, &(struct plan_options){}, *callee, &bindings);
	*callee = bindings.all[0].callee;
	return callee->kind == CALLEE_LOCAL;
}
