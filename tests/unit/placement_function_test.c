/* Where the entry and the returns of a function are probed. */
#include "placement.h"

#include <stdio.h>
#include <string.h>

#define EXITS HAZARD_FORBIDDEN
#define THROWS HAZARD_UNWINDS
#define HOOKED_PUSH "hooked entry push, return push"
#define PUSH_AND_RET "entry push, exit ret (stepped)"

#define CASES(test, machine, ...)                                                                  \
	static void test(void **state)                                                             \
	{                                                                                          \
		static const struct placement_case cases[] = {__VA_ARGS__};                        \
                                                                                                   \
		(void)state;                                                                       \
		assert_cases(machine "-shapes.so", machine "-library.so", cases, LENGTH(cases));   \
	}

/* clang-format off */
CASES(entries_slide_only_over_what_is_plain, "x86_64",
	{"pushes", 0, HOOKED_PUSH},
	{"slides", 0, HOOKED_PUSH},
	{"loads_first", 0, "hooked entry mov (stepped), return mov (stepped)"},
	{"makes_room", 0, "hooked entry sub (stepped), return sub (stepped)"},
	{"makes_room", EXITS, "entry call under 24, exit ret (stepped)"},
	{"empty", 0, "entry ret (stepped), exit ret (stepped)"},
	{"loops_after_start", EXITS, "entry xor (stepped), exit jnz if 4"},
	{"vector_first", 0, "hooked entry mov (stepped), return mov (stepped)"},
	{"shared_start", 0, "hooked entry mov (stepped), return mov (stepped)"})

CASES(a_uretprobe_is_used_only_where_it_is_safe, "x86_64",
	{"pushes", HAZARD_MOVES_STACKS, PUSH_AND_RET},
	{"quiet", HAZARD_SWITCHES_STACKS, PUSH_AND_RET},
	{"quiet", HAZARD_SECCOMP, PUSH_AND_RET},
	{"quiet", HAZARD_STRANGERS, PUSH_AND_RET},
	{"quiet", THROWS, HOOKED_PUSH},
	{"pushes", THROWS, PUSH_AND_RET},
	{"calls_out", THROWS, PUSH_AND_RET},
	{"recurses", 0, PUSH_AND_RET},
	{"ping", 0, PUSH_AND_RET},
	{"yields", 0, PUSH_AND_RET},
	{"reads_caller", 0, "entry push, exit ret (stepped)"},
	{"tail_dlsym", 0, "refused: may depend on its return address"})

CASES(exits_slide_back_over_a_plain_epilogue, "x86_64",
	{"guarded", EXITS, "entry call under 24, exit jnz if 4 under 24"},
	{"guarded", 0, "entry call under 24, exit jnz if 4 under 24"},
	{"joins", EXITS, "entry push, exit jz if 4 under 8, exit jmp under 8, exit xor under 8 (stepped)"},
	{"works_late", EXITS, PUSH_AND_RET})

CASES(every_way_out_is_found, "x86_64",
	{"has_cold", EXITS, PUSH_AND_RET ", exit ret (stepped)"},
	{"selects", EXITS, "entry jnbe, exit ret (stepped), exit ret (stepped)"},
	{"keeps_data", EXITS, PUSH_AND_RET},
	{"skips_lock", EXITS, "entry jz, exit ret (stepped)"},
	{"dies_deep", EXITS, "entry jz, exit jz if 4"})

CASES(tail_calls_are_followed, "x86_64",
	{"tail_local", EXITS, "exit ret (stepped), exit jnz if 4 under 24, entry jnz, tail jnz if 5, tail jmp"},
	{"restores_from_copy", EXITS, "exit ret (stepped), entry push, tail jmp"},
	{"tail_library", EXITS, "entry jmp, tail jmp, far exit ret (stepped)"},
	{"tail_free", THROWS, "entry push, return jmp"},
	{"tail_free", EXITS, "refused: free which is in no known file"},
	{"tail_pointer", 0, "hooked entry jmp (stepped), return jmp (stepped)"},
	{"tail_pointer", THROWS, "refused: known only at run time"})

