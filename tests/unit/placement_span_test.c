/* Pairs, static probes, source lines, inlined copies, and the argument of --split. */
#include "placement.h"

#include <string.h>

/* Offsets in x86-64's pt_regs. */
enum {
	RBP = 32,
	RDX = 96,
	RDI = 112,
	RSP = 152
};

static struct plan plan_pair(const struct sample *sample, const char *begin, const char *end)
{
	struct code_point first = {.address = sample_address(sample, begin)};
	struct code_point second = {.address = sample_address(sample, end)};
	struct region_match match = {
		.shape = SHAPE_PAIR, .begins = {&first, 1, 1}, .ends = {&second, 1, 1}};

	return sample_plan_match(sample, &match, nullptr);
}

static void a_pair_is_two_slid_entries(void **state)
{
	struct sample sample = sample_open("x86_64-shapes.so");
	struct plan plan = plan_pair(&sample, "pushes", "guarded");

	(void)state;
	assert_null(plan.missing);
	assert_plan(&sample, plan, "begin push, end call under 24");
	assert_plan(&sample, plan_pair(&sample, "pushes", "pushes"), "refused: the same code");
	sample_close(&sample);
}

static void a_pair_that_nothing_calls_gets_the_fix(void **state)
{
	struct sample sample = sample_open(*state);
	bool is_x86 = elf_file_facts(sample.elf)->machine == MACHINE_X86_64;
	struct plan plan = plan_pair(&sample, is_x86 ? "pushes" : "saves", "never_called");

	assert_int_equal(plan.sites.count, 2);
	assert_ptr_equal(strstr(plan.missing ?: "", "nothing calls never_called"), plan.missing);
	assert_non_null(strstr(plan.missing ?: "", "asm volatile(\"\")"));
	plan_free(&plan);
	sample_close(&sample);
}

struct note_case {
	char *text;
	int index;
	struct site_argument expected;
};

static void assert_argument(struct site_argument actual, struct site_argument expected)
{
	assert_int_equal(actual.place, expected.place);
	if (expected.place == ARGUMENT_NONE)
		return;
	assert_int_equal(actual.offset, expected.offset);
	assert_int_equal(actual.register_at, expected.register_at);
	assert_int_equal(actual.size, expected.size);
	assert_true(actual.length_at < 0);
}

static void assert_notes(const char *name, const struct note_case *cases, size_t count)
{
	struct sample sample = sample_open(name);
	struct code_point point = {.address = sample_address(&sample, "marks")};
	struct region_match match = {.shape = SHAPE_USDT, .begins = {&point, 1, 1}};

	for (size_t i = 0; i < count; i++) {
		struct plan plan;

		point.arguments = cases[i].text;
		plan = sample_plan_match(&sample, &match,
					 &(struct plan_options){.split_argument = cases[i].index});
		assert_argument(plan.sites.items[0].action.argument, cases[i].expected);
		plan_free(&plan);
	}
	sample_close(&sample);
}

static void x86_64_notes_give_their_arguments(void **state)
{
	static const struct note_case cases[] = {
		{"-4@%edi 8@-16(%rbp)", 0, {0, RDI, ARGUMENT_REGISTER, -4, -1}},
		{"-4@%edi 8@-16(%rbp)", 1, {-16, RBP, ARGUMENT_MEMORY, 8, -1}},
		{"-4@%edi 8@-16(%rbp)", 2, {}},
		{"1@%dl  2@(%rsp)", 1, {0, RSP, ARGUMENT_MEMORY, 2, -1}},
		{"-4@$-5", 0, {-5, 0, ARGUMENT_CONSTANT, -4, -1}},
		{"8@counter(%rip)", 0, {}},
		{"8@(%rax,%rdx,8)", 0, {}},
		{"1@%ah", 0, {}},
		{"3@%rax", 0, {}},
		{"8@", 0, {}},
		{nullptr, 0, {}},
	};

	(void)state;
	assert_notes("x86_64-shapes.so", cases, LENGTH(cases));
}

static void arm64_notes_give_their_arguments(void **state)
{
	static const struct note_case cases[] = {
		{"8@[sp, 24] -4@x3 4@7", 0, {24, 31 * 8, ARGUMENT_MEMORY, 8, -1}},
		{"8@[sp, 24] -4@x3 4@7", 1, {0, 3 * 8, ARGUMENT_REGISTER, -4, -1}},
		{"8@[sp, 24] -4@x3 4@7", 2, {7, 0, ARGUMENT_CONSTANT, 4, -1}},
		{"8@[x1]", 0, {0, 8, ARGUMENT_MEMORY, 8, -1}},
		{"8@[x1, x2]", 0, {}},
		{"8@x31", 0, {}},
	};

	(void)state;
	assert_notes("aarch64-shapes.so", cases, LENGTH(cases));
}

