#include "probes/jump_table.h"

#include <string.h>

enum {
	BOUND_DISTANCE = 24, /* steps from a comparison to the load that it guards */
	ENTRIES_LIMIT = 1 << 16,
};

/* A register as a step left it; with NO_STEP, as the caller did. */
struct value {
	uint32_t step;
	uint8_t number;
};

static uint32_t step_before(const struct flow *flow, uint32_t step)
{
	return code_file_spend(flow->file, 1) ? flow->steps.items[step].found_from : NO_STEP;
}

/* What a register holds before `step`, seen through copies. */
static struct value value_of(const struct flow *flow, uint32_t step, uint8_t number)
{
	while (number != NO_REGISTER && (step = step_before(flow, step)) != NO_STEP) {
		const struct instruction *instruction = flow_instruction(flow, step);

		if (!(instruction->writes & register_bit(number)))
			continue;
		if (instruction->operation != OPERATION_OFFSET || instruction->constant)
			return (struct value){step, number};
		number = instruction->source;
	}
	return (struct value){NO_STEP, number};
}

static const struct instruction *made_by(const struct flow *flow, struct value value,
					 enum operation operation)
{
	const struct instruction *instruction =
		value.step == NO_STEP ? nullptr : flow_instruction(flow, value.step);

	return instruction && instruction->operation == operation &&
			       instruction->destination == value.number
		       ? instruction
		       : nullptr;
}

static bool constant_of(const struct flow *flow, uint32_t step, uint8_t number, uint64_t *constant)
{
	struct value value = value_of(flow, step, number);
	const struct instruction *offset = made_by(flow, value, OPERATION_OFFSET), *origin;

	if (offset) /* arm64's adrp and add */
		value = value_of(flow, value.step, offset->source);
	origin = made_by(flow, value, OPERATION_CONSTANT);
	if (origin)
		*constant = origin->target + (offset ? offset->constant : 0);
	return origin;
}

static uint32_t count_entries(const struct flow *flow, uint32_t load, uint8_t index)
{
	bool is_guarded = false;
	uint32_t step = load;

	for (int i = 0; i < BOUND_DISTANCE && (step = step_before(flow, step)) != NO_STEP; i++) {
		const struct instruction *instruction = flow_instruction(flow, step);
		struct value compared, used;

		if (instruction->transfer == TRANSFER_BRANCH)
			is_guarded = instruction->traits & TRAIT_BOUNDS;
		if (!is_guarded || instruction->operation != OPERATION_COMPARE)
			continue;
		compared = value_of(flow, step, instruction->source);
		used = value_of(flow, load, index);
		if (compared.step != used.step || compared.number != used.number ||
		    instruction->constant < 0 || instruction->constant >= ENTRIES_LIMIT)
			break;
		return instruction->constant + 1;
	}
	return 0;
}

static bool read_load(const struct flow *flow, uint32_t step, struct jump_table *table)
{
	const struct instruction *load = flow_instruction(flow, step);
	uint8_t index = load->memory.index;

	table->address = 0;
	if (index == NO_REGISTER || load->memory.size > sizeof(uint64_t))
		return false;
	if (load->memory.base != NO_REGISTER &&
	    !constant_of(flow, step, load->memory.base, &table->address)) {
		/* Without optimisation, gcc has the two registers the other way round. */
		if (!constant_of(flow, step, index, &table->address))
			return false;
		index = load->memory.base;
	}
	table->address += load->memory.displacement;
	table->entry_size = load->memory.size;
	table->is_signed |= load->traits & TRAIT_SIGNED;
	table->count = count_entries(flow, step, index);
	return table->entry_size;
}

static bool read_sum(const struct flow *flow, uint32_t step, uint8_t base, uint8_t entry,
		     struct jump_table *table)
{
	struct value loaded = value_of(flow, step, entry);

	return made_by(flow, loaded, OPERATION_LOAD) &&
	       constant_of(flow, step, base, &table->base) && read_load(flow, loaded.step, table);
}

bool jump_table_find(const struct flow *flow, uint32_t jump, struct jump_table *table)
{
	const struct instruction *instruction = flow_instruction(flow, jump), *sum;
	struct value target = value_of(flow, jump, instruction->source);

	*table = (struct jump_table){};
	if (instruction->memory.size)
		return read_load(flow, jump, table);
	if (made_by(flow, target, OPERATION_LOAD))
		return read_load(flow, target.step, table);
	sum = made_by(flow, target, OPERATION_SUM);
	if (!sum)
		return false;
	table->shift = sum->shift;
	table->is_signed = sum->traits & TRAIT_SIGNED;
	return read_sum(flow, target.step, sum->source, sum->addend, table) ||
	       (!sum->shift && read_sum(flow, target.step, sum->addend, sum->source, table));
}

bool jump_table_entry(const struct flow *flow, const struct jump_table *table, uint32_t index,
		      uint64_t *target)
{
	uint64_t address = table->address + (uint64_t)index * table->entry_size;
	const uint8_t *bytes = elf_file_bytes(flow->file->elf, address, table->entry_size);
	uint64_t entry = 0,
		 sign = table->is_signed ? UINT64_C(1) << (table->entry_size * 8 - 1) : 0;

	if (!bytes || !code_file_spend(flow->file, 1))
		return false;
	if (table->entry_size < sizeof(entry))
		memcpy(&entry, bytes, table->entry_size);
	else if (!elf_file_pointer(flow->file->elf, address, &entry))
		return false;
	*target = table->base + (((entry ^ sign) - sign) << table->shift);
	return true;
}