CASES(what_cannot_be_right_is_refused, "x86_64",
	{"loops_to_start", 0, "refused: counted more than once"},
	{"locks", 0, "refused: a uprobe cannot take"},
	{"undecodable", 0, "refused: cannot be decoded"},
	{"hides_data", EXITS, "refused: data among its code"},
	{"many_exits", EXITS, "refused: more than 2048 ways out"},
	{"loses_its_depth", EXITS, "refused: may or may not leave it"},
	{"ends_in_sizeless_code", 0, "refused: belongs to no known function"},
	{"switches", 0, "refused: another stack"},
	{"pops_caller", 0, "refused: takes more off the stack"},
	{"has_cold.cold", 0, "refused: cold part"},
	{"tail_setjmp", 0, "refused: returns twice"})

CASES(arm64_functions, "aarch64",
	{"saves", 0, "entry stp (stepped), exit ret"},
	{"slides", 0, "entry cbz under 16, exit ret"},
	{"signs", 0, "hooked entry paciasp (stepped), return paciasp (stepped)"},
	{"signs", EXITS, "exit ret, entry cbz, tail b"},
	{"authenticates", EXITS, "entry paciasp (stepped), exit ldp under 16 (stepped)"},
	{"reads_caller", 0, "entry stp (stepped), exit ret"},
	{"tail_library", EXITS, "entry b, tail b, far exit ret"},
	{"tail_pointer", 0, "hooked entry br, return br"},
	{"selects", EXITS, "entry b.cond, exit ret, exit ret"},
	{"keeps_data", EXITS, "entry cbz, exit ret"},
	{"exclusive", 0, "refused: a uprobe cannot take"},
	{"loops_to_start", 0, "refused: counted more than once"},
	{"undecodable", 0, "refused: cannot be decoded"},
	{"switches", 0, "refused: another stack"})
/* clang-format on */

static void arm64_says_where_the_return_address_is_saved(void **state)
{
	static const struct {
		const char *symbol;
		int slot;
	} cases[] = {{"saves", -24},
		     {"slides", RETURN_SLOT_UNKNOWN},
		     {"authenticates", RETURN_SLOT_UNKNOWN}};
	struct sample sample = sample_open("aarch64-shapes.so");

	(void)state;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct plan plan = sample_plan(&sample, cases[i].symbol, nullptr);

		assert_int_equal(plan.sites.items[0].action.return_slot, cases[i].slot);
		plan_free(&plan);
	}
	sample_close(&sample);
}

static void an_address_inside_a_function_is_refused(void **state)
{
	struct sample sample = sample_open("x86_64-shapes.so");
	struct code_point body = {.address = sample_address(&sample, "pushes") + 1};
	struct region_match match = {.begins = {&body, 1, 1}};

	(void)state;
	assert_plan(&sample, sample_plan_match(&sample, &match, nullptr),
		    "refused: no function is known to start");
	sample_close(&sample);
}

static void clones_and_parts_count_a_call_once(void **state)
{
	struct sample sample = sample_open("x86_64-shapes.so");
	struct code_point bodies[] = {
		{.address = sample_address(&sample, "cloned")},
		{.address = sample_address(&sample, "cloned.isra.0"), .is_clone = true},
		{.address = sample_address(&sample, "whole")},
		{.address = sample_address(&sample, "whole.part.0"),
		 .is_clone = true,
		 .is_part = true},
	};
	struct region_match match = {.begins = {bodies, 2, 2}};
	struct plan plan = sample_plan_match(&sample, &match, &(struct plan_options){});

	(void)state;
	assert_int_equal(plan.sites.items[0].address, bodies[1].address);
	assert_int_equal(plan.sites.items[0].action.argument.place, ARGUMENT_NONE);
	assert_plan(&sample, plan, HOOKED_PUSH);
	match.begins.items = bodies + 2;
	plan = sample_plan_match(&sample, &match, nullptr);
	assert_non_null(strstr(plan.missing ?: "", "other_caller"));
	assert_plan(&sample, plan, "hooked entry jnz, return jnz");
	sample_close(&sample);
}

static void a_tail_call_is_followed_into_every_definition(void **state)
{
	struct sample caller = sample_open("x86_64-shapes.so");
	struct sample one = sample_open("x86_64-library.so"),
		      other = sample_open("x86_64-library.so");
	struct code_file *files[] = {one.code, caller.code, other.code};
	struct plan_options options = {.hazards = EXITS,
				       .split_argument = -1,
				       .files = files,
				       .file_count = LENGTH(files)};

	(void)state;
	assert_plan(&caller, sample_plan(&caller, "tail_library", &options),
		    "entry jmp, tail jmp, far exit ret (stepped), far exit ret (stepped)");
	sample_close(&caller);
	sample_close(&one);
	sample_close(&other);
}

