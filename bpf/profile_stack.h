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
	WINDOW_WORDS = 128,
	KNOWN_RULE_BITS = 8,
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
	/* A piece of the stack, since a read of user memory costs the same for one word. */
	__u64 window_start, window_size, window[WINDOW_WORDS];
	struct known_rule {
		struct code_place place;
		struct unwind_rule rule;
	} known[1 << KNOWN_RULE_BITS];
	struct tally_key key;
	struct callers callers;
};

MAP(rules, BPF_MAP_TYPE_ARRAY, __u32, struct unwind_rule, RULE_LIMIT, 0);
HASH(rule_blocks, struct rule_block_key, struct rule_block, RULE_BLOCK_LIMIT);

/* The next page may be absent, so the window ends with this one. */
GLOBAL_OF(__u64) move_window(struct stack_walk *walk, __u64 address)
{
	__u64 size = PAGE_SIZE_LEAST - address % PAGE_SIZE_LEAST;

	REQUIRE(walk);
	if (!BELOW(size, sizeof(walk->window)))
		size = sizeof(walk->window);
	if (address % sizeof(__u64) || bpf_probe_read_user(walk->window, size, (void *)address)) {
		walk->is_unreadable = true;
		return walk->window_size = 0;
	}
	walk->window_start = address;
	walk->window_size = size;
	return walk->window[0];
}

static __always_inline __u64 read_word(struct stack_walk *walk, __u64 address)
{
	__u64 distance = address - walk->window_start;

	return distance < walk->window_size ? walk->window[distance / sizeof(__u64) % WINDOW_WORDS]
					    : move_window(walk, address);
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

/* Looks up the rule for known->place. */
GLOBAL find_rule(struct known_rule *known)
{
	struct rule_block_key key = {0};
	const struct unwind_rule *rule;
	__u32 offset, index = 0;

	REQUIRE(known);
	key.file = known->place.file;
	key.page = known->place.offset >> RULE_PAGE_BITS;
	offset = known->place.offset % RULE_PAGE_SIZE;
	for (int part = 0; part < RULE_PARTS_LIMIT; part++, key.part++) {
		const struct rule_block *block = bpf_map_lookup_elem(&rule_blocks, &key);

		if (!block)
			break;
		if (offset < block->end) {
			index = search_block(block, offset);
			break;
		}
	}
	rule = bpf_map_lookup_elem(&rules, &index);
	known->rule = rule ? *rule : (struct unwind_rule){.kind = RULE_UNKNOWN};
	return 0;
}

static __always_inline const struct unwind_rule *rule_at(struct stack_walk *walk,
							 struct code_place place)
{
	struct known_rule *known =
		&walk->known[(place.offset + place.file) * 0x9e3779b1U >> (32 - KNOWN_RULE_BITS)];

	if (known->place.offset != place.offset || known->place.file != place.file) {
		known->place = place;
		find_rule(known);
	}
	return &known->rule;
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
	__u64 fp = value_of(walk, &walk->fp);

	walk->pc = fp ? read_word(walk, fp + sizeof(fp)) : 0;
	walk->lacks_sp = HAS_LINK_REGISTER;
	/* Code that was called from another file, and has made no frame: the vDSO, most of all. */
	if (HAS_LINK_REGISTER && walk->is_interrupted && !same_address(walk->pc, walk->link) &&
	    !area_holds(&walk->areas.found, walk->link)) {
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

/* Moves to the caller. At the end of the stack, it leaves no `pc`. */
static __always_inline enum cut leave_frame(struct stack_walk *walk, const struct unwind_rule *rule)
{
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

	REQUIRE(walk);
	if (walk->pc == walk->trampoline)
		restore_return(walk);
	area = &walk->areas.found;
	address = walk->pc - !walk->is_interrupted;
	if (!(area_holds(area, address) || find_area(&walk->areas, address)) || !area->is_code)
		return CUT_NO_CODE;
	if (area->file != CODE_GENERATED)
		place = (struct code_place){area->file, address - area->start + area->offset};
	if (!area->has_table) {
		add_place(walk, place);
		return CUT_NO_TABLE;
	}
	rule = rule_at(walk, place);
	add_place(walk, rule->kind == RULE_SIGNAL ? (struct code_place){CODE_SIGNAL, 0} : place);
	return leave_frame(walk, rule);
}

/* Returns an enum cut. */
GLOBAL take_frames(struct stack_walk *walk)
{
	REQUIRE(walk);
#pragma nounroll
	for (int depth = 0; depth <= STACK_DEPTH_LIMIT; depth++) {
		int cut = take_frame(walk);

		if (cut || !walk->pc)
			return cut;
	}
	return CUT_DEPTH;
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
	walk->callers.count = walk->next_return = walk->window_size = 0;
	walk->areas.found.end = walk->areas.found.start;
	walk->trampoline = trampoline;
	if (trampoline) {
		probing = (void *)BPF_CORE_READ(task, utask);
		walk->next_return = (__u64)BPF_CORE_READ(probing, return_instances);
		/* The kernel steps a copy of a probed instruction, in the trampoline's page. */
		if (walk->pc - trampoline < PAGE_SIZE_LEAST &&
		    BPF_CORE_READ(probing, active_uprobe))
			walk->pc = BPF_CORE_READ(probing, vaddr);
	}
	walk->key.cut = take_frames(walk);
}
