/* Retpolines and return thunks, which stand for an indirect branch or a return on x86-64. */
#pragma once

#include "probes/code_file.h"

/* If the instruction is a direct branch into such a thunk, makes it what the thunk stands for. */
void thunks_resolve(struct code_file *file, struct instruction *instruction);