static size_t count_role(const struct plan *plan, enum site_role role)
{
	size_t count = 0;

	ARRAY_EACH(site, &plan->sites)
		count += site->action.role == role;
	return count;
}

static void a_catch_block_can_return(void **state)
{
	struct sample sample = sample_open(*state);
	struct plan plan = sample_plan(&sample, "catcher", nullptr);

	assert_int_equal(count_role(&plan, SITE_EXIT), 1);
	assert_int_equal(count_role(&plan, SITE_RETURN), 0);
	plan_free(&plan);
	plan = sample_plan(&sample, "thrower", nullptr);
	assert_string_equal(plan.why, "an exception may pass through it");
	plan_free(&plan);
	plan = sample_plan(&sample, "leaf", nullptr);
	assert_true(plan.is_leaf);
	assert_string_not_equal(plan.why, "an exception may pass through it");
	plan_free(&plan);
	sample_close(&sample);
}

static void go_enters_past_its_stack_check(void **state)
{
	struct sample sample = sample_open(*state);
	bool is_x86 = elf_file_facts(sample.elf)->machine == MACHINE_X86_64;
	struct plan plan =
		sample_plan(&sample, "main.large", &(struct plan_options){.split_string = true});
	const struct site *entry = plan.sites.items;

	assert_null(plan.refusal);
	assert_int_equal(entry->action.role, SITE_ENTRY);
	assert_true(entry->address > sample_address(&sample, "main.large"));
	assert_int_equal(entry->action.condition, is_x86 ? 7 /* above */ : CONDITION_ALWAYS);
	assert_int_equal(entry->action.argument.register_at, is_x86 ? 80 : 0);
	assert_int_equal(entry->action.argument.length_at, is_x86 ? 40 : 8);
	assert_int_equal(count_role(&plan, SITE_RETURN), 0);
	ARRAY_EACH(site, &plan.sites)
		assert_true(site->action.flags & SITE_GOROUTINE);
	plan_free(&plan);
	plan = sample_plan(&sample, "main.recovers", nullptr);
	assert_int_equal(count_role(&plan, SITE_EXIT), 2);
	plan_free(&plan);
	assert_plan(&sample, sample_plan(&sample, "runtime.mcall", nullptr), "refused: ");
	assert_plan(&sample, sample_plan(&sample, "runtime.exitsyscall", nullptr),
		    "refused: Go's runtime");
	sample_close(&sample);
}

static void hazards_follow_use_and_not_mapping(void **state)
{
	static const struct {
		const char *program;
		unsigned hazards;
	} cases[] = {
		{"plain", 0},
		{"plain-static", 0},
		{"plain-altstack", HAZARD_SWITCHES_STACKS},
		{"catches", HAZARD_UNWINDS},
		{"grows", HAZARD_MOVES_STACKS},
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const char *names[] = {cases[i].program, "libstdc++.so.6", "libc.so.6"};
		struct sample samples[LENGTH(names)];
		struct elf_file *files[LENGTH(names)];

		for (size_t j = 0; j < LENGTH(names); j++) {
			char name[64];

			snprintf(name, sizeof(name), "%s-%s", (const char *)*state, names[j]);
			samples[j] = sample_open(name);
			files[j] = samples[j].elf;
		}
		assert_int_equal(hazards_of_files(files, LENGTH(files)), cases[i].hazards);
		for (size_t j = 0; j < LENGTH(names); j++)
			sample_close(&samples[j]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(entries_slide_only_over_what_is_plain),
		cmocka_unit_test(a_uretprobe_is_used_only_where_it_is_safe),
		cmocka_unit_test(exits_slide_back_over_a_plain_epilogue),
		cmocka_unit_test(every_way_out_is_found),
		cmocka_unit_test(tail_calls_are_followed),
		cmocka_unit_test(a_tail_call_is_followed_into_every_definition),
		cmocka_unit_test(what_cannot_be_right_is_refused),
		cmocka_unit_test(arm64_functions),
		cmocka_unit_test(arm64_says_where_the_return_address_is_saved),
		cmocka_unit_test(an_address_inside_a_function_is_refused),
		cmocka_unit_test(clones_and_parts_count_a_call_once),
		ON_BOTH_MACHINES(a_catch_block_can_return, "-catches"),
		ON_BOTH_MACHINES(go_enters_past_its_stack_check, "-grows"),
		ON_BOTH_MACHINES(hazards_follow_use_and_not_mapping, ""),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
