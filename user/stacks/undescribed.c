#include "stacks/undescribed.h"

#include "symbols/symbol_name.h"

enum {
	LARGEST_CODE = (32 << 20) - 1,
	EFFORT_PER_BYTE = 4, /* real code takes about one */
	PROLOGUE_LENGTH = 6, /* instructions */
	EFFORT_FLOOR = 1 << 16,
};

static_assert(LARGEST_CODE < 1 << BYTE_INDEX_BITS, "each byte may have a step or a row of its own");

static int compare_with_range(const void *key, const void *item)
{
	const struct undescribed_range *range = item;
	uint64_t address = *(const uint64_t *)key;

	return address < range->range.address ? -1 : address >= range_end(range->range);
}

const struct undescribed_range *undescribed_range(const struct undescribed_code *code,
						  uint64_t address)
{
	return code->ranges.count ? bsearch(&address, code->ranges.items, code->ranges.count,
					    sizeof(*code->ranges.items), compare_with_range)
				  : nullptr;
}

struct code_byte *undescribed_byte(const struct undescribed_code *code, uint64_t address)
{
	const struct undescribed_range *range = undescribed_range(code, address);

	return range ? &range->known[address - range->range.address] : nullptr;
}

bool undescribed_decode(struct undescribed_code *code, const struct undescribed_range *range,
			uint64_t address, struct instruction *instruction)
{
	if (!code->effort_left || address >= range_end(range->range))
		return false;
	code->effort_left--;
	decode_cache_get(code->decoded, range->bytes + (address - range->range.address),
			 range_end(range->range) - address, address, instruction);
	return true;
}

uint64_t undescribed_skip_padding(struct undescribed_code *code,
				  const struct undescribed_range *range, uint64_t address)
{
	struct instruction instruction;

	for (; address < range_end(range->range); address += instruction.length) {
		uint64_t at = address - range->range.address;

		if (range->known[at].flags & (BYTE_IS_CALLED | BYTE_IS_DERIVED))
			break;
		/* Between sections, x86-64 has zeros. No function there starts with one. */
		if (code->convention->entry_depth && !range->bytes[at])
			instruction.length = 1;
		else if (!undescribed_decode(code, range, address, &instruction) ||
			 !(instruction.traits & TRAIT_NOP))
			break;
	}
	return address;
}

const struct unwind_rule *undescribed_rule(const struct undescribed_code *code, uint64_t address)
{
	const struct code_byte *byte = undescribed_byte(code, address);
	const struct unwind_row *row = byte ? nullptr : unwind_table_find(code->described, address);

	if (byte && byte->flags & BYTE_IS_DERIVED)
		row = &code->derived.rows.items[byte->index];
	return row ? &row->rule : nullptr;
}

int undescribed_set(struct undescribed_code *code, struct code_range range, struct unwind_rule rule)
{
	struct code_byte *bytes = undescribed_byte(code, range.address);

	if (unwind_table_add(&code->derived, (struct unwind_row){.range = range, .rule = rule}))
		return -ENOMEM;
	for (uint64_t i = 0; i < range.size; i++) {
		bytes[i].flags |= BYTE_IS_DERIVED;
		bytes[i].index = code->derived.rows.count - 1;
	}
	return 0;
}

static void mark(const struct undescribed_code *code, uint64_t address, enum byte_flag flag)
{
	struct code_byte *byte = undescribed_byte(code, address);

	if (byte)
		byte->flags |= flag;
}

static bool has_symbol(struct elf_file *file, uint64_t address)
{
	struct function_bounds bounds;
	size_t stem_length;

	return elf_file_function_at(file, address, &bounds) && bounds.range.address == address &&
	       bounds.symbol && symbol_clone_kind(bounds.symbol, &stem_length) != CLONE_COLD;
}

