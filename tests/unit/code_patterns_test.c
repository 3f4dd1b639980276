#include "target/code_patterns.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

enum {
	SITE_AT = 8,
	BLOCK_ADDRESS = 0x10000
};

struct world {
	struct code_patterns patterns;
	struct code_matches matches;
	uint8_t memory[2 * 4096];
};

static int make_world(void **state)
{
	*state = calloc(1, sizeof(struct world));
	return !*state;
}

static int free_world(void **state)
{
	struct world *world = *state;

	ARRAY_FREE(&world->patterns.all);
	ARRAY_FREE(&world->matches.all);
	free(world);
	return 0;
}

/* Functions that differ only in the instruction at their site. */
static struct code_pattern add_function(struct world *world, uint64_t start, uint8_t instruction)
{
	struct code_pattern pattern = {.offset = start + SITE_AT,
				       .region = instruction,
				       .size = PATTERN_SIZE,
				       .site_at = SITE_AT};

	for (int i = 0; i < PATTERN_SIZE; i++)
		pattern.bytes[i] = i + 1;
	pattern.bytes[SITE_AT] = instruction;
	assert_int_equal(ARRAY_ADD(&world->patterns.all, pattern), 0);
	return pattern;
}

static void copy_probed(struct world *world, struct code_pattern pattern, size_t to, size_t size)
{
	memcpy(world->memory + to, pattern.bytes, size);
	memcpy(world->memory + to + SITE_AT, BREAKPOINT, sizeof(BREAKPOINT));
}

static const struct code_match *search(struct world *world, uint64_t trap)
{
	const struct code_block block = {BLOCK_ADDRESS, world->memory, sizeof(world->memory)};

	code_patterns_index(&world->patterns);
	assert_int_equal(code_patterns_find(&world->patterns, &block, &world->matches), 0);
	assert_int_equal(code_patterns_find_at(&world->patterns, &block, trap, &world->matches), 0);
	code_matches_choose(&world->matches);
	return world->matches.all.count ? world->matches.all.items : nullptr;
}

static void like_functions_are_told_apart_by_their_place_in_the_page(void **state)
{
	struct world *world = *state;
	const struct code_match *match;

	add_function(world, 0x100, 0x74);
	copy_probed(world, add_function(world, 0x200, 0x75), 4096 + 0x200, PATTERN_SIZE);
	match = search(world, 0);
	assert_int_equal(world->matches.all.count, 1);
	assert_true(match->has_breakpoint);
	assert_int_equal(match->pattern->region, 0x75);
	assert_int_equal(match->address, BLOCK_ADDRESS + 4096 + 0x200 + SITE_AT);
}

static void an_instruction_is_never_guessed(void **state)
{
	struct world *world = *state;

	add_function(world, 0x100, 0x74);
	copy_probed(world, add_function(world, 0x200, 0x75), 0x300, PATTERN_SIZE);
	assert_non_null(search(world, BLOCK_ADDRESS + 0x300 + SITE_AT));
	ARRAY_EACH(match, &world->matches.all)
		assert_false(match->has_breakpoint);
}

static void part_of_a_function_counts_only_where_it_has_trapped(void **state)
{
	struct world *world = *state;

	copy_probed(world, add_function(world, 0x100, 0x74), 0x300, 16);
	assert_null(search(world, 0));
	assert_true(search(world, BLOCK_ADDRESS + 0x300 + SITE_AT)->has_breakpoint);
}

static void padding_is_no_copy(void **state)
{
	struct world *world = *state;

	add_function(world, 0x100, 0x74);
	for (size_t at = 0; at < sizeof(world->memory); at += sizeof(BREAKPOINT))
		memcpy(world->memory + at, BREAKPOINT, sizeof(BREAKPOINT));
	assert_null(search(world, BLOCK_ADDRESS + 0x100 + SITE_AT));
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, make_world, free_world)
	const struct CMUnitTest tests[] = {
		TEST(like_functions_are_told_apart_by_their_place_in_the_page),
		TEST(an_instruction_is_never_guessed),
		TEST(part_of_a_function_counts_only_where_it_has_trapped),
		TEST(padding_is_no_copy),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
