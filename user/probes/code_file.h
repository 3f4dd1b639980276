/* The inside of a code_file: what the analyses of one file share. */
#pragma once

#include "base/lookup.h"
#include "probes/instruction.h"
#include "probes/plan.h"

struct flow;
struct reference_index;

/* Two addresses, in arrays that are sorted by the first. */
struct address_pair {
	uint64_t key, value;
};

struct address_map {
	ARRAY(struct address_pair) all;
	bool is_built;
};

/* What has been learnt about the function at one address. */
struct function {
	uint64_t address;
	struct flow *flow; /* NULL until it is needed, and after code_file_refresh */
};

struct code_file {
	struct elf_file *elf;
	const struct architecture *architecture;
	struct code_range stubs[4]; /* the PLT's sections */
	struct code_range text, got;
	struct address_map exception_tables; /* function -> LSDA */
	struct reference_index *references;  /* null until it is needed */
	ARRAY(struct function *) functions;
	struct lookup function_index;
	size_t cached_steps;
	uint64_t effort_left, effort_limit; /* keep the work linear */
	bool avoids_calls;
};

/* The flow of the function at `address`, which lives until code_file_refresh. */
int code_file_flow(struct code_file *file, uint64_t address, const struct flow **flow);

/* The step that holds `address`, in the flow of the function around it. That is null if unknown. */
int code_file_step(struct code_file *file, uint64_t address, const struct flow **flow,
		   uint32_t *step);

/* The part of .text that is within `reach` bytes of `address`. */
struct code_range code_file_around(const struct code_file *file, uint64_t address, uint64_t reach);

/* Before each plan: adds to the allowance of work, and forgets the flows if they have grown large.
 */
void code_file_refresh(struct code_file *file);

/* Takes from the file's allowance of work; false once that is used up. */
bool code_file_spend(struct code_file *file, uint64_t effort);

/* Decodes at an address that is known to start an instruction. False if it is not in the file. */
bool code_file_decode(struct code_file *file, uint64_t address, struct instruction *instruction);

void address_map_finish(struct address_map *links);

/* The first link with this key, or NULL. Others with the same key follow it. */
const struct address_pair *address_map_find(const struct address_map *links, uint64_t key);
size_t address_map_count(const struct address_map *links, uint64_t key);