static void a_static_probe_must_be_a_nop(void **state)
{
	struct sample sample = sample_open("x86_64-shapes.so");
	uint64_t marks = sample_address(&sample, "marks"), offset = 0;
	struct code_point begin = {.address = marks, .semaphore = marks},
			  end = {.address = marks + 1};
	struct region_match match = {
		.shape = SHAPE_MARKER, .begins = {&begin, 1, 1}, .ends = {&end, 1, 1}};
	struct plan plan = sample_plan_match(&sample, &match, nullptr);

	(void)state;
	assert_true(elf_file_offset(sample.elf, marks, &offset));
	assert_int_equal(plan.sites.items[0].semaphore_offset, offset);
	assert_true(plan.sites.items[1].action.flags & SITE_NESTS);
	assert_plan(&sample, plan, "begin nop, end nop");
	end.address++;
	assert_plan(&sample, sample_plan_match(&sample, &match, nullptr), "refused: no nop");
	sample_close(&sample);
}

static void an_entry_does_not_slide_past_its_argument(void **state)
{
	struct sample sample = sample_open("x86_64-shapes.so");
	struct plan_options options = {.split_argument = 0};
	struct plan plan = sample_plan(&sample, "slides", &options);

	(void)state;
	assert_argument(plan.sites.items[0].action.argument,
			(struct site_argument){0, RDI, ARGUMENT_REGISTER, -8, -1});
	assert_plan(&sample, plan, "entry endbr64 (stepped), exit ret (stepped)");
	options.split_argument = 2;
	plan = sample_plan(&sample, "slides", &options);
	assert_argument(plan.sites.items[0].action.argument,
			(struct site_argument){0, RDX, ARGUMENT_REGISTER, -8, -1});
	assert_plan(&sample, plan, "entry push, exit ret (stepped)");
	options.split_argument = 7;
	plan = sample_plan(&sample, "guarded", &options);
	assert_argument(plan.sites.items[0].action.argument,
			(struct site_argument){24 + 16, RSP, ARGUMENT_MEMORY, -8, -1});
	plan_free(&plan);
	sample_close(&sample);
}

static void pieces_need_certain_bounds(void **state)
{
	/* Ranges are bytes from the function's start. */
	static const struct {
		enum region_shape shape;
		const char *symbol;
		struct code_range ranges[2];
		const char *expected;
	} cases[] = {
		{SHAPE_LINES,
		 "makes_room",
		 {{4, 5}},
		 "begin call under 24, end add under 24 (stepped)"},
		{SHAPE_LINES, "pushes", {{0, 5}}, "begin push, end ret (stepped)"},
		{SHAPE_LINES,
		 "loops_after_start",
		 {{2, 4}},
		 "begin xor (stepped), end ret (stepped)"},
		{SHAPE_LINES,
		 "joins",
		 {{5, 6}},
		 "begin call under 8 (stepped), end call under 8 (stepped), end call under 8 (stepped)"},
		{SHAPE_LINES, "joins", {{5, 2}, {15, 2}}, "refused: several ways in"},
		{SHAPE_LINES,
		 "slides",
		 {{0, 4}, {8, 2}},
		 "begin call under 8 (stepped), end pop under 8 (stepped)"},
		{SHAPE_FUNCTION, "slides", {{0, 4}, {8, 2}}, "refused: several ways in"},
		{SHAPE_LINES, "tail_free", {{1, 8}}, "refused: tail jump"},
		{SHAPE_FUNCTION,
		 "makes_room",
		 {{4, 5}},
		 "begin call under 24, end add under 24 (stepped)"},
		{SHAPE_FUNCTION, "loops_after_start", {{2, 4}}, "refused: only inlined, in here"},
	};
	struct sample sample = sample_open("x86_64-shapes.so");

	(void)state;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		uint64_t start = sample_address(&sample, cases[i].symbol);
		struct code_range ranges[] = {cases[i].ranges[0], cases[i].ranges[1]};
		struct address_ranges instance = {start, {ranges, 2, 2}, "here"};
		struct region_match match = {.shape = cases[i].shape,
					     .instances = {&instance, 1, 1}};

		ranges[0].address += start;
		ranges[1].address += start;
		assert_plan(&sample, sample_plan_match(&sample, &match, nullptr),
			    cases[i].expected);
	}
	sample_close(&sample);
}

static void an_uncertain_inlined_copy_is_reported(void **state)
{
	struct sample sample = sample_open("x86_64-shapes.so");
	uint64_t start = sample_address(&sample, "loops_after_start");
	struct code_range range = {start + 2, 4};
	struct address_ranges instance = {start, {&range, 1, 1}, "main (app.c:31)"};
	struct code_point body = {.address = sample_address(&sample, "pushes")};
	struct region_match match = {.begins = {&body, 1, 1}, .instances = {&instance, 1, 1}};
	struct plan plan = sample_plan_match(&sample, &match, nullptr);

	(void)state;
	assert_non_null(strstr(plan.missing ?: "", "main (app.c:31)"));
	assert_plan(&sample, plan, "entry push, exit ret (stepped)");
	sample_close(&sample);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pair_is_two_slid_entries),
		ON_BOTH_MACHINES(a_pair_that_nothing_calls_gets_the_fix, "-shapes.so"),
		cmocka_unit_test(x86_64_notes_give_their_arguments),
		cmocka_unit_test(arm64_notes_give_their_arguments),
		cmocka_unit_test(a_static_probe_must_be_a_nop),
		cmocka_unit_test(an_entry_does_not_slide_past_its_argument),
		cmocka_unit_test(pieces_need_certain_bounds),
		cmocka_unit_test(an_uncertain_inlined_copy_is_reported),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
