#include "probes/go.h"

#include <string.h>

enum {
	PROLOGUE_LIMIT = 16, /* steps */
	GROWTH_LIMIT = 80,   /* steps that save the arguments, call morestack and load them again */
};

/* Where the straight code from `step` jumps to the start after one call; else NO_STEP. */
static uint32_t find_restart(const struct flow *flow, uint32_t step)
{
	int calls = 0;

	for (int i = 0; i < GROWTH_LIMIT && step < flow->steps.count; i++, step++) {
		const struct instruction *instruction = flow_instruction(flow, step);

		if (instruction->transfer == TRANSFER_JUMP && calls == 1 &&
		    instruction->target == flow_instruction(flow, 0)->address)
			return step;
		if (instruction_is_call(instruction))
			calls++;
		else if (instruction->transfer != TRANSFER_NONE)
			break;
	}
	return NO_STEP;
}

static uint32_t restart_behind(const struct flow *flow, uint32_t branch)
{
	return find_restart(flow, flow_step_at(flow, flow_instruction(flow, branch)->target));
}

uint32_t go_stack_check(const struct flow *flow)
{
	uint32_t last = NO_STEP;

	for (uint32_t step = 0; step < PROLOGUE_LIMIT && step + 1 < flow->steps.count &&
				flow->steps.items[step].depths.stack == 0;
	     step++) {
		enum transfer transfer = flow_instruction(flow, step)->transfer;

		if (transfer == TRANSFER_BRANCH && restart_behind(flow, step) != NO_STEP)
			last = step;
		else if (transfer != TRANSFER_NONE)
			break;
	}
	return last;
}

bool go_is_restart(const struct flow *flow, uint32_t jump)
{
	uint32_t check = go_stack_check(flow);

	return check != NO_STEP && restart_behind(flow, check) == jump;
}

static bool reads_goroutine(const struct flow *flow, uint32_t before)
{
	for (uint32_t step = 0; step < before; step++)
		if (flow_instruction(flow, step)->memory.base ==
		    flow->file->architecture->goroutine)
			return true;
	return false;
}

static bool overwrites_goroutine(const struct flow *flow)
{
	ARRAY_EACH(step, &flow->steps)
		if (step->is_reached && !(step->instruction.traits & TRAIT_THREAD_LOCAL) &&
		    step->instruction.writes & register_bit(flow->file->architecture->goroutine) &&
		    !(step + 1 < flow->steps.items + flow->steps.count &&
		      step[1].instruction.traits & TRAIT_THREAD_LOCAL))
			return true;
	return false;
}

const char *go_unmeasurable(const struct flow *flow)
{
	const char *symbol = flow->symbol ?: "";
	uint32_t check = go_stack_check(flow);

	if (strstr(symbol, ".abi0") || overwrites_goroutine(flow))
		return "it is Go assembly, which need not keep the goroutine in its register";
	if (check != NO_STEP && !reads_goroutine(flow, check))
		return "it was built by a Go before 1.17, which keeps the goroutine in no register";
	/* Whatever switches goroutines, or runs without one, cannot have a stack check. */
	if (check == NO_STEP &&
	    (!strncmp(symbol, "runtime.", strlen("runtime.")) ||
	     !strncmp(symbol, "runtime/", strlen("runtime/")) || !strchr(symbol, '.')))
		return "it is a part of Go's runtime that may switch goroutines or run without one";
	return nullptr;
}
