/* Decodes a function's body and its cold parts, each from its first byte to its last. */
#include "probes/known_functions.h"
#include "probes/thunks.h"
#include "probes/walk.h"

#include <string.h>

enum {
	PART_SIZE_LIMIT = 4 << 20,
	PARTS_LIMIT = 1024,
	ATOMIC_SEQUENCE_LIMIT = 16, /* instructions */
	VENEER_SIZE = 8,
};

static void read_pads(struct walk *walk, const struct part *part)
{
	size_t first = walk->pads.all.count;
	int status = landing_pads_read(walk->file, part->range.address, &walk->pads);

	if (status == -EINVAL)
		walk_fail(walk, "its exception table cannot be read", part->range.address);
	else if (status)
		walk->status = status;
	for (size_t i = first; i < walk->pads.all.count; i++) {
		struct code_range calls = walk->pads.all.items[i].calls;

		for (uint32_t step = flow_step_from(walk->flow, part, calls.address);
		     step < part->first + part->count && !step_of(walk, step)->pad &&
		     range_contains(calls, step_of(walk, step)->instruction.address);
		     step++)
			step_of(walk, step)->pad = i + 1;
	}
}

static void forbid_probe(struct instruction *instruction)
{
	instruction->traits = (instruction->traits & ~TRAIT_EMULATED) | TRAIT_UNPROBEABLE;
}

void walk_add_part(struct walk *walk, struct code_range range)
{
	struct flow *flow = walk->flow;
	struct part part = {.range = range, .first = flow->steps.count};
	const uint8_t *bytes = nullptr;
	unsigned atomic_left = 0;

	if (range.size > PART_SIZE_LIMIT || flow->parts.count == PARTS_LIMIT)
		walk_fail(walk, "it is larger than 4 MiB or has more than 1024 parts",
			  range.address);
	else if (!code_file_spend(walk->file, range.size + flow->parts.count / 8))
		walk_fail(walk, TOO_MUCH_WORK, range.address);
	else if (!range.size ||
		 !(bytes = elf_file_bytes(walk->file->elf, range.address, range.size)))
		walk_fail(walk, "its code is not in the file", range.address);
	if (!bytes)
		return;
	for (uint64_t at = 0; at < range.size; part.count++) {
		struct step *step = ARRAY_PUSH(&flow->steps);

		if (!step) {
			walk->status = -ENOMEM;
			return;
		}
		walk->file->architecture->decode(bytes + at, range.size - at, range.address + at,
						 &step->instruction);
		at += step->instruction.length;
		step->last_edge = NO_EDGE;
		step->depths = (struct depths){UNKNOWN_DEPTH, UNKNOWN_DEPTH};
		step->found_from = NO_STEP;
		step->ends_part = at == range.size;
		/* The loader has written the GOT, so reading it takes no fault. */
		if (step->instruction.traits & TRAIT_RESTORES &&
		    range_contains(walk->file->got, step->instruction.target))
			step->instruction.traits |= TRAIT_PLAIN;
		if (walk->file->avoids_calls && instruction_is_call(&step->instruction))
			forbid_probe(&step->instruction);
		thunks_resolve(walk->file, &step->instruction);
		/* A trap between a load-exclusive and its store makes the store fail for ever. */
		if (atomic_left) {
			forbid_probe(&step->instruction);
			atomic_left = step->instruction.traits & TRAIT_CLOSES_ATOMIC
					      ? 0
					      : atomic_left - 1;
		}
		if (step->instruction.traits & TRAIT_OPENS_ATOMIC)
			atomic_left = ATOMIC_SEQUENCE_LIMIT;
	}
	NOTE(walk, &flow->parts, part);
	read_pads(walk, &part);
}

/* arm64 linkers work around a CPU erratum by moving one instruction out of line. */
static bool is_veneer(struct walk *walk, uint64_t address)
{
	struct instruction moved, back;

	return code_file_decode(walk->file, address, &moved) && moved.transfer == TRANSFER_NONE &&
	       code_file_decode(walk->file, address + moved.length, &back) &&
	       moved.length + back.length == VENEER_SIZE && back.transfer == TRANSFER_JUMP &&
	       flow_part_at(walk->flow, back.target);
}

uint32_t walk_enter(struct walk *walk, uint64_t address)
{
	struct function_bounds bounds;
	uint32_t step;

	if (!flow_part_at(walk->flow, address)) {
		if (elf_file_function_at(walk->file->elf, address, &bounds))
			walk_add_part(walk, bounds.range);
		else if (is_veneer(walk, address))
			walk_add_part(walk, (struct code_range){address, VENEER_SIZE});
		else
			walk_fail(walk, "it jumps to code that belongs to no known function",
				  address);
	}
	step = flow_step_at(walk->flow, address);
	if (step != NO_STEP)
		return step;
	/* glibc jumps over a lock prefix while there is one thread. No probe goes on either. */
	step = flow_step_at(walk->flow, address - 1);
	if (step != NO_STEP && step_of(walk, step)->instruction.traits & TRAIT_LOCKED)
		return step;
	walk_fail(walk, "it jumps into what may be data or the middle of an instruction", address);
	return NO_STEP;
}

bool walk_is_own_part(struct walk *walk, uint64_t address)
{
	const char *own = walk->flow->symbol;
	struct function_bounds bounds;

	return own && elf_file_function_at(walk->file->elf, address, &bounds) &&
	       known_cold_part(bounds.symbol) && !strncmp(bounds.symbol, own, strlen(own));
}

bool walk_is_past_a_part(struct walk *walk, uint64_t address)
{
	return !flow_part_at(walk->flow, address) && flow_part_at(walk->flow, address - 1) &&
	       !walk_is_own_part(walk, address);
}
