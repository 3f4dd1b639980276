/* The code of a file that no unwind table describes, and what has been learnt about each byte. */
#pragma once

#include "stacks/frame_state.h"
#include "symbols/unwind_table.h"

enum byte_flag {
	BYTE_IS_CALLED = 1 << 0,    /* or has a symbol: a function starts here */
	BYTE_IS_TAKEN = 1 << 1,	    /* code computes its address, so one may start here */
	BYTE_IS_UNREACHED = 1 << 2, /* the call before it does not return */
	BYTE_IS_INSIDE = 1 << 3,    /* an instruction of the current walk, but not its first byte */
	BYTE_IS_DERIVED = 1 << 4,
	BYTE_MAY_START = 1 << 5, /* nothing but a call or padding runs on into it */
};

struct code_byte {
	uint32_t flags : 6;
	/* Once derived, the index of its row. Before, 1 + that of its step in the current walk. */
	uint32_t index : 26;
};

struct open_range {
	struct code_range range;
	struct unwind_rule fallback;
	const uint8_t *bytes;
	struct code_byte *known;
};

struct open_code {
	struct elf_file *file;
	const struct convention *convention;
	const struct unwind_table *described;
	ARRAY(struct open_range) ranges;
	struct unwind_table derived; /* unsorted */
	uint64_t effort_left;	     /* in instructions; keeps the work linear */
};

/* Opens the rows of `table` that are plainly wrong, and finds where functions start in all open
 * ones. */
int open_code_read(struct open_code *code, struct elf_file *file, struct unwind_table *table);
void open_code_free(struct open_code *code);

/* Both give NULL outside the open code. */
const struct open_range *open_code_range(const struct open_code *code, uint64_t address);
struct code_byte *open_code_byte(const struct open_code *code, uint64_t address);

/* False once the effort is used up. */
bool open_code_decode(struct open_code *code, const struct open_range *range, uint64_t address,
		      struct instruction *instruction);

/* The first address from there on that is no padding, or the end of the range. */
uint64_t open_code_skip_padding(struct open_code *code, const struct open_range *range,
				uint64_t address);

/* The rule at an address, from a table or derived; NULL if there is none yet. */
const struct unwind_rule *open_code_rule(const struct open_code *code, uint64_t address);

/* Gives a rule to code in one range that has none yet. */
int open_code_set(struct open_code *code, struct code_range range, struct unwind_rule rule);
