/* Walks the running thread's user stack, by the rules that user space made from .eh_frame. */
#pragma once

#include "bpf/profile_areas.h"
#include "bpf/unwind.h"

/* Where the registers are: in pt_regs, and above the stack pointer of a signal's return. */
#if defined(__TARGET_ARCH_x86)
#define FRAME_POINTER(registers) ((registers)->others[2])
#define BASE_REGISTER(registers) ((registers)->others[3])
#define RETURN_REGISTER(registers) ((registers)->others[12]) /* rdi, in vfork */
#define SYSTEM_CALL(registers) ((__s32)(registers)->others[13])
enum {
	SIGNAL_FP_AT = 120,
	SIGNAL_BX_AT = 128,
	SIGNAL_SP_AT = 160,
	SIGNAL_PC_AT = 168,
	SIGNAL_LINK_AT = 104
};
#else
#define FRAME_POINTER(registers) ((registers)->x29)
#define BASE_REGISTER(registers) 0
#define RETURN_REGISTER LINK_REGISTER
#define SYSTEM_CALL(registers) (((const struct pt_regs___arm64 *)(registers))->syscallno)
enum {
	SIGNAL_FP_AT = 544,
	SIGNAL_BX_AT = 0,
	SIGNAL_SP_AT = 560,
	SIGNAL_PC_AT = 568,
	SIGNAL_LINK_AT = 552
};
#endif

enum {
	HAS_LINK_REGISTER = !RETURN_POPS,
	RULE_PAGE_SIZE = 1 << RULE_PAGE_BITS,
	RULE_PARTS_LIMIT = RULE_PAGE_SIZE / (RULE_BLOCK_ROWS - 1) + 1,
	PLT_ENTRY_SIZE = 16,
};

/* Few frames need the registers that their callees saved, so those are read only on demand. */
struct saved_register {
	__u64 value, address; /* `value` holds while there is no `address` */
};

struct stack_walk {
	struct areas areas;
	__u64 pc, sp, link, trampoline, next_return;
	struct saved_register fp, bx;
	bool is_interrupted; /* `pc` is an instruction that has not run, and no return address */
	bool lacks_sp;	     /* on arm64, a frame pointer does not tell where its frame ends */
	bool is_unreadable;
	struct tally_key key;
	struct callers callers;
};

MAP(rules, BPF_MAP_TYPE_ARRAY, __u32, struct unwind_rule, RULE_LIMIT, 0);
HASH(rule_blocks, struct rule_block_key, struct rule_block, RULE_BLOCK_LIMIT);

static __always_inline __u64 read_word(struct stack_walk *walk, __u64 address)
{
	__u64 word = 0;

	walk->is_unreadable |= bpf_probe_read_user(&word, sizeof(word), (void *)address) != 0;
	return word;
}

static __always_inline __u64 value_of(struct stack_walk *walk, const struct saved_register *saved)
{
	return saved->address ? read_word(walk, saved->address) : saved->value;
}

/* Without branches, which would make the verifier follow each way through the search. */
GLOBAL search_block(const struct rule_block *block, __u32 wanted)
{
	__u32 at = 0, left = RULE_BLOCK_ROWS;

	REQUIRE(block);
#pragma unroll
	while (left > 1) {
		__u32 half = left / 2;
		__s32 beyond = (__s32)block->rows[at + half].start - (__s32)wanted - 1;

		asm volatile("" : "+r"(beyond));
		beyond = (__s32)((__u32)beyond >> 31);
		asm volatile("" : "+r"(beyond));
		at += (__u32)beyond * half;
		left -= half;
	}
	return block->rows[at].rule;
}

/* The index of a place's rule; the first is RULE_NONE. */
GLOBAL find_rule(__u32 file, __u32 offset)
{
	struct rule_block_key key = {file, offset >> RULE_PAGE_BITS, 0};

	offset %= RULE_PAGE_SIZE;
	for (int part = 0; part < RULE_PARTS_LIMIT; part++, key.part++) {
		const struct rule_block *block = bpf_map_lookup_elem(&rule_blocks, &key);

		if (!block)
			break;
		if (offset < block->end)
			return search_block(block, offset);
	}
	return 0;
}

