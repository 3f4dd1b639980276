/* Where the entry and the returns of a function are probed. */
#include "placement.h"

#include <stdio.h>
#include <string.h>

#define EXITS URETPROBES_NEVER
#define INERT URETPROBES_ON_LEAVES
#define HOOK URETPROBES_ASKED
#define HOOKED_PUSH "hooked entry push, uretprobe push"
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
	{"pushes", HOOK, HOOKED_PUSH},
	{"slides", HOOK, HOOKED_PUSH},
	{"loads_first", HOOK, "hooked entry mov (stepped), uretprobe mov (stepped)"},
	{"makes_room", HOOK, "hooked entry sub (stepped), uretprobe sub (stepped)"},
	{"makes_room", EXITS, "entry call under 24, exit ret (stepped)"},
	{"empty", HOOK, "entry ret (stepped), exit ret (stepped)"},
	{"vector_first", HOOK, "hooked entry mov (stepped), uretprobe mov (stepped)"},
	{"shared_start", HOOK, "hooked entry mov (stepped), uretprobe mov (stepped)"})

CASES(a_uretprobe_needs_proof_or_the_users_word, "x86_64",
	{"quiet", EXITS, PUSH_AND_RET},
	{"quiet", INERT, HOOKED_PUSH},
	{"slides", INERT, PUSH_AND_RET},
	{"calls_out", INERT, PUSH_AND_RET},
	{"yields", INERT, PUSH_AND_RET},
	{"asks_kernel", INERT, PUSH_AND_RET},
	{"reads_caller", INERT, PUSH_AND_RET},
	{"has_locals", INERT, HOOKED_PUSH},
	{"copies_frame_pointer", INERT, PUSH_AND_RET},
	{"stores_frame_pointer", INERT, PUSH_AND_RET},
	{"indexes_frame", INERT, PUSH_AND_RET},
	{"points_at_frame", INERT, PUSH_AND_RET},
	{"calls_out", HOOK, HOOKED_PUSH},
	{"reads_caller", HOOK, PUSH_AND_RET},
	{"tail_dlsym", HOOK, "entry jmp, last tail jmp"})

CASES(exits_slide_back_over_a_plain_epilogue, "x86_64",
	{"guarded", EXITS, "entry call under 24, exit jnz if 4 under 24"},
	{"guarded", HOOK, "entry call under 24, exit jnz if 4 under 24"},
	{"joins", EXITS, "entry push, exit jz if 4 under 8, exit jmp under 8, exit xor under 8 (stepped)"},
	{"works_late", EXITS, PUSH_AND_RET},
	{"checks_often", EXITS, PUSH_AND_RET})

CASES(no_probe_goes_in_a_loop, "x86_64",
	{"loops_after_start", EXITS, "entry xor (stepped), exit ret (stepped)"},
	{"jumps_from_loop", EXITS, "last entry xor (stepped)"},
	{"called_before_loop", EXITS, PUSH_AND_RET},
	{"loops_to_start", EXITS, "exit ret (stepped), caller call under -8, caller jmp"},
	{"loops_and_is_pointed_at", EXITS, "refused: count a call more than once"})

CASES(every_way_out_is_found, "x86_64",
	{"has_cold", EXITS, PUSH_AND_RET ", exit ret (stepped)"},
	{"selects", EXITS, "entry jnbe, exit ret (stepped), exit ret (stepped)"},
	{"keeps_data", EXITS, PUSH_AND_RET},
	{"skips_lock", EXITS, "entry jz, exit ret (stepped)"},
	{"dies_deep", EXITS, "entry jz, exit jz if 4"},
	{"returns_by_thunk", EXITS, "entry push, exit jmp"},
	{"jumps_by_thunk", EXITS, "entry jmp, last tail jmp"})

CASES(a_tail_jump_is_followed_only_into_private_code, "x86_64",
	{"tail_private", EXITS, "exit ret (stepped), entry jmp, tail jmp"},
	{"tail_local", EXITS, "exit jnz if 4 under 24, entry jnz, last tail jnz if 5, tail jmp"},
	{"restores_from_copy", EXITS, "entry push, last tail jmp"},
	{"tail_library", EXITS, "entry jmp, last tail jmp"},
	{"tail_free", HOOK, HOOKED_PUSH},
	{"tail_pointer", EXITS, "entry jmp (stepped), last tail jmp (stepped)"},
	{"loads_its_tail", EXITS, "entry mov (stepped), last tail mov (stepped)"},
	{"many_exits", EXITS, "last entry jz"},
	{"loses_its_depth", EXITS, "last entry sub (stepped)"})

