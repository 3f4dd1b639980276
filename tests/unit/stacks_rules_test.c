/* Rules that are derived from instructions, against the tables that the compiler wrote. */
#include "stacks/frame_state.h"
#include "stacks/unwind_rules.h"
#include "symbols.h"
#include "symbols/unwind_read.h"

#include <stdio.h>

struct score {
	long all, known, wrong;
};

static void compare(const struct unwind_rule *truth, const struct unwind_rule *derived,
		    struct score *score)
{
	score->all++;
	if (derived->kind == RULE_UNKNOWN || derived->kind == RULE_FRAME_POINTER)
		return;
	score->known++;
	/* With a frame pointer, two rules can be right. The return address's place is the same. */
	score->wrong +=
		derived->kind != RULE_OFFSET ||
		(derived->base == truth->base && derived->offset != truth->offset) ||
		(derived->return_at && truth->return_at && derived->return_at != truth->return_at);
}

static void derived_rules_agree_with_the_compiler(void **state)
{
	struct elf_file *file = built_open(*state), *bare;
	const struct convention *convention = convention_of(elf_file_facts(file)->machine);
	struct unwind_table truth = {}, derived = {};
	struct instruction at;
	struct score score = {};
	char name[64];

	snprintf(name, sizeof(name), "%s-bare", (char *)*state);
	bare = built_open(name);
	assert_int_equal(unwind_table_read(file, &truth), 0);
	assert_int_equal(unwind_rules_make(bare, &derived), 0);
	ARRAY_EACH(row, &truth.rows) {
		const uint8_t *bytes = elf_file_bytes(file, row->range.address, row->range.size);

		for (uint64_t done = 0; row->rule.kind == RULE_OFFSET && done < row->range.size;
		     done += at.length) {
			convention->architecture->decode(bytes + done, row->range.size - done,
							 row->range.address + done, &at);
			if (!(at.traits & TRAIT_NOP))
				compare(&row->rule, &unwind_table_find(&derived, at.address)->rule,
					&score);
		}
	}
	print_message("# %ld instructions, %ld with a rule, %ld wrong\n", score.all, score.known,
		      score.wrong);
	assert_true(score.all > 50000);
	assert_true(score.known > score.all * 9 / 10);
	assert_true(score.wrong < score.all / 200);
	unwind_table_free(&truth);
	unwind_table_free(&derived);
	elf_file_close(file);
	elf_file_close(bare);
}

static void debug_frame_is_read(void **)
{
	struct elf_file *file = built_open("c-debug-frame");
	struct unwind_table table = {};
	struct function_bounds bounds;
	const struct unwind_row *row;

	assert_true(elf_file_function_named(file, "lines", &bounds));
	assert_int_equal(unwind_table_read(file, &table), 0);
	row = unwind_table_find(&table, bounds.range.address + bounds.range.size / 2);
	assert_false(row->is_undescribed);
	assert_int_equal(row->rule.kind, RULE_OFFSET);
	assert_true(row->rule.offset >= 16);
	unwind_table_free(&table);
	elf_file_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(derived_rules_agree_with_the_compiler, "static-host"),
		cmocka_unit_test_prestate(derived_rules_agree_with_the_compiler, "static-arm64"),
		cmocka_unit_test(debug_frame_is_read),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
