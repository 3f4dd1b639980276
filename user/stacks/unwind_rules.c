/*
 * musl, much assembly, start-up code and some linkers' stubs have no unwind table, and often no
 * symbols either. Their rules come from guesses of where a function or a switch's case starts.
 * A guess is taken only if no path from there contradicts it.
 */
#include "stacks/unwind_rules.h"

#include "base/cleanup.h"
#include "base/lookup.h"
#include "stacks/code_walk.h"
#include "symbols/unwind_read.h"

#include <string.h>

enum {
	LONGEST_CALL = 9
};

struct derivation {
	struct undescribed_code code;
	struct code_walk walk;
	struct code_range plt;
	ARRAY(struct frame_state) jumps; /* of the steps that lead on */
	struct lookup jump_at;		 /* address -> index in jumps */
	size_t calls, chained_calls;	 /* the second are made with a frame pointer */
};

/* What the code must show for a guess to be taken. The surest guesses come first. */
enum pass {
	PASS_CALLED,
	PASS_TAKEN,
	PASS_CONFIRMED,
	PASS_COUNT
};

static int accept(struct derivation *derivation)
{
	int status = code_walk_accept(&derivation->walk);

	ARRAY_EACH(step, &derivation->walk.steps) {
		derivation->calls += step->is_call;
		derivation->chained_calls +=
			step->is_call &&
			frame_state_is_chained(derivation->code.convention, &step->state);
		if (status || !step->leads_on)
			continue;
		undescribed_byte(&derivation->code, step->address)->flags |= BYTE_LEADS_ON;
		status = lookup_set(&derivation->jump_at, &step->address, sizeof(uint64_t),
				    derivation->jumps.count)
				 ?: ARRAY_ADD(&derivation->jumps, step->state);
	}
	return status;
}

static int guess(struct derivation *derivation, uint64_t address, const struct frame_state *state,
		 enum pass pass)
{
	struct code_walk *walk = &derivation->walk;
	int status = undescribed_rule(&derivation->code, address)
			     ? 1
			     : code_walk_try(walk, address, state);

	if (status || walk->evidence == EVIDENCE_AGAINST ||
	    (pass >= PASS_TAKEN && walk->calls_without_frame) ||
	    (pass == PASS_CONFIRMED && walk->evidence != EVIDENCE_FOR))
		return status < 0 ? status : 0;
	return accept(derivation);
}

/* `jump` is the state of the last step before the address that leads on, or NULL. */
static int guess_at(struct derivation *derivation, enum pass pass, uint64_t address,
		    const struct frame_state *jump)
{
	const struct frame_state entry = frame_state_at_entry(derivation->code.convention);
	unsigned flags = undescribed_byte(&derivation->code, address)->flags;
	/* The PLT's first stub is entered from the others, with something pushed. */
	bool is_stub = range_contains(derivation->plt, address);

	switch (pass) {
	case PASS_CALLED:
		return flags & BYTE_IS_CALLED || (is_stub && address != derivation->plt.address)
			       ? guess(derivation, address, &entry, pass)
			       : 0;
	case PASS_CONFIRMED:
		return guess(derivation, address, &entry, pass)
			       ?: jump ? guess(derivation, address, jump, pass)
				       : 0;
	default:
		return flags & BYTE_IS_TAKEN || is_stub ? guess(derivation, address, &entry, pass)
							: 0;
	}
}

/* Makes a guess at each address that the code before it does not fall through to. */
static int scan_range(struct derivation *derivation, const struct undescribed_range *range,
		      enum pass pass)
{
	struct frame_state jump;
	uint64_t after_derived = range->range.address;
	bool has_jump = false;
	int status = 0;

	for (uint64_t at = 0; !status && at < range->range.size; at++) {
		const struct code_byte *byte = &range->known[at];
		uint64_t address = range->range.address + at;
		size_t index;

		has_jump &= !(byte->flags & BYTE_IS_CALLED);
		/* Data may have put the first decoding out of step with the code. */
		if (!(byte->flags & BYTE_IS_DERIVED) && (!at || byte[-1].flags & BYTE_IS_DERIVED))
			after_derived = undescribed_skip_padding(&derivation->code, range, address);
		if (!(byte->flags & BYTE_IS_DERIVED) &&
		    (address == after_derived || byte->flags & (BYTE_MAY_START | BYTE_IS_CALLED)))
			status = guess_at(derivation, pass, address, has_jump ? &jump : nullptr);
		if (pass == PASS_CONFIRMED && byte->flags & BYTE_LEADS_ON &&
		    lookup_find(&derivation->jump_at, &address, sizeof(address), &index)) {
			jump = derivation->jumps.items[index];
			has_jump = true;
		}
	}
	return status;
}