CASES(return_sites_slide_over_what_cannot_fault, "x86_64",
	{"called_plainly", EXITS, "last entry push, back jz"},
	{"called_before_spill", EXITS, "last entry push, back call"},
	{"called_between_counts", EXITS, "last entry push, back jmp"},
	{"called_before_load", EXITS, PUSH_AND_RET},
	{"called_before_count", EXITS, PUSH_AND_RET},
	{"called_before_join", EXITS, PUSH_AND_RET},
	{"tail_before_load", EXITS, "last entry jmp, back mov (stepped)"})

CASES(what_cannot_be_right_is_refused, "x86_64",
	{"locks", EXITS, "refused: a uprobe cannot take"},
	{"undecodable", EXITS, "refused: cannot be decoded"},
	{"hides_data", EXITS, "refused: data among its code"},
	{"ends_in_sizeless_code", EXITS, "refused: belongs to no known function"},
	{"switches", EXITS, "refused: another stack"},
	{"pops_caller", EXITS, "refused: takes more off the stack"},
	{"has_cold.cold", EXITS, "refused: cold part"},
	{"tail_setjmp", EXITS, "refused: returns twice"})

CASES(arm64_functions, "aarch64",
	{"saves", HOOK, "entry stp (stepped), exit ret"},
	{"slides", HOOK, "entry cbz under 16, exit ret"},
	{"signs", EXITS, "exit ret, entry cbz, tail b"},
	{"authenticates", EXITS, "entry paciasp (stepped), exit ldp under 16 (stepped)"},
	{"reads_caller", HOOK, "entry stp (stepped), exit ret"},
	{"tail_library", EXITS, "entry b, last tail b"},
	{"tail_pointer", HOOK, "hooked entry br, uretprobe br"},
	{"selects", EXITS, "entry b.cond, exit ret, exit ret"},
	{"keeps_data", EXITS, "entry cbz, exit ret"},
	{"exclusive", EXITS, "refused: a uprobe cannot take"},
	{"loops_to_start", EXITS, "refused: count a call more than once"},
	{"undecodable", EXITS, "refused: cannot be decoded"},
	{"switches", EXITS, "refused: another stack"})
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
	assert_plan(&sample, plan, PUSH_AND_RET);
	match.begins.items = bodies + 2;
	plan = sample_plan_match(&sample, &match, nullptr);
	assert_non_null(strstr(plan.missing ?: "", "other_caller"));
	assert_plan(&sample, plan, "entry jnz, last tail jnz if 5, exit jnz if 4");
	sample_close(&sample);
}

static void a_return_address_from_the_stack_is_not_trusted(void **state)
{
	struct sample sample = sample_open("x86_64-shapes.so");
	uint64_t call = sample_address(&sample, "calls_out") + 1;
	const uint64_t wrong[] = {call + 2, sample_address(&sample, "keeps_data") + 10,
				  sample_address(&sample, "keeps_call") + 10,
				  sample_address(&sample, "hides_data") + 10, 0};
	struct plan plan;

	(void)state;
	assert_int_equal(plan_return_site(sample.code, call + 5, false, &plan), 0);
	assert_plan(&sample, plan, "back pop (stepped)");
	for (size_t i = 0; i < LENGTH(wrong); i++) {
		assert_int_equal(plan_return_site(sample.code, wrong[i], false, &plan), 0);
		assert_int_equal(plan.sites.count, 0);
	}
	sample_close(&sample);
}

static void a_call_costs_the_hits_on_its_path(void **state)
{
	struct sample sample = sample_open("x86_64-shapes.so");
	struct plan plan = sample_plan(&sample, "joins", nullptr);
	const struct call_cost expected = {.least = {2, 0}, .most = {2, 1}};

	(void)state;
	assert_memory_equal(&plan.cost, &expected, sizeof(expected));
	plan_free(&plan);
	sample_close(&sample);
}

static void no_call_is_probed_beside_a_shadow_stack(void **state)
{
	struct sample sample = sample_open("x86_64-shapes.so");

	(void)state;
	code_file_avoid_calls(sample.code);
	assert_plan(&sample, sample_plan(&sample, "makes_room", nullptr),
		    "entry sub (stepped), exit ret (stepped)");
	assert_plan(&sample, sample_plan(&sample, "loops_to_start", nullptr), "refused: callers");
	sample_close(&sample);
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
	plan_free(&plan);
	plan = sample_plan(&sample, "leaf", nullptr);
	assert_true(plan.is_leaf);
	plan_free(&plan);
	sample_close(&sample);
}