static void find_starts(struct undescribed_code *code, const struct undescribed_range *range)
{
	uint64_t pages[REGISTER_COUNT] = {}; /* arm64 computes an address in two steps */
	struct instruction at;
	bool may_start = true, was_padding = false;

	for (uint64_t address = range->range.address; undescribed_decode(code, range, address, &at);
	     address += at.length) {
		if ((may_start || was_padding) && has_symbol(code->file, address))
			mark(code, address, BYTE_IS_CALLED);
		was_padding = at.traits & TRAIT_NOP;
		if (was_padding)
			continue;
		if (may_start)
			range->known[address - range->range.address].flags |= BYTE_MAY_START;
		may_start = at.transfer != TRANSFER_NONE && at.transfer != TRANSFER_BRANCH;
		if (at.transfer == TRANSFER_CALL && at.target != address + at.length)
			mark(code, at.target, BYTE_IS_CALLED);
		if (at.operation == OPERATION_OFFSET && at.source < REGISTER_COUNT &&
		    pages[at.source])
			mark(code, pages[at.source] + at.constant, BYTE_IS_TAKEN);
		if (at.operation == OPERATION_CONSTANT && at.target % 4096)
			mark(code, at.target, BYTE_IS_TAKEN);
		if (at.writes & register_bit(at.destination) && !code->convention->entry_depth)
			pages[at.destination] = at.operation == OPERATION_CONSTANT ? at.target : 0;
	}
}

/* Whether the function makes a frame, though its one rule says that it has none. */
static bool hides_frame(const struct undescribed_code *code, const struct unwind_row *row)
{
	const struct frame_state entry = frame_state_at_entry(code->convention);
	const uint8_t *bytes = elf_file_bytes(code->file, row->range.address, row->range.size);
	struct instruction at = {};

	if (!bytes || frame_state_compare(code->convention, &entry, &row->rule) != AGREEMENT_YES)
		return false;
	for (uint64_t i = 0, done = 0;
	     i < PROLOGUE_LENGTH && done < row->range.size && !at.transfer;
	     i++, done += at.length) {
		decode_cache_get(code->decoded, bytes + done, row->range.size - done,
				 row->range.address + done, &at);
		if (convention_grows_stack(code->convention, &at))
			return true;
	}
	return false;
}

static int add_range(struct undescribed_code *code, const struct unwind_row *row)
{
	struct undescribed_range range = {
		.range = row->range,
		.fallback = row->rule,
		.bytes = elf_file_bytes(code->file, row->range.address, row->range.size),
	};

	/* Most are only the padding between two functions. */
	range.known = range.bytes ? calloc(row->range.size, sizeof(*range.known)) : nullptr;
	code->effort_left += row->range.size * EFFORT_PER_BYTE;
	if (!range.known ||
	    undescribed_skip_padding(code, &range, row->range.address) == range_end(range.range)) {
		free(range.known);
		return 0;
	}
	if (row->may_omit_frame)
		range.known->flags = BYTE_IS_CALLED;
	if (!ARRAY_ADD(&code->ranges, range))
		return 0;
	free(range.known);
	return -ENOMEM;
}

int undescribed_read(struct undescribed_code *code, struct elf_file *file,
		     struct unwind_table *table)
{
	uint64_t room = LARGEST_CODE;

	*code = (struct undescribed_code){.file = file,
					  .convention =
						  convention_of(elf_file_facts(file)->machine),
					  .described = table,
					  .effort_left = EFFORT_FLOOR};
	code->decoded = decode_cache_open(code->convention->architecture);
	if (!code->decoded)
		return -ENOMEM;
	ARRAY_EACH(row, &table->rows) {
		if (row->may_omit_frame && hides_frame(code, row)) {
			row->is_undescribed = true;
			row->rule = (struct unwind_rule){.kind = RULE_UNKNOWN};
		}
		if (!row->is_undescribed || row->range.size > room)
			continue;
		room -= row->range.size;
		if (add_range(code, row))
			return -ENOMEM;
	}
	ARRAY_EACH(range, &code->ranges)
		find_starts(code, range);
	return 0;
}

void undescribed_free(struct undescribed_code *code)
{
	ARRAY_EACH(range, &code->ranges)
		free(range->known);
	ARRAY_FREE(&code->ranges);
	unwind_table_free(&code->derived);
	free(code->decoded);
}
