/* The inside of a code_file: what the analyses of one file share. */
#pragma once

#include "base/lookup.h"
#include "probes/instruction.h"
#include "probes/plan.h"

struct flow;

/* Two addresses, in arrays that are sorted by the first. */
struct link {
	uint64_t key, value;
};

struct links {
	ARRAY(struct link) all;
	bool is_built;
};

/* What has been learnt about the function at one address. */
struct function {
	uint64_t address;
	struct flow *flow; /* NULL until it is needed, and after code_file_refresh */

	ARRAY(struct function *) callees;
	bool has_callees, switches_stacks;
	uint64_t visit; /* the last search that came by */
};

struct code_file {
	struct elf_file *elf;
	const struct architecture *architecture;
	struct code_range stubs[4]; /* the PLT's sections */
	struct code_range text, got;
	struct links exception_tables; /* function -> LSDA */
	struct links local_slots;      /* GOT slot -> address in this file */
	struct links branches;	       /* function -> what may be a call of it or a jump to it */
	ARRAY(struct function *) functions;
	struct lookup function_index;
	size_t cached_steps;
	uint64_t effort_left, effort_limit; /* keep the work linear */
	uint64_t searches;
	unsigned own_hazards;
};

/* Finds or adds the record. NULL without memory. */
struct function *code_file_function(struct code_file *file, uint64_t address);

/* The flow of the function at `address`, which lives until code_file_refresh. */
int code_file_flow(struct code_file *file, uint64_t address, const struct flow **flow);

/* Before each plan: adds to the allowance of work, and forgets the flows if they have grown large.
 */
void code_file_refresh(struct code_file *file);

/* Takes from the file's allowance of work; false once that is used up. */
bool code_file_spend(struct code_file *file, uint64_t effort);

/* Decodes at an address that is known to start an instruction. False if it is not in the file. */
bool code_file_decode(struct code_file *file, uint64_t address, struct instruction *instruction);

void links_finish(struct links *links);

/* The first link with this key, or NULL. Others with the same key follow it. */
const struct link *links_find(const struct links *links, uint64_t key);
