#include "probes/flow.h"

#include "probes/known_functions.h"
#include "symbols/eh_frame.h"

void flow_free(struct flow *flow)
{
	if (!flow)
		return;
	ARRAY_FREE(&flow->steps);
	ARRAY_FREE(&flow->edges);
	ARRAY_FREE(&flow->parts);
	ARRAY_FREE(&flow->calls);
	ARRAY_FREE(&flow->tails);
	ARRAY_FREE(&flow->returns);
	free(flow);
}

const struct part *flow_part_at(const struct flow *flow, uint64_t address)
{
	ARRAY_EACH(part, &flow->parts)
		if (range_contains(part->range, address))
			return part;
	return nullptr;
}

uint32_t flow_step_from(const struct flow *flow, const struct part *part, uint64_t address)
{
	uint32_t low = part->first, high = part->first + part->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (flow_instruction(flow, middle)->address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t flow_step_at(const struct flow *flow, uint64_t address)
{
	const struct part *part = flow_part_at(flow, address);
	uint32_t step = part ? flow_step_from(flow, part, address) : NO_STEP;

	return part && step < part->first + part->count &&
			       flow_instruction(flow, step)->address == address
		       ? step
		       : NO_STEP;
}

bool flow_part_is_borrowed(const struct flow *flow, const struct part *part)
{
	struct elf_file *elf = flow->file->elf;
	struct function_bounds bounds;

	if (!part->first || !elf_file_function_at(elf, part->range.address, &bounds))
		return false;
	return bounds.symbol ? !known_cold_part(bounds.symbol)
			     : !eh_frame_is_mid_call(elf, part->range.address);
}

bool flow_has_one_way_in(const struct flow *flow, uint32_t step)
{
	const struct edge *edge = flow_edge(flow, flow->steps.items[step].last_edge);

	return step && edge && edge->previous == NO_EDGE;
}

bool flow_calls_itself(const struct flow *flow)
{
	ARRAY_EACH(call, &flow->calls)
		if (call->callee.kind == CALLEE_LOCAL && call->callee.address == flow_address(flow))
			return true;
	return false;
}

bool flow_list_contains(const struct flow_list *list, const struct flow *flow)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->all[i] == flow)
			return true;
	return false;
}

void flow_list_add(struct flow_list *list, const struct flow *flow)
{
	if (list->count < FLOW_LIST_SIZE && !flow_list_contains(list, flow))
		list->all[list->count++] = flow;
}
