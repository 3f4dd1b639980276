/* What is known of a function's frame before an instruction, and how the instruction changes it. */
#pragma once

#include "bpf/unwind_rule.h"
#include "probes/instruction.h"

enum {
	REGISTER_COUNT = 32,
	NO_DEPTH = INT32_MIN,
};

struct convention {
	const struct architecture *architecture;
	uint8_t kept[KEPT_COUNT];
	uint8_t dwarf_numbers[8]; /* of the first registers; the others have their own */
	uint32_t preserved;	  /* by a callee */
	int32_t entry_depth;	  /* the size of what a call pushes */
};

/* A depth is how many bytes below the canonical frame address (CFA) a register points. */
struct frame_state {
	int32_t depths[REGISTER_COUNT];
	/* Code that aligns its stack may store a pointer of known depth, at `spill_at` above it. */
	int32_t spill_at, spill_depth;
	int32_t return_at, kept_at[KEPT_COUNT]; /* as in a rule */
	uint8_t link;
	bool follows_system_call, is_outermost;
};

const struct convention *convention_of(enum machine machine);

bool convention_grows_stack(const struct convention *convention,
			    const struct instruction *instruction);

struct frame_state frame_state_at_entry(const struct convention *convention);

/* Whether the function could leave by a return or a jump. False if its depth is not known. */
bool frame_state_is_empty(const struct convention *convention, const struct frame_state *state);

/* Whether the frame pointer points at its own saved value. */
bool frame_state_is_chained(const struct convention *convention, const struct frame_state *state);

/* `bytes` are the instruction's. */
void frame_state_step(const struct convention *convention, struct frame_state *state,
		      const struct instruction *instruction, const uint8_t *bytes);

/* Keeps what holds on both paths. Returns whether `state` changed. */
bool frame_state_join(struct frame_state *state, const struct frame_state *other);

struct unwind_rule frame_state_rule(const struct convention *convention,
				    const struct frame_state *state);

enum agreement {
	AGREEMENT_UNKNOWN,
	AGREEMENT_YES,
	AGREEMENT_NO,
};

/* Whether code in this state can go on where `rule` holds. */
enum agreement frame_state_compare(const struct convention *convention,
				   const struct frame_state *state, const struct unwind_rule *rule);
