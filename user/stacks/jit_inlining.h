/* A perf map does not tell what was inlined. Options and sizes can only rule that out. */
#pragma once

#include "stacks/jit_process.h"

/* Whether other code may hold copies of the symbol's function. */
bool jit_may_be_inlined(struct jit_process *process, const struct perf_symbol *symbol);