/* A uretprobe has put its trampoline in place of a return address, which the kernel keeps. */
GLOBAL restore_return(struct stack_walk *walk)
{
	REQUIRE(walk);
	for (int depth = 0; depth < MAX_URETPROBE_DEPTH && walk->next_return; depth++) {
		const struct return_instance *instance = (void *)walk->next_return;

		walk->next_return = (__u64)BPF_CORE_READ(instance, next);
		if (BPF_CORE_READ(instance, stack) + RETURN_POPS >= walk->sp) {
			walk->pc = BPF_CORE_READ(instance, orig_ret_vaddr);
			break;
		}
	}
	return 0;
}

static __always_inline void leave_signal(struct stack_walk *walk)
{
	walk->fp.address = walk->sp + SIGNAL_FP_AT;
	walk->bx.address = walk->sp + SIGNAL_BX_AT;
	walk->link = read_word(walk, walk->sp + SIGNAL_LINK_AT);
	walk->pc = read_word(walk, walk->sp + SIGNAL_PC_AT);
	walk->sp = read_word(walk, walk->sp + SIGNAL_SP_AT);
	walk->lacks_sp = false;
}

/* Sets no `pc` at the end of the chain. */
static __always_inline void leave_by_frame_pointer(struct stack_walk *walk)
{
	const struct area *area = &walk->areas.found;
	__u64 fp = value_of(walk, &walk->fp);

	walk->pc = fp ? read_word(walk, fp + sizeof(fp)) : 0;
	walk->lacks_sp = HAS_LINK_REGISTER;
	/* Code that was called from another file, and has made no frame: the vDSO, most of all. */
	if (HAS_LINK_REGISTER && walk->is_interrupted && !same_address(walk->pc, walk->link) &&
	    walk->link - area->start >= area->end - area->start) {
		walk->pc = walk->link;
		return;
	}
	walk->is_unreadable |= fp && fp < walk->sp;
	walk->sp = fp + 2 * sizeof(fp);
	walk->fp.address = fp;
	walk->bx.address = SAVED_LOST;
}

static __always_inline __u64 frame_address(struct stack_walk *walk, const struct unwind_rule *rule)
{
	switch (rule->kind) {
	case RULE_FP:
		return value_of(walk, &walk->fp) + rule->offset;
	case RULE_BX:
		return value_of(walk, &walk->bx) + rule->offset;
	case RULE_AT_FP:
		return read_word(walk, value_of(walk, &walk->fp) + rule->offset);
	case RULE_PLT:
		return walk->sp + ((int)(walk->pc % PLT_ENTRY_SIZE) < rule->offset ? 8 : 16);
	default:
		if (HAS_LINK_REGISTER && walk->lacks_sp && rule->fp_at < 0)
			return value_of(walk, &walk->fp) - rule->fp_at;
		return walk->sp + rule->offset;
	}
}

/* SAVED_LOST is an address that cannot be read. */
static __always_inline void restore(struct stack_walk *walk, struct saved_register *saved, int at)
{
	if (at == SAVED_AT_FP)
		saved->address = value_of(walk, &walk->fp);
	else if (at != SAVED_NOT)
		saved->address = at == SAVED_LOST ? SAVED_LOST : walk->sp + at;
}

