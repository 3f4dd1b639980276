/*
 * A flow is the control-flow graph of a function and its cold parts, and a step is one instruction
 * in it. The function is disassembled twice, linearly and along its branches; a step counts as
 * reached only if both passes find it.
 */
#pragma once

#include "probes/callee.h"

#include <limits.h>

#define NO_STEP UINT32_MAX
#define NO_EDGE UINT32_MAX
#define UNKNOWN_DEPTH INT32_MIN

/* Stack depths: how many bytes below the stack pointer at entry each register points. */
struct depths {
	int32_t stack, frame;
};

struct step {
	struct instruction instruction;
	struct depths depths; /* before the instruction */
	uint32_t last_edge;   /* into it; see edge.previous */
	uint32_t found_from;  /* its predecessor on one real path from the entry */
	uint32_t pad;	      /* 1 + the index of its landing pad, or 0; only while building */
	bool is_reached;
	bool is_followed; /* its edges are known */
	bool ends_part;
};

enum edge_kind {
	EDGE_NEXT, /* falls through */
	EDGE_TAKEN,
	EDGE_TABLE,
	EDGE_UNWIND,
};

struct edge {
	uint32_t from, to;
	uint32_t previous; /* another edge into the same step */
	enum edge_kind kind;
};

struct part {
	struct code_range range;
	uint32_t first, count; /* its steps */
};

/* A call, or a tail jump. */
struct outgoing_call {
	uint32_t step;
	struct callee callee;
};

struct flow {
	struct code_file *file;
	const char *symbol;	  /* optional */
	ARRAY(struct step) steps; /* the first is the entry */
	ARRAY(struct edge) edges;
	ARRAY(struct part) parts;
	ARRAY(struct outgoing_call) calls, tails;
	ARRAY(uint32_t) returns;
	const char *flaw; /* why the analysis failed, or NULL */
	uint64_t flaw_address;
	int32_t return_slot;	     /* as in site_action */
	bool has_hidden_edges;	     /* a computed jump may lead to any step */
	bool may_hide_tail;	     /* it may leave, or go on, in a way that was not followed */
	bool has_conflicting_depths; /* two paths disagree */
	bool reads_return_address;   /* or changes it */
	bool switches_stacks;	     /* also a flaw */
	bool makes_system_calls;
};

/* Fails only without memory; what cannot be decoded gives a flow with a flaw. */
int flow_build(struct code_file *file, uint64_t address, struct flow **flow);
void flow_free(struct flow *flow);

/* The step that starts at `address`, or NO_STEP. */
uint32_t flow_step_at(const struct flow *flow, uint64_t address);

/* The first step of `part` at or after `address`; one past its last if there is none. */
uint32_t flow_step_from(const struct flow *flow, const struct part *part, uint64_t address);

const struct part *flow_part_at(const struct flow *flow, uint64_t address);

/* Whether a part is another function's code, which assembly may enter in the middle. */
bool flow_part_is_borrowed(const struct flow *flow, const struct part *part);

/* Whether exactly one edge leads to the step, and no call starts there. */
bool flow_has_one_way_in(const struct flow *flow, uint32_t step);

bool flow_calls_itself(const struct flow *flow);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FLOW_EACH_EDGE_INTO(edge_, flow, step)                                                     \
	for (const struct edge *edge_ = flow_edge(flow, (flow)->steps.items[step].last_edge);      \
	     edge_; edge_ = flow_edge(flow, edge_->previous))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline const struct edge *flow_edge(const struct flow *flow, uint32_t index)
{
	return index == NO_EDGE ? nullptr : &flow->edges.items[index];
}

static inline const struct instruction *flow_instruction(const struct flow *flow, uint32_t step)
{
	return &flow->steps.items[step].instruction;
}

/* Where its function starts. */
static inline uint64_t flow_address(const struct flow *flow)
{
	return flow_instruction(flow, 0)->address;
}

static constexpr int FLOW_LIST_SIZE = 64;

/* Distinct flows, as in a search along tail jumps. */
struct flow_list {
	size_t count;
	const struct flow *all[FLOW_LIST_SIZE];
};

bool flow_list_contains(const struct flow_list *list, const struct flow *flow);

/* Does nothing if the flow is there already, or the list is full. */
void flow_list_add(struct flow_list *list, const struct flow *flow);
