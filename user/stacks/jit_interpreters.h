/* V8's interpreter is in an ELF file, and its frames do not tell which function they run. */
#pragma once

#include "base/array.h"
#include "bpf/code_location.h"
#include "symbols/elf_file.h"

struct jit_interpreter {
	uint32_t number;
	struct elf_file *file;	   /* until the code has been looked for */
	struct code_range offsets; /* in the file */
};

typedef ARRAY(struct jit_interpreter) jit_interpreters;

/* As struct runtime's see_file and is_interpreter. */
int jit_interpreters_see_file(jit_interpreters *interpreters, uint32_t number,
			      struct elf_file *file);
bool jit_interpreters_hold(jit_interpreters *interpreters, struct code_location location);