/* Moves to the caller. Returns an enum cut; at the end of the stack, it leaves no `pc`. */
GLOBAL leave_frame(struct stack_walk *walk, const struct unwind_rule *rule)
{
	REQUIRE(walk);
	REQUIRE(rule);
	if (rule->kind == RULE_UNKNOWN)
		return CUT_RULE;
	if (rule->kind == RULE_OUTERMOST) {
		walk->pc = 0;
	} else if (rule->kind == RULE_SIGNAL) {
		leave_signal(walk);
	} else if (rule->kind == RULE_NONE) {
		leave_by_frame_pointer(walk);
	} else {
		if (rule->return_at == SAVED_NOT && !walk->is_interrupted)
			return CUT_RULE;
		walk->sp = frame_address(walk, rule);
		walk->lacks_sp = false;
		walk->pc = rule->return_at == SAVED_NOT
				   ? walk->link
				   : read_word(walk, walk->sp + rule->return_at);
		restore(walk, &walk->bx, rule->bx_at);
		restore(walk, &walk->fp, rule->fp_at);
	}
	walk->is_interrupted = rule->kind == RULE_SIGNAL;
	if (HAS_LINK_REGISTER)
		walk->pc &= (1ULL << ADDRESS_BITS) - 1;
	return walk->is_unreadable ? CUT_UNREADABLE : CUT_NOT;
}

static __always_inline void add_place(struct stack_walk *walk, struct code_place place)
{
	__u64 count = walk->callers.count, hash = walk->key.callers;

	if (!walk->key.has_leaf) {
		walk->key.has_leaf = true;
		walk->key.leaf = place;
	} else if (BELOW(count, STACK_DEPTH_LIMIT)) {
		walk->callers.places[count] = place;
		walk->callers.count++;
		hash = (hash + 1 + ((__u64)place.file << 32 | place.offset)) * 0x9e3779b97f4a7c15;
		hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
		walk->key.callers = hash ^ hash >> 32;
	}
}

/* Adds one frame, and moves on. Returns an enum cut. */
GLOBAL take_frame(struct stack_walk *walk)
{
	const struct area *area;
	struct code_place place = {0};
	const struct unwind_rule *rule;
	__u64 address;
	__u32 index;

	REQUIRE(walk);
	if (walk->pc == walk->trampoline)
		restore_return(walk);
	area = &walk->areas.found;
	address = walk->pc - !walk->is_interrupted;
	if (!find_area(&walk->areas, address) || !area->is_code)
		return CUT_NO_CODE;
	if (area->file != CODE_GENERATED)
		place = (struct code_place){area->file, address - area->start + area->offset};
	index = find_rule(place.file, place.offset);
	rule = bpf_map_lookup_elem(&rules, &index);
	if (!rule)
		return CUT_RULE;
	add_place(walk, rule->kind == RULE_SIGNAL ? (struct code_place){CODE_SIGNAL, 0} : place);
	return area->has_table ? leave_frame(walk, rule) : CUT_NO_TABLE;
}

static long walk_step(__u32 step, struct stack_walk **walk_address)
{
	struct stack_walk *walk = *walk_address;

	walk->key.cut = take_frame(walk);
	if (!walk->key.cut && walk->pc && step == STACK_DEPTH_LIMIT)
		walk->key.cut = CUT_DEPTH;
	return walk->key.cut || !walk->pc;
}

/* Fills in the key's leaf, callers and cut. The areas must be fresh. */
static __always_inline void walk_stack(struct stack_walk *walk, __u64 trampoline)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	const struct uprobe_task___steps *probing;

	walk->pc = registers->ip;
	walk->sp = registers->sp;
	walk->link = RETURN_REGISTER(registers);
	walk->fp = (struct saved_register){.value = FRAME_POINTER(registers)};
	walk->bx = (struct saved_register){.value = BASE_REGISTER(registers)};
	walk->is_interrupted = true;
	walk->lacks_sp = walk->is_unreadable = false;
	walk->callers.count = walk->next_return = 0;
	walk->trampoline = trampoline;
	if (trampoline) {
		probing = (void *)BPF_CORE_READ(task, utask);
		walk->next_return = (__u64)BPF_CORE_READ(probing, return_instances);
		/* The kernel steps a copy of a probed instruction, in the trampoline's page. */
		if (walk->pc - trampoline < PAGE_SIZE_LEAST &&
		    BPF_CORE_READ(probing, active_uprobe))
			walk->pc = BPF_CORE_READ(probing, vaddr);
	}
	bpf_loop(STACK_DEPTH_LIMIT + 1, walk_step, &(struct stack_walk *){walk}, 0);
}
