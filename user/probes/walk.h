/* The state of flow_build, shared by the files that take part in it. */
#pragma once

#include "probes/flow.h"
#include "probes/landing_pads.h"

/*
 * The code after a call that never returns is unrelated, and has another stack depth. So the edges
 * out of calls are followed last, in this order, and an edge is dropped if its depth conflicts with
 * what is already known.
 */
enum edge_priority {
	AFTER_CALL,
	AFTER_DEEP_CALL, /* arguments were pushed for it */
	UNWINDING,
	DEEP_UNWINDING,
	PRIORITY_COUNT
};

/* An indirect jump that may lead to more places in the function than are known. */
struct unresolved_jump {
	uint32_t step;
	bool may_be_tail;
};

struct walk {
	struct flow *flow;
	struct code_file *file;
	struct landing_pads pads;
	ARRAY(uint32_t) pending; /* steps whose depths are new */
	ARRAY(uint32_t) waiting[PRIORITY_COUNT];
	ARRAY(struct unresolved_jump) unresolved;
	int32_t call_depth; /* the least seen */
	uint32_t next_unreached, next_pad;
	int status;
};

#define NOTE(walk, array, ...) ((walk)->status = ARRAY_ADD(array, __VA_ARGS__) ?: (walk)->status)

#define TOO_MUCH_WORK "the file's functions overlap too much to be examined"

static inline struct step *step_of(const struct walk *walk, uint32_t index)
{
	return &walk->flow->steps.items[index];
}

static inline void walk_fail(struct walk *walk, const char *flaw, uint64_t address)
{
	if (walk->flow->flaw)
		return;
	walk->flow->flaw = flaw;
	walk->flow->flaw_address = address;
}

static inline bool walk_is_going(const struct walk *walk)
{
	return !walk->status && !walk->flow->flaw;
}

/* walk_parts.c: decodes one more stretch of the function. Steps may move. */
void walk_add_part(struct walk *walk, struct code_range range);

/* The step at `address`, after decoding the part that holds it. NO_STEP comes with a flaw. */
uint32_t walk_enter(struct walk *walk, uint64_t address);

/* Whether the symbol at `address` names a cold part of this function. */
bool walk_is_own_part(struct walk *walk, uint64_t address);

/* Compilers put the label of a case that cannot happen after the last byte. */
bool walk_is_past_a_part(struct walk *walk, uint64_t address);

/* walk_edges.c: whether both depths are known, and differ. */
bool depths_disagree(int32_t one, int32_t other);
bool walk_starts_function(struct walk *walk, uint64_t address);
void walk_connect(struct walk *walk, uint32_t from, uint32_t to, enum edge_kind kind);
void walk_reach(struct walk *walk, uint32_t from, uint32_t to, struct depths depths);

/* Unnamed code just past a part may be the next function, or a basic-block section of this one. */
void walk_note_unnamed_code(struct walk *walk, uint64_t address);
void walk_jump(struct walk *walk, uint32_t from, uint64_t target, enum edge_kind kind);
void walk_add_tail(struct walk *walk, uint32_t from, struct callee callee);

/* walk_indirect.c */
void walk_jump_indirectly(struct walk *walk, uint32_t from);

/*
 * Marks one more step as reached though no known edge leads to it: a landing pad, or a possible
 * target of an unresolved jump. False if there is none.
 */
bool walk_reach_unreached(struct walk *walk);

/* Fails the walk if code that was only presumed to be reached is read as data. */
void walk_check_for_data(struct walk *walk);
