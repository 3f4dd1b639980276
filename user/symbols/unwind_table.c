#include "symbols/unwind_table.h"

#include "base/cleanup.h"
#include "symbols/eh_frame.h"

#include <dwarf.h>
#include <string.h>
#include <sys/param.h>

enum {
	/* libdw replays a function's description for each of its rows, so time is their square. */
	FUNCTION_ROW_LIMIT = 4096,
	NO_REGISTER = -1,
	PLT_EXPRESSION_LENGTH = 9,
};

/* DWARF's numbers for the registers. */
static const struct registers {
	int sp, fp, bx;
	unsigned link; /* may hold the return address */
} REGISTERS[] = {[MACHINE_X86_64] = {7, 6, 3, 5}, [MACHINE_ARM64] = {31, 29, NO_REGISTER, 30}};

static bool is_based_on(const Dwarf_Op *op, int number, int *offset)
{
	bool is_long = op->atom == DW_OP_bregx;
	int64_t distance = (int64_t)(is_long ? op->number2 : op->number);

	*offset = (int)distance;
	return number != NO_REGISTER && *offset == distance &&
	       (is_long ? op->number == (Dwarf_Word)number : op->atom == DW_OP_breg0 + number);
}

static enum rule_kind find_frame_address(Dwarf_Frame *frame, const struct registers *registers,
					 int *offset)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return RULE_UNKNOWN;
	if (count == 1 && is_based_on(ops, registers->sp, offset))
		return RULE_SP;
	if (count == 1 && is_based_on(ops, registers->fp, offset))
		return RULE_FP;
	if (count == 1 && is_based_on(ops, registers->bx, offset))
		return RULE_BX;
	if (count == 2 && ops[1].atom == DW_OP_deref && is_based_on(ops, registers->fp, offset))
		return RULE_AT_FP;
	/* The linker's: rsp + 8 + (((rip & 15) >= N) << 3). */
	if (count == PLT_EXPRESSION_LENGTH && ops[2].atom == DW_OP_lit15 &&
	    ops[5].atom == DW_OP_ge) {
		*offset = ops[4].atom - DW_OP_lit0;
		return RULE_PLT;
	}
	return RULE_UNKNOWN;
}

/* `undefined` is for a register that the table says nothing of, or calls lost. */
static int find_saved(Dwarf_Frame *frame, const struct registers *registers, int number,
		      int undefined)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	int offset;

	if (number == NO_REGISTER)
		return SAVED_NOT;
	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return SAVED_LOST;
	if (!count)
		return ops ? undefined : SAVED_NOT;
	if (count == 1 && ops->atom == DW_OP_regx && ops->number == registers->link &&
	    number == dwarf_frame_info(frame, nullptr, nullptr, nullptr))
		return SAVED_NOT;
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst) {
		offset = (int)ops[1].number;
		return offset < 0 && offset == (int64_t)ops[1].number ? offset : SAVED_LOST;
	}
	/* libdw puts the frame's address before every expression. */
	return count <= 2 && is_based_on(&ops[count - 1], registers->fp, &offset) && !offset
		       ? SAVED_AT_FP
		       : SAVED_LOST;
}

static struct unwind_rule rule_of(Dwarf_Frame *frame, const struct registers *registers,
				  Dwarf_Addr *end)
{
	struct unwind_rule rule = {};
	bool is_signal;
	int return_register = dwarf_frame_info(frame, nullptr, end, &is_signal);

	if (is_signal)
		return (struct unwind_rule){.kind = RULE_SIGNAL};
	rule.return_at = find_saved(frame, registers, return_register, INT_MAX);
	if (rule.return_at == INT_MAX)
		return (struct unwind_rule){.kind = RULE_OUTERMOST};
	rule.kind = find_frame_address(frame, registers, &rule.offset);
	if (rule.kind == RULE_UNKNOWN || rule.return_at > 0)
		return (struct unwind_rule){.kind = RULE_UNKNOWN};
	rule.fp_at = find_saved(frame, registers, registers->fp, SAVED_NOT);
	rule.bx_at = find_saved(frame, registers, registers->bx, SAVED_NOT);
	return rule;
}

