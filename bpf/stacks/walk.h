/* Walks a thread's user stack, by the rules that user space made for each file. */
#pragma once

#include "bpf/calls/matching.h"
#include "bpf/go_runtime.h"
#include "bpf/python/interpreter.h"
#include "bpf/stacks/generated.h"
#include "bpf/stacks/registers.h"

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
	struct generated_code generated;
	__u64 pc, sp, trampoline, next_return;
	struct saved_register kept[KEPT_COUNT];
	/* The other registers are in pt_regs, or in the last signal's frame if there is one. */
	__u64 registers, signal_frame;
	__u64 goroutine_link;	/* see resume_goroutine */
	__u64 unread_goroutine; /* the thread's own, if the stack is cut for want of reading it */
	bool has_registers;	/* they still hold what they did in this frame */
	bool is_whole;
	bool is_interrupted; /* `pc` is an instruction that has not run, and no return address */
	bool lacks_sp;	     /* on arm64, a frame pointer does not tell where its frame ends */
	bool is_unreadable;
	/* Of a thread that is not running: where in the kernel its stack has been copied to. */
	__u64 copy, copy_start, copy_size;
	/* A piece of the stack, since a read of user memory costs the same for one word. */
	__u64 window_start, window_size, window[WINDOW_WORDS];
	struct known_rule {
		struct code_location location;
		struct unwind_rule rule;
	} known[1 << KNOWN_RULE_BITS];
	struct interpreter_frames interpreter;
	struct tally_key key;
	struct callers callers;
};

MAP(rules, BPF_MAP_TYPE_ARRAY, __u32, struct unwind_rule, RULE_LIMIT, 0);
HASH(rule_blocks, struct rule_block_key, struct rule_block, RULE_BLOCK_LIMIT);

static __always_inline long read_stack(struct stack_walk *walk, __u64 size, __u64 address)
{
	__u64 distance = address - walk->copy_start;

	if (!walk->copy)
		return bpf_probe_read_user(walk->window, size, (void *)address);
	return distance >= walk->copy_size ||
	       bpf_probe_read_kernel(walk->window, size, (void *)walk->copy + distance);
}

