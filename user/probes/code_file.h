/* The state that the analyses of one file share. */
#pragma once

#include "base/lookup.h"
#include "probes/address_map.h"
#include "probes/instruction.h"
#include "probes/plan.h"

struct flow;
struct reference_index;

struct code_file {
	struct elf_file *elf;
	const struct architecture *architecture;
	struct code_range stubs[4]; /* the PLT's sections */
	struct code_range text, got;
	struct address_map exception_tables; /* function -> LSDA */
	struct reference_index *references;  /* null until it is needed */
	bool has_used_references;	     /* since it was last trimmed */
	uint64_t references_used_ns;
	ARRAY(struct flow *) flows;
	struct lookup flow_by_address; /* -> index in flows */
	size_t cached_steps;
	uint64_t effort_left, effort_limit; /* bound the work by the file's size */
	bool avoids_calls;
};

/* The part of .text that is within `reach` bytes of `address`. */
struct code_range code_file_around(const struct code_file *file, uint64_t address, uint64_t reach);

/* Takes from the file's allowance of work; false once that is used up. */
bool code_file_spend(struct code_file *file, uint64_t effort);

/* Decodes at an address that is known to start an instruction. False if it is not in the file. */
bool code_file_decode(struct code_file *file, uint64_t address, struct instruction *instruction);
