/* A row of DWARF's call frame information as a rule that BPF can follow. */
#pragma once

#include "bpf/unwind_rule.h"
#include "symbols/elf_private.h"

struct unwind_rule frame_rule_of(Dwarf_Frame *frame, enum machine machine);