static void go_enters_past_its_stack_check(void **state)
{
	struct sample sample = sample_open(*state);
	bool is_x86 = elf_file_facts(sample.elf)->machine == MACHINE_X86_64;
	struct plan plan =
		sample_plan(&sample, "main.large",
			    &(struct plan_options){.uretprobes = HOOK, .split_string = true});
	const struct site *entry = plan.sites.items;

	assert_null(plan.refusal);
	assert_int_equal(entry->action.role, SITE_ENTRY);
	assert_true(entry->address > sample_address(&sample, "main.large"));
	assert_int_equal(entry->action.condition, is_x86 ? 7 /* above */ : CONDITION_ALWAYS);
	assert_int_equal(entry->action.argument.register_at, is_x86 ? 80 : 0);
	assert_int_equal(entry->action.argument.length_at, is_x86 ? 40 : 8);
	assert_int_equal(count_role(&plan, SITE_URETPROBE), 0);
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

static void a_process_is_inert_only_if_nothing_can_interrupt(void **state)
{
	static const struct {
		const char *program;
		bool is_inert;
	} cases[] = {
		{"plain", true},	   {"plain-static", false}, {"plain-handler", false},
		{"libstdc++.so.6", false}, {"grows", false},
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const char *names[] = {cases[i].program, "libc.so.6"};
		struct sample samples[LENGTH(names)];
		struct elf_file *files[LENGTH(names)];

		for (size_t j = 0; j < LENGTH(names); j++) {
			char name[64];

			snprintf(name, sizeof(name), "%s-%s", (const char *)*state, names[j]);
			samples[j] = sample_open(name);
			files[j] = samples[j].elf;
		}
		assert_int_equal(process_is_safe_for_uretprobes(files, LENGTH(files)),
				 cases[i].is_inert);
		for (size_t j = 0; j < LENGTH(names); j++)
			sample_close(&samples[j]);
	}
}

static void a_calibration_probe_follows_the_entry_outside_any_loop(void ** /* state */)
{
	static const struct {
		const char *symbol, *expected;
	} SHAPES[] = {
		{"checks_often", "entry push, calibration jz, exit ret (stepped)"},
		{"works_late", PUSH_AND_RET},
		{"loads_then_pushes", "entry mov (stepped), calibration push, exit ret (stepped)"},
		{"pushes", PUSH_AND_RET},
		{"pushes_then_loops", PUSH_AND_RET},
		{"loops_after_start", "entry xor (stepped), exit ret (stepped)"},
	};
	struct sample sample = sample_open("x86_64-shapes.so");

	for (size_t i = 0; i < LENGTH(SHAPES); i++)
		assert_plan(&sample,
			    sample_plan(&sample, SHAPES[i].symbol,
					&(struct plan_options){.split_argument = -1,
							       .calibrates = true}),
			    SHAPES[i].expected);
	sample_close(&sample);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(entries_slide_only_over_what_is_plain),
		cmocka_unit_test(a_uretprobe_needs_proof_or_the_users_word),
		cmocka_unit_test(exits_slide_back_over_a_plain_epilogue),
		cmocka_unit_test(a_calibration_probe_follows_the_entry_outside_any_loop),
		cmocka_unit_test(every_way_out_is_found),
		cmocka_unit_test(no_probe_goes_in_a_loop),
		cmocka_unit_test(a_tail_jump_is_followed_only_into_private_code),
		cmocka_unit_test(return_sites_slide_over_what_cannot_fault),
		cmocka_unit_test(a_return_address_from_the_stack_is_not_trusted),
		cmocka_unit_test(a_call_costs_the_hits_on_its_path),
		cmocka_unit_test(no_call_is_probed_beside_a_shadow_stack),
		cmocka_unit_test(what_cannot_be_right_is_refused),
		cmocka_unit_test(arm64_functions),
		cmocka_unit_test(arm64_says_where_the_return_address_is_saved),
		cmocka_unit_test(an_address_inside_a_function_is_refused),
		cmocka_unit_test(clones_and_parts_count_a_call_once),
		ON_BOTH_MACHINES(a_catch_block_can_return, "-catches"),
		ON_BOTH_MACHINES(go_enters_past_its_stack_check, "-grows"),
		ON_MACHINE(a_process_is_inert_only_if_nothing_can_interrupt, "x86_64"),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
