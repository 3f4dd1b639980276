/* Rules that are derived from instructions, against the tables that the compiler wrote. */
#include "stacks/decode_cache.h"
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

/* So many functions are shared among threads. The last has more rows than are read. */
static void every_row_of_a_big_file_is_read_or_unknown(void **)
{
	struct elf_file *file = built_open("frames");
	struct unwind_table table = {};
	const struct unwind_row *row;
	uint64_t many, huge;

	assert_true(elf_file_symbol_address(file, "many", &many));
	assert_true(elf_file_symbol_address(file, "huge", &huge));
	assert_int_equal(unwind_rules_make(file, &table), 0);
	row = unwind_table_find(&table, many);
	for (int i = 0; i < 30000; i++)
		assert_int_equal(row++->rule.offset, 16 + i % 3 * 16);
	assert_int_equal(row->range.address, huge);
	for (int i = 0; i < 4096; i++)
		assert_int_equal(row++->rule.offset, 16 + i * 16);
	assert_int_equal(row->rule.kind, RULE_UNKNOWN);
	assert_int_equal(row->range.size, 4 * row[-1].range.size);
	unwind_table_free(&table);
	elf_file_close(file);
}

/* At every byte, and cut short, so that most of it is no real code. */
static void cached_instructions_equal_decoded_ones(void **state)
{
	struct elf_file *file = built_open(*state);
	const struct architecture *architecture =
		convention_of(elf_file_facts(file)->machine)->architecture;
	struct decode_cache *cache = decode_cache_open(architecture);
	struct instruction cached, decoded;
	struct code_range text;

	assert_true(elf_file_section(file, ".text", &text));
	for (uint64_t at = 0; at < 100000; at++) {
		size_t size = 1 + at % 19;
		const uint8_t *bytes = elf_file_bytes(file, text.address + at, size);

		decode_cache_get(cache, bytes, size, text.address + at, &cached);
		architecture->decode(bytes, size, text.address + at, &decoded);
		assert_int_equal(cached.address, decoded.address);
		assert_int_equal(cached.target, decoded.target);
		assert_int_equal(cached.length, decoded.length);
		assert_int_equal(cached.constant, decoded.constant);
		assert_ptr_equal(cached.mnemonic, decoded.mnemonic);
	}
	free(cache);
	elf_file_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(derived_rules_agree_with_the_compiler, "static-host"),
		cmocka_unit_test_prestate(derived_rules_agree_with_the_compiler, "static-arm64"),
		cmocka_unit_test(debug_frame_is_read),
		cmocka_unit_test(every_row_of_a_big_file_is_read_or_unknown),
		cmocka_unit_test_prestate(cached_instructions_equal_decoded_ones, "static-host"),
		cmocka_unit_test_prestate(cached_instructions_equal_decoded_ones, "static-arm64"),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
