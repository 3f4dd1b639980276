#include "probes/callee.h"

#include "probes/thunks.h"

enum {
	LONGEST_STUB = 6, /* instructions */
	LONGEST_CALL = 7, /* bytes, without prefixes */
	ARM64_LENGTH = 4,
};

static struct callee local_callee(struct code_file *file, uint64_t address)
{
	struct function_bounds bounds;
	bool is_start = elf_file_function_at(file->elf, address, &bounds) &&
			bounds.range.address == address;

	return (struct callee){CALLEE_LOCAL, address, is_start ? bounds.symbol : nullptr};
}

struct callee callee_in_slot(struct code_file *file, uint64_t slot)
{
	struct code_range lazy_slots = {};
	const char *symbol;
	uint64_t address;
	bool is_lazy = elf_file_section(file->elf, ".got.plt", &lazy_slots) &&
		       range_contains(lazy_slots, slot);

	/* A pointer outside the GOT is a variable, so its initial value proves nothing. */
	if (!is_lazy && !range_contains(file->got, slot))
		return (struct callee){};
	symbol = elf_file_symbol_of_slot(file->elf, slot);
	if (symbol)
		return (struct callee){CALLEE_IMPORTED, 0, symbol};
	/* Rust, and C with -fno-plt, call functions of their own file through the GOT. */
	if (!is_lazy && elf_file_pointer(file->elf, slot, &address) && address)
		return local_callee(file, address);
	return (struct callee){};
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
		if (range_contains(file->stubs[i], address))
			return true;
	return false;
}

struct callee callee_at(struct code_file *file, uint64_t address)
{
	struct callee callee;
	uint64_t slot;

	if (!callee_is_stub(file, address))
		return local_callee(file, address);
	slot = slot_of_stub(file, address);
	callee = callee_in_slot(file, slot);
	if (slot && callee.kind == CALLEE_UNKNOWN)
		callee.kind = CALLEE_IFUNC;
	return callee;
}

struct callee callee_of(struct code_file *file, const struct instruction *instruction)
{
	if (instruction->transfer != TRANSFER_INDIRECT_CALL &&
	    instruction->transfer != TRANSFER_INDIRECT_JUMP)
		return callee_at(file, instruction->target);
	if (instruction->target && instruction->memory.index == NO_REGISTER)
		return callee_in_slot(file, instruction->target);
	return (struct callee){};
}

static bool starts_function(struct code_file *file, uint64_t address)
{
	struct function_bounds bounds;

	return elf_file_function_at(file->elf, address, &bounds) && bounds.range.address == address;
}

/* x86-64 can be read backwards in several ways. One that names a function is no accident. */
bool callee_of_call_ending(struct code_file *file, uint64_t address, struct callee *callee)
{
	bool is_arm64 = file->architecture == &architecture_arm64, is_call = false;
	uint64_t end = (is_arm64 ? address | (ARM64_LENGTH - 1) : address) + 1;
	struct instruction call;

	for (unsigned length = 1; length <= LONGEST_CALL; length++) {
		if ((is_arm64 && length != ARM64_LENGTH) ||
		    !code_file_decode(file, end - length, &call) || call.length != length ||
		    !instruction_is_call(&call))
			continue;
		thunks_resolve(file, &call);
		*callee = callee_of(file, &call);
		if (callee->kind == CALLEE_UNKNOWN)
			is_call = true;
		else if (callee->kind != CALLEE_LOCAL || starts_function(file, callee->address))
			return true;
	}
	*callee = (struct callee){};
	return is_call;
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

	callee_bind(file, &(struct plan_options){}, callee_in_slot(file, slot), &bindings);
	*callee = bindings.all[0].callee;
	return callee->kind == CALLEE_LOCAL;
}
