/* The code of a file that no unwind table describes, and what has been learnt about each byte. */
#pragma once

#include "stacks/decode_cache.h"
#include "stacks/frame_state.h"
#include "symbols/unwind_table.h"

enum byte_flag {
	BYTE_IS_CALLED = 1 << 0,    /* or has a symbol: a function starts here */
	BYTE_IS_TAKEN = 1 << 1,	    /* code computes its address, so one may start here */
	BYTE_IS_UNREACHED = 1 << 2, /* the call before it does not return */
	BYTE_IS_INSIDE = 1 << 3,    /* an instruction of the current walk, but not its first byte */
	BYTE_IS_DERIVED = 1 << 4,
	BYTE_MAY_START = 1 << 5, /* nothing but a call or padding runs on into it */
	BYTE_LEADS_ON = 1 << 6,	 /* see struct code_step */
};

enum {
	BYTE_INDEX_BITS = 25
};

struct code_byte {
	uint32_t flags : 7;
	/* Once derived, the index of its row. Before, 1 + that of its step in the current walk. */
	uint32_t index : BYTE_INDEX_BITS;
};

struct undescribed_range {
	struct code_range range;
	struct unwind_rule fallback;
	const uint8_t *bytes;
	struct code_byte *known;
};

struct undescribed_code {
	struct elf_file *file;
	const struct convention *convention;
	const struct unwind_table *described;
	struct decode_cache *decoded;
	ARRAY(struct undescribed_range) ranges;
	struct unwind_table derived; /* unsorted */
	uint64_t effort_left;	     /* in instructions; keeps the work linear */
};

/*
 * Marks as undescribed the rows of `table` that are plainly wrong, and finds where functions start
 * in all undescribed code.
 */
int undescribed_read(struct undescribed_code *code, struct elf_file *file,
		     struct unwind_table *table);
void undescribed_free(struct undescribed_code *code);

/* Both give NULL outside the undescribed code. */
const struct undescribed_range *undescribed_range(const struct undescribed_code *code,
						  uint64_t address);
struct code_byte *undescribed_byte(const struct undescribed_code *code, uint64_t address);

/* False once the effort is used up. */
bool undescribed_decode(struct undescribed_code *code, const struct undescribed_range *range,
			uint64_t address, struct instruction *instruction);

/* The first address from there on that is no padding, or the end of the range. */
uint64_t undescribed_skip_padding(struct undescribed_code *code,
				  const struct undescribed_range *range, uint64_t address);

/* The rule at an address, from a table or derived; NULL if there is none yet. */
const struct unwind_rule *undescribed_rule(const struct undescribed_code *code, uint64_t address);

/* Gives a rule to code in one range that has none yet. */
int undescribed_set(struct undescribed_code *code, struct code_range range,
		    struct unwind_rule rule);
