/* One instruction of either machine, reduced to what placing a probe needs. */
#pragma once

#include "symbols/elf_file.h"

enum transfer {
	TRANSFER_NONE,
	TRANSFER_JUMP,
	TRANSFER_BRANCH, /* conditional */
	TRANSFER_CALL,
	TRANSFER_INDIRECT_JUMP,
	TRANSFER_INDIRECT_CALL,
	TRANSFER_RETURN,
	TRANSFER_TRAP,	  /* nothing runs after it */
	TRANSFER_INVALID, /* not an instruction, or one that leaves in an unknown way */
};

enum trait {
	TRAIT_EMULATED = 1 << 0,    /* a uprobe on it needs no single step */
	TRAIT_UNPROBEABLE = 1 << 1, /* some kernel refuses a uprobe on it, or runs it wrongly */
	TRAIT_PLAIN = 1 << 2,	    /* it cannot fault, and takes a cycle or so */
	TRAIT_RESTORES = 1 << 3,    /* plain, but for a read of the memory that it names */
	TRAIT_NOP = 1 << 4,
	TRAIT_LOCKED = 1 << 5,	       /* x86-64: its first byte is a lock prefix */
	TRAIT_BOUNDS = 1 << 6,	       /* a branch on unsigned "above", or on its opposite */
	TRAIT_SIGNED = 1 << 7,	       /* it extends the sign of what it loads or adds */
	TRAIT_THREAD_LOCAL = 1 << 8,   /* x86-64: it addresses memory through fs */
	TRAIT_ADJUSTS = 1 << 9,	       /* what it writes depends on the old value */
	TRAIT_SAVES_LINK = 1 << 10,    /* arm64: it stores x30, in the last 8 bytes of `memory` */
	TRAIT_LOADS_LINK = 1 << 11,    /* arm64: it loads x30 */
	TRAIT_READS_LINK = 1 << 12,    /* arm64: it computes with x30 */
	TRAIT_SIGNS_LINK = 1 << 13,    /* arm64: pointer authentication of x30 */
	TRAIT_OPENS_ATOMIC = 1 << 14,  /* arm64: a load-exclusive */
	TRAIT_CLOSES_ATOMIC = 1 << 15, /* arm64: a store-exclusive */
	TRAIT_SYSTEM_CALL = 1 << 16,
	TRAIT_STORES = 1 << 17, /* x86-64: plain, but for a write of the memory that it names */
};

enum operation {
	OPERATION_OTHER,
	OPERATION_CONSTANT, /* destination = target */
	OPERATION_OFFSET,   /* destination = source + constant, perhaps widened */
	OPERATION_SUM,	    /* destination = source + (addend << shift) */
	OPERATION_SELECT,   /* destination = source or addend */
	OPERATION_LOAD,	    /* destination = memory */
	OPERATION_COMPARE,  /* source with constant */
};

/* Registers have their hardware numbers. */
enum {
	RESULT_REGISTER = 0, /* rax or x0 */
	NO_REGISTER = 0xff
};

enum {
	LONGEST_INSTRUCTION = 15
};

struct memory_operand {
	int32_t displacement; /* from `base` as it was before the instruction */
	uint8_t base, index;
	uint8_t size; /* 0 if no memory is read or written */
};

struct instruction {
	uint64_t address;
	uint64_t target; /* where it branches to, or the fixed address that it names; else 0 */
	const char *mnemonic;
	struct memory_operand memory;
	int32_t constant;
	int32_t stack_change; /* of a push, a pop or their like */
	uint32_t writes;      /* a bit for each register; not for stack_change */
	uint32_t reads;	      /* x86-64: registers that it uses other than as an address */
	uint32_t traits;      /* enum trait */
	uint8_t length;
	uint8_t transfer;  /* enum transfer */
	uint8_t condition; /* of a branch, if a site can test it; else CONDITION_ALWAYS */
	uint8_t operation; /* enum operation */
	uint8_t destination, source, addend, shift;
};

struct register_list {
	uint8_t count, numbers[16];
};

/* `from` is an address within the instruction. */
typedef void reference_taker(void *context, uint64_t from, uint64_t target, bool is_branch);

struct architecture {
	/* Always gives an instruction of at least one byte, and at most `size`. */
	void (*decode)(const uint8_t *bytes, size_t size, uint64_t address,
		       struct instruction *instruction);
	/* Finds the next bytes from `*at` on that could be a direct call or jump. No decoding. */
	bool (*next_branch)(const uint8_t *bytes, struct code_range range, uint64_t *at,
			    uint64_t *target);
	/*
	 * Reports all bytes that could branch to an address or through it, or compute it, but for
	 * x86-64's short jumps. With `is_absolute`, constants count as addresses.
	 */
	void (*scan)(const uint8_t *bytes, struct code_range range, bool is_absolute,
		     reference_taker *take, void *context);
	/* The register that assembly text names, and the byte of it where that name starts. */
	bool (*parse_register)(const char *name, uint8_t *number, uint8_t *byte);
	/* The byte offset of a register in the kernel's pt_regs. */
	uint16_t (*saved_at)(uint8_t number);
	struct register_list arguments, go_arguments;
	struct register_list preserved; /* as in struct return_site */
	uint8_t stack_pointer, frame_pointer, goroutine;
	uint8_t link; /* the register with the return address, or NO_REGISTER */
};

extern const struct architecture architecture_x86_64, architecture_arm64;

static inline uint32_t register_bit(uint8_t number)
{
	return number < 32 ? UINT32_C(1) << number : 0;
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
	return instruction->transfer == TRANSFER_CALL ||
	       instruction->transfer == TRANSFER_INDIRECT_CALL;
}

/* An instruction about which nothing is known yet. */
struct instruction instruction_blank(uint64_t address, uint8_t length);
