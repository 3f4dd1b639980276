#include "stacks/jit_interpreters.h"

#include "base/cleanup.h"
#include "symbols/language_engines.h"

int jit_interpreters_see_file(jit_interpreters *interpreters, uint32_t number,
			      struct elf_file *file)
{
	ARRAY_EACH(known, interpreters)
		if (known->number == number) {
			*known = interpreters->items[--interpreters->count];
			break;
		}
	return file && engine_of(elf_file_facts(file)->path, nullptr) == ENGINE_NODE
		       ? ARRAY_ADD(interpreters, (struct jit_interpreter){number, .file = file})
		       : 0;
}

/* In a stripped file, any code may be the interpreter. */
static struct code_range find_offsets(struct elf_file *file)
{
	struct function_bounds bounds;

	if (elf_file_function_named(file, "Builtins_InterpreterEntryTrampoline", &bounds) &&
	    elf_file_offset(file, bounds.range.address, &bounds.range.address))
		return bounds.range;
	return (struct code_range){.size = UINT64_MAX};
}

bool jit_interpreters_hold(jit_interpreters *interpreters, struct code_location location)
{
	ARRAY_EACH(known, interpreters) {
		if (known->number != location.file)
			continue;
		if (known->file)
			known->offsets = find_offsets(TAKE(known->file));
		return range_contains(known->offsets, location.offset);
	}
	return false;
}