static int add_row(struct elf_file *file, struct unwind_table *table, uint64_t address,
		   uint64_t end, struct unwind_rule rule)
{
	struct unwind_row row = {.size = end - address, .rule = rule};
	const GElf_Phdr *segment = elf_segment_at(file, address);

	if (end <= address || !segment || segment != elf_segment_at(file, end - 1) ||
	    !elf_file_offset(file, address, &row.offset))
		return 0;
	return ARRAY_ADD(&table->rows, row);
}

static int add_function(struct elf_file *file, Dwarf_CFI *cfi, struct code_range range,
			struct unwind_table *table)
{
	uint64_t address = range.address, limit = range.address + range.size;
	int status = 0;

	for (int rows = 0; !status && address < limit; rows++) {
		struct unwind_rule rule = {.kind = RULE_UNKNOWN};
		AUTO_FREE Dwarf_Frame *frame = nullptr;
		Dwarf_Addr end = limit;

		if (rows < FUNCTION_ROW_LIMIT && !dwarf_cfi_addrframe(cfi, address, &frame))
			rule = rule_of(frame, &REGISTERS[file->facts.machine], &end);
		end = end > address ? MIN(end, limit) : limit;
		status = add_row(file, table, address, end, rule);
		address = end;
	}
	return status;
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct function_bounds *)a)->range.address,
		       ((const struct function_bounds *)b)->range.address);
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const struct unwind_row *)a)->offset,
		       ((const struct unwind_row *)b)->offset);
}

static int add_functions(struct elf_file *file, struct unwind_table *table)
{
	/* A handle of its own, so that what libdw reads is freed here. */
	Elf *elf = elf_begin(elf_file_fd(file), ELF_C_READ, nullptr);
	struct range_index functions = {};
	uint64_t reached = 0;
	GElf_Shdr header;
	Dwarf_CFI *cfi;
	int status = 0;

	/* Without the section libdw reads the whole file, and libelf leaks what it had read before.
	 */
	if (!elf_section_named(file, ".eh_frame", &header) || header.sh_type == SHT_NOBITS)
		elf_rawfile(elf, nullptr);
	cfi = dwarf_getcfi_elf(elf);
	if (cfi)
		eh_frame_list(file, &functions);
	ARRAY_SORT(&functions.sorted, compare_functions);
	ARRAY_EACH(function, &functions.sorted) {
		if (status || function->range.address < reached)
			continue;
		status = add_function(file, cfi, function->range, table);
		reached = function->range.address + function->range.size;
	}
	ARRAY_FREE(&functions.sorted);
	dwarf_cfi_end(cfi);
	elf_end(elf);
	return status;
}

/* Sorts the rows, and drops any that overlaps an earlier one. */
static void finish(struct unwind_table *table)
{
	struct unwind_row *rows = table->rows.items;
	size_t kept = 0;

	ARRAY_SORT(&table->rows, compare_rows);
	ARRAY_EACH(row, &table->rows)
		if (!kept || row->offset >= rows[kept - 1].offset + rows[kept - 1].size)
			rows[kept++] = *row;
	table->rows.count = kept;
}

int unwind_table_read(struct elf_file *file, struct unwind_table *table)
{
	int status = add_functions(file, table);
	struct code_range stubs;

	/* arm64's linkers leave the PLT out. Its stubs make no frame. */
	if (!status && file->facts.machine == MACHINE_ARM64 &&
	    elf_file_section(file, ".plt", &stubs))
		status = add_row(file, table, stubs.address, stubs.address + stubs.size,
				 (struct unwind_rule){.kind = RULE_SP});
	finish(table);
	return status;
}

int unwind_table_read_vdso(struct elf_file *file, struct unwind_table *table)
{
	static const uint32_t SIGNAL_RETURN[] = {0xd2801168, 0xd4000001}; /* mov x8, #139; svc #0 */
	const uint8_t *bytes = image_read(&file->image, 0, file->image.size), *found = nullptr;
	int status = add_functions(file, table);

	if (bytes && file->facts.machine == MACHINE_ARM64)
		found = memmem(bytes + 1, file->image.size - 1, SIGNAL_RETURN,
			       sizeof(SIGNAL_RETURN));
	/* A caller is looked up one byte before its return address. */
	if (!status && found)
		status = ARRAY_ADD(&table->rows, (struct unwind_row){found - bytes - 1,
								     sizeof(SIGNAL_RETURN) + 1,
								     {.kind = RULE_SIGNAL}});
	finish(table);
	return status;
}

void unwind_table_free(struct unwind_table *table)
{
	ARRAY_FREE(&table->rows);
}
