/*
 * A JVM's map is a snapshot, and does not say when other code takes an address. So each method's
 * code is compared with what was there when the map was read.
 */
#pragma once

#include "stacks/jit_process.h"

/* Call it after reading the map. */
void jit_reuse_note_code(struct jit_process *process);

/* As perf_map_find, but a symbol whose code has been replaced is taken out of the map. */
struct perf_symbol *jit_reuse_find(struct jit_process *process, uint64_t address);

/* Checks some more of the symbols that frames have been named by. */
void jit_reuse_check_used(struct jit_process *process);
