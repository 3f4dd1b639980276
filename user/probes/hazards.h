/* What rules out a uretprobe for a whole process or file. hazards_of_files is in plan.h. */
#pragma once

#include "probes/plan.h"

/* The hazards for the file's own functions, whichever process maps it. */
unsigned hazards_inside(struct elf_file *file);

/* What a process's hazards mean for the functions of one file. It drops those that harm none. */
unsigned hazards_for_code(struct elf_file *file, unsigned hazards);

/* Words the gravest of the hazards, which must not be 0. */
const char *hazards_text(unsigned hazards);