/* A caller is looked up one byte before its return address, so the row starts there. */
static int add_signal_returns(struct undescribed_code *code, const struct undescribed_range *range,
			      struct unwind_table *table)
{
	static const struct {
		enum machine machine;
		size_t size;
		uint8_t bytes[9];
	} FORMS[] = {
		{MACHINE_X86_64, 9, {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}}, /* rt_sigreturn */
		{MACHINE_X86_64, 7, {0xb8, 15, 0, 0, 0, 0x0f, 0x05}},
		{MACHINE_ARM64, 8, {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}},
	};
	const struct unwind_rule rule = {.kind = RULE_SIGNAL};

	for (size_t i = 0; i < LENGTH(FORMS); i++) {
		const uint8_t *found =
			memmem(range->bytes, range->range.size, FORMS[i].bytes, FORMS[i].size);
		struct code_range code_at = {range->range.address, FORMS[i].size};

		if (!found || FORMS[i].machine != elf_file_facts(code->file)->machine)
			continue;
		code_at.address += found - range->bytes;
		return undescribed_set(code, code_at, rule)
			       ?: ARRAY_ADD(&table->rows,
					    {.range = {code_at.address - 1, 1}, .rule = rule});
	}
	return 0;
}

static int derive(struct derivation *derivation, uint64_t entry)
{
	struct frame_state start = frame_state_at_entry(derivation->code.convention);
	int status = 0;

	start.is_outermost = true;
	if (undescribed_range(&derivation->code, entry))
		status = guess(derivation, entry, &start, PASS_CALLED);
	for (int pass = 0; pass < PASS_COUNT; pass++)
		ARRAY_EACH(range, &derivation->code.ranges)
			status = status ?: scan_range(derivation, range, pass);
	return status;
}

/* Appends the rows of `under`, with those of `over` laid on top. Both are sorted. */
static int overlay(const struct unwind_table *under, const struct unwind_table *over,
		   struct unwind_table *table)
{
	const struct unwind_row *top = over->rows.items;
	size_t next = 0;
	int status = 0;

	ARRAY_EACH(row, &under->rows) {
		uint64_t end = range_end(row->range);

		for (uint64_t at = row->range.address, stop; !status && at < end; at = stop) {
			bool is_covered;

			while (next < over->rows.count && range_end(top[next].range) <= at)
				next++;
			is_covered = next < over->rows.count && top[next].range.address <= at;
			stop = next == over->rows.count ? end
			       : is_covered		? range_end(top[next].range)
							: top[next].range.address;
			stop = stop < end ? stop : end;
			status = unwind_table_add(
				table, (struct unwind_row){.range = {at, stop - at},
							   .rule = is_covered ? top[next].rule
									      : row->rule});
		}
	}
	return status;
}

int unwind_rules_make(struct elf_file *file, struct unwind_table *table)
{
	CLEANUP(unwind_table_free) struct unwind_table described = {};
	CLEANUP(unwind_table_free) struct unwind_table signals = {};
	CLEANUP(unwind_table_free) struct unwind_table joined = {};
	struct derivation derivation = {.walk.code = &derivation.code};
	struct undescribed_code *code = &derivation.code;
	int status =
		unwind_table_read(file, &described) ?: undescribed_read(code, file, &described);

	elf_file_section(file, ".plt", &derivation.plt);
	ARRAY_EACH(range, &code->ranges)
		status = status ?: add_signal_returns(code, range, &signals);
	status = status ?: derive(&derivation, described.entry);
	/*
	 * Code that no guess explains is unwound by frame pointers only if most of the file's
	 * derived code keeps them, as V8's does.
	 */
	ARRAY_EACH(range, &code->ranges) {
		struct unwind_row *row =
			(struct unwind_row *)unwind_table_find(&described, range->range.address);

		row->rule.kind = derivation.chained_calls > derivation.calls / 4 * 3 &&
						 !elf_file_facts(file)->is_go
					 ? RULE_FRAME_POINTER
					 : RULE_UNKNOWN;
	}
	unwind_table_sort(&code->derived);
	status = status ?: overlay(&described, &code->derived, signals.rows.count ? &joined : table) ?: overlay(&joined, &signals, table);
	code_walk_free(&derivation.walk);
	ARRAY_FREE(&derivation.jumps);
	lookup_free(&derivation.jump_at);
	undescribed_free(code);
	return status;
}

bool unwind_follows_call(struct elf_file *file, uint64_t address)
{
	const struct convention *convention = convention_of(elf_file_facts(file)->machine);
	struct instruction instruction;

	for (unsigned length = 2; length <= LONGEST_CALL; length++) {
		const uint8_t *bytes = elf_file_bytes(file, address - length, length);

		if (!bytes)
			break;
		convention->architecture->decode(bytes, length, address - length, &instruction);
		if (instruction_is_call(&instruction) && instruction.length == length)
			return true;
	}
	return false;
}