/* The next page may be absent, so the window ends with this one. */
GLOBAL_OF(__u64) move_window(struct stack_walk *walk, __u64 address)
{
	__u64 size = PAGE_SIZE_LEAST - address % PAGE_SIZE_LEAST;

	REQUIRE(walk);
	if (!BELOW(size, sizeof(walk->window)))
		size = sizeof(walk->window);
	if (address % sizeof(__u64) || read_stack(walk, size, address)) {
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

static __always_inline __u64 kept_value(struct stack_walk *walk, enum kept_register kept)
{
	const struct saved_register *saved = &walk->kept[kept];

	return saved->address ? read_word(walk, saved->address) : saved->value;
}

/* By DWARF's number. */
GLOBAL_OF(__u64) register_value(struct stack_walk *walk, __u32 number)
{
	__u64 value = 0;

	REQUIRE(walk);
	if (number == SP_NUMBER)
		return walk->sp;
#pragma unroll
	for (int kept = 0; kept < KEPT_COUNT; kept++)
		if (number == kept_number(kept))
			return kept_value(walk, kept);
	walk->is_unreadable |= !walk->has_registers;
	if (walk->signal_frame)
		return read_word(walk, walk->signal_frame + offset_in_signal(number));
	bpf_probe_read_kernel(&value, sizeof(value),
			      (void *)walk->registers + offset_in_registers(number));
	return value;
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

/* Looks up the rule for known->location. */
GLOBAL find_rule(struct known_rule *known)
{
	struct rule_block_key key = {0};
	const struct unwind_rule *rule;
	__u32 offset, index = 0;

	REQUIRE(known);
	key.file = known->location.file;
	key.page = known->location.offset >> RULE_PAGE_BITS;
	offset = known->location.offset % RULE_PAGE_SIZE;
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
							 struct code_location location)
{
	struct known_rule *known = &walk->known[(location.offset + location.file) * 0x9e3779b1U >>
						(32 - KNOWN_RULE_BITS)];

	if (known->location.offset != location.offset || known->location.file != location.file) {
		known->location = location;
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
	walk->signal_frame = walk->sp;
#pragma unroll
	for (int kept = 0; kept < KEPT_COUNT; kept++)
		walk->kept[kept].address = walk->sp + offset_in_signal(kept_number(kept));
	walk->pc = read_word(walk, walk->sp + SIGNAL_PC_AT);
	walk->sp = read_word(walk, walk->sp + offset_in_signal(SP_NUMBER));
	walk->lacks_sp = false;
}

/* Goes on where a goroutine was left, as Go's own tracebacks do. */
static __always_inline void resume_goroutine(struct stack_walk *walk, __u64 sp, __u64 pc,
					     __u64 link)
{
	walk->sp = sp;
	walk->pc = pc;
	walk->is_interrupted = true;
	walk->lacks_sp = false;
	walk->kept[KEPT_FRAME_POINTER].address = walk->kept[KEPT_BASE].address = SAVED_LOST;
	/* Of the other registers, Go's frames need only this one. */
	walk->has_registers = HAS_LINK_REGISTER;
	walk->goroutine_link = link;
	walk->signal_frame = 0;
	if (HAS_LINK_REGISTER)
		walk->registers = (__u64)&walk->goroutine_link - offset_in_registers(ARM64_LINK);
}

#define GO_WORD(walk, goroutine, field)                                                            \
	read_word(walk, (goroutine) + __builtin_offsetof(struct go_goroutine, field))

/* From the thread's own stack to that of its goroutine. With `may_lack`, it need not have one. */
GLOBAL leave_for_goroutine(struct stack_walk *walk, bool may_lack)
{
	__u64 own, thread, goroutine, sp, pc;

	REQUIRE(walk);
	own = kept_value(walk, KEPT_GOROUTINE);
	walk->unread_goroutine = may_lack ? 0 : own;
	thread = GO_WORD(walk, own, thread);
	goroutine = read_word(walk, thread + GO_M_CURG_BEFORE_1_25)
			    ?: read_word(walk, thread + GO_M_CURG);
	if (!goroutine || GO_WORD(walk, goroutine, thread) != thread) {
		walk->is_whole = may_lack;
		walk->is_unreadable = !may_lack;
		return 0;
	}
	walk->unread_goroutine = 0;
	/* It has yet to note where it was left. */
	walk->is_unreadable |= may_lack && goroutine == own;
	sp = GO_WORD(walk, goroutine, sp);
	pc = GO_WORD(walk, goroutine, pc);
	resume_goroutine(walk, sp, pc,
			 HAS_LINK_REGISTER ? GO_WORD(walk, goroutine, links[0])
						     ?: GO_WORD(walk, goroutine, links[1])
					   : 0);
	return 0;
}

GLOBAL leave_by_frame_pointer(struct stack_walk *walk)
{
	__u64 fp, link;

	REQUIRE(walk);
	fp = kept_value(walk, KEPT_FRAME_POINTER);
	walk->pc = fp ? read_word(walk, fp + sizeof(fp)) : 0;
	walk->lacks_sp = HAS_LINK_REGISTER;
	/* Code that was called from another file, and has made no frame. */
	if (HAS_LINK_REGISTER && walk->is_interrupted) {
		link = register_value(walk, ARM64_LINK);
		if (!same_address(walk->pc, link) && !area_holds(&walk->areas.found, link)) {
			walk->pc = link;
			return 0;
		}
	}
	walk->is_unreadable |= fp && fp < walk->sp;
	walk->sp = fp + 2 * sizeof(fp);
	walk->kept[KEPT_FRAME_POINTER].address = fp;
	walk->kept[KEPT_BASE].address = walk->kept[KEPT_GOROUTINE].address = SAVED_LOST;
	return 0;
}

static __always_inline __u64 frame_address(struct stack_walk *walk, const struct unwind_rule *rule)
{
	__u64 address;

	if (rule->kind == RULE_PLT)
		return walk->sp + ((int)(walk->pc % PLT_ENTRY_SIZE) < rule->offset ? 8 : 16);
	if (rule->base != SP_NUMBER)
		address = register_value(walk, rule->base) + rule->offset;
	else if (HAS_LINK_REGISTER && walk->lacks_sp && rule->kept_at[KEPT_FRAME_POINTER] < 0)
		return kept_value(walk, KEPT_FRAME_POINTER) - rule->kept_at[KEPT_FRAME_POINTER];
	else
		address = walk->sp + rule->offset;
	if (rule->kind == RULE_OFFSET)
		return address;
	if (rule->flags & RULE_IS_INDEXED)
		address += register_value(walk, rule->index) * sizeof(__u64);
	return read_word(walk, address) + rule->addend;
}

/* The frame pointer comes last, since another may be saved at it. SAVED_LOST cannot be read. */
static __always_inline void restore_kept(struct stack_walk *walk, const struct unwind_rule *rule)
{
#pragma unroll
	for (int kept = KEPT_COUNT - 1; kept >= 0; kept--) {
		int at = rule->kept_at[kept];

		if (at == SAVED_AT_FP)
			walk->kept[kept].address = kept_value(walk, KEPT_FRAME_POINTER);
		else if (at != SAVED_NOT)
			walk->kept[kept].address = at == SAVED_LOST ? SAVED_LOST : walk->sp + at;
	}
}

static __always_inline void leave_by_rule(struct stack_walk *walk, const struct unwind_rule *rule)
{
	__u64 frame = frame_address(walk, rule);

	walk->pc = rule->return_at == SAVED_NOT ? register_value(walk, rule->link)
						: read_word(walk, frame + rule->return_at);
	/* Assembly keeps its frame's address in any register while it calls frameless helpers. */
	walk->has_registers &= frame == walk->sp + RETURN_POPS;
	walk->sp = frame;
	walk->lacks_sp = false;
	restore_kept(walk, rule);
}

/* Moves to the caller, unless the stack is whole. */
static __always_inline enum truncation leave_frame(struct stack_walk *walk,
						   const struct unwind_rule *rule)
{
	if (rule->kind == RULE_OUTERMOST || (rule->flags & RULE_MAY_START && walk->is_interrupted &&
					     !register_value(walk, RESULT_NUMBER))) {
		walk->is_whole = true;
		return TRUNCATED_NOT;
	}
	if (rule->kind == RULE_UNKNOWN)
		return TRUNCATED_RULE;
	if (rule->kind == RULE_SIGNAL) {
		leave_signal(walk);
		walk->has_registers = true;
	} else if (rule->kind == RULE_GOROUTINE) {
		leave_for_goroutine(walk, rule->flags & RULE_MAY_LACK_GOROUTINE);
	} else if (rule->kind == RULE_FRAME_POINTER) {
		leave_by_frame_pointer(walk);
		walk->has_registers = false;
	} else if (rule->return_at == SAVED_NOT && !walk->is_interrupted) {
		return TRUNCATED_RULE;
	} else {
		leave_by_rule(walk, rule);
	}
	walk->is_interrupted = rule->kind == RULE_SIGNAL || rule->kind == RULE_GOROUTINE ||
			       rule->flags & RULE_INTERRUPTS;
	if (HAS_LINK_REGISTER)
		walk->pc &= (1ULL << ADDRESS_BITS) - 1;
	return walk->is_unreadable ? TRUNCATED_UNREADABLE : TRUNCATED_NOT;
}

/*
 * A process is at its entry before the loader has a table. And an entry may jump on with a return
 * address of 0, as musl's does on arm64.
 */
static __always_inline bool is_at_process_start(const struct stack_walk *walk,
						enum truncation truncation)
{
	const struct mm_struct___layout *memory = (void *)walk->areas.age.memory;

	return (truncation == TRUNCATED_NO_TABLE ||
		(truncation == TRUNCATED_NO_CODE && !walk->pc)) &&
	       walk->sp == BPF_CORE_READ(memory, start_stack);
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash + 1 + word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static __always_inline void add_location(struct stack_walk *walk, struct code_location location)
{
	__u64 count = walk->callers.count;

	if (!(walk->key.flags & TALLY_HAS_LEAF)) {
		walk->key.flags |= TALLY_HAS_LEAF;
		walk->key.leaf = location;
	} else if (BELOW(count, STACK_DEPTH_LIMIT)) {
		walk->callers.locations[count] = location;
		walk->callers.count++;
		walk->key.callers =
			mix(walk->key.callers, (__u64)location.file << 32 | location.offset);
	}
}

/* Adds one frame, and moves on. Returns an enum truncation. */
GLOBAL take_frame(struct stack_walk *walk)
{
	const struct area *area;
	struct code_location location = {0};
	const struct unwind_rule *rule;
	__u64 address;

	REQUIRE(walk);
	if (walk->pc == walk->trampoline)
		restore_return(walk);
	area = &walk->areas.found;
	address = walk->pc - !walk->is_interrupted;
	if (!(area_holds(area, address) || find_area(&walk->areas, address)) || !area->is_code)
		return TRUNCATED_NO_CODE;
	if (area->file != CODE_GENERATED)
		location = (struct code_location){area->file, address - area->start + area->offset};
	if (!area->has_table) {
		add_location(walk, location);
		return TRUNCATED_NO_TABLE;
	}
	rule = rule_at(walk, location);
	if (area->file == CODE_GENERATED && profile_control.names_generated_code)
		location = generated_location(&walk->generated, &walk->areas, address);
	add_location(walk,
		     rule->kind == RULE_SIGNAL ? (struct code_location){CODE_SIGNAL, 0} : location);
	return leave_frame(walk, rule);
}

/* Where the walk could not leave a frame, its end is not known. */
GLOBAL note_python_frame(struct stack_walk *walk, enum truncation truncation)
{
	REQUIRE(walk);
	note_native_frame(&walk->interpreter, &walk->areas.found, truncation ? 0 : walk->sp,
			  walk->callers.count);
	return 0;
}

/* Returns an enum truncation. */
GLOBAL take_frames(struct stack_walk *walk)
{
	REQUIRE(walk);
	forget_interpreter(&walk->interpreter);
#pragma nounroll
	for (int depth = 0; depth <= STACK_DEPTH_LIMIT; depth++) {
		int truncation = take_frame(walk);

		if (reads_python())
			note_python_frame(walk, truncation);
		if (truncation || walk->is_whole)
			return is_at_process_start(walk, truncation) ? TRUNCATED_NOT : truncation;
	}
	return TRUNCATED_DEPTH;
}

static __always_inline void reset_walk(struct stack_walk *walk)
{
	walk->lacks_sp = walk->is_unreadable = walk->is_whole = false;
	walk->signal_frame = walk->unread_goroutine = 0;
	walk->trampoline = walk->next_return = 0;
	walk->areas.found.end = walk->areas.found.start;
}

/* Fills in the key's leaf, callers and cut. The areas must be fresh. */
static __always_inline void walk_stack(struct stack_walk *walk, struct task_struct *task,
				       __u64 trampoline)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	const struct uprobe_task___steps *probing;

	walk->pc = registers->ip;
	walk->sp = registers->sp;
#pragma unroll
	for (int kept = 0; kept < KEPT_COUNT; kept++)
		walk->kept[kept] = (struct saved_register){
			.value = *(__u64 *)((void *)registers +
					    offset_in_registers(kept_number(kept)))};
	walk->registers = (__u64)registers;
	walk->is_interrupted = walk->has_registers = true;
	reset_walk(walk);
	walk->trampoline = trampoline;
	if (trampoline) {
		probing = (void *)BPF_CORE_READ(task, utask);
		walk->next_return = (__u64)BPF_CORE_READ(probing, return_instances);
		/* The kernel steps a copy of a probed instruction, in the trampoline's page. */
		if (walk->pc - trampoline < PAGE_SIZE_LEAST &&
		    BPF_CORE_READ(probing, active_uprobe))
			walk->pc = BPF_CORE_READ(probing, vaddr);
	}
	walk->key.truncation = take_frames(walk);
}
