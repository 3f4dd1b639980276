/* Which regions a stack shows. The stacks are made up from tests/unit/placement/jumps.c. */
#include "placement.h"

#include "base/cleanup.h"
#include "binaries/frame_cache.h"
#include "probes/flow_cache.h"
#include "probes/rivals.h"

#include <string.h>

enum {
	MOST = 8
};

/* A program and its library. */
struct process {
	struct sample samples[2];
	struct file files[2], *pointers[2];
	struct file_set set, *sets[1];
	struct binaries binaries;
	struct region regions[MOST];
	struct region_calls calls[MOST];
};

static void open_process(struct process *process, const char *machine)
{
	static const char *const names[] = {"jumps", "library.so"};

	*process = (struct process){.set.files = {process->pointers, 2, 2},
				    .sets = {&process->set},
				    .binaries = {.files = {process->pointers, 2, 2},
						 .file_sets = {process->sets, 1, 1},
						 .regions.all = {process->regions, 0, MOST}}};
	for (size_t i = 0; i < LENGTH(names); i++) {
		struct sample *sample = &process->samples[i];
		char name[64];

		snprintf(name, sizeof(name), "%s-%s", machine, names[i]);
		*sample = sample_open(name);
		process->files[i] =
			(struct file){.serial = i, .elf = sample->elf, .code = sample->code};
		process->pointers[i] = &process->files[i];
	}
}

static void close_process(struct process *process)
{
	for (size_t i = 0; i < LENGTH(process->files); i++) {
		frame_cache_free(&process->files[i]);
		ARRAY_FREE(&process->files[i].region_ranges);
		ARRAY_FREE(&process->files[i].rivals);
		sample_close(&process->samples[i]);
	}
}

#define PROCESS(name, state)                                                                       \
	CLEANUP(close_process) struct process name;                                                \
	open_process(&(name), *(state))

/* Returns whether it is on stacks. */
static bool add_region(struct process *process, const char *text, double calls)
{
	CLEANUP(region_spec_free) struct region_spec spec = {};
	size_t index = process->binaries.regions.all.count++, match_count = 0;

	assert_int_equal(region_spec_parse(text, &spec, &(struct error){}), 0);
	process->regions[index].name = (char *)text;
	process->calls[index].count = calls;
	ARRAY_EACH(file, &process->binaries.files) {
		CLEANUP(region_matches_free) struct region_matches matches = {};

		assert_int_equal(region_match_find_thorough((*file)->elf, &spec, nullptr, &matches),
				 0);
		match_count += matches.all.count;
		ARRAY_EACH(match, &matches.all)
			assert_int_equal(stack_regions_add(&process->binaries, *file, match, index),
					 0);
		stack_regions_sort(*file);
	}
	assert_int_equal(match_count, 1);
	return process->regions[index].is_on_stacks;
}

static struct stack_frame frame_in(struct process *process, const char *function)
{
	bool is_library = strcmp(function, "library_function") == 0;

	return (struct stack_frame){
		&process->files[is_library],
		.address = sample_address(&process->samples[is_library], function)};
}

/* At the function's call of `callee`, or at its first call if that is NULL. */
static struct stack_frame call_in(struct process *process, const char *function, const char *callee)
{
	struct stack_frame frame = frame_in(process, function);
	const struct flow *flow;

	assert_int_equal(code_file_flow(frame.file->code, frame.address, &flow), 0);
	ARRAY_EACH(call, &flow->calls) {
		const struct instruction *instruction = flow_instruction(flow, call->step);

		if (!callee || strcmp(call->callee.symbol ?: "", callee) == 0)
			return (struct stack_frame){frame.file, .address = instruction->address +
									   instruction->length - 1};
	}
	fail_msg("%s does not call %s", function, callee);
	return frame;
}

/* Such as "worker < left 0.25? | right 0.75?", where ? is uncertain and | is between rivals. */
static void assert_frames(struct process *process, const struct stack_frame *frames, size_t count,
			  const char *expected)
{
	struct stack_regions found = {};
	char actual[256] = "";
	FILE *text = fmemopen(actual, sizeof(actual), "w");

	assert_int_equal(
		stack_regions_find(&process->binaries, frames, count, process->calls, &found), 0);
	ARRAY_EACH(each, &found.all) {
		if (each != found.all.items)
			fputs(each->is_rival ? " | " : " < ", text);
		fputs(process->regions[each->region].name, text);
		if (each->share != 1)
			fprintf(text, " %g", each->share);
		fputs(each->is_certain ? "" : "?", text);
	}
	fclose(text);
	ARRAY_FREE(&found.all);
	assert_string_equal(actual, expected);
}

static void assert_stack(struct process *process, const char *function, const char *caller,
			 const char *expected)
{
	struct stack_frame frames[] = {frame_in(process, function),
				       call_in(process, caller, nullptr)};

	assert_frames(process, frames, LENGTH(frames), expected);
	assert_frames(process, frames, LENGTH(frames), expected);
}

static void assert_call(struct process *process, const char *function, const char *callee,
			const char *expected)
{
	struct stack_frame frame = call_in(process, function, callee);

	assert_frames(process, &frame, 1, expected);
}

static void a_direct_call_names_the_chain_of_jumps(void **state)
{
	PROCESS(process, state);

	assert_true(add_region(&process, "calls_sole", 1) && add_region(&process, "sole", 1));
	assert_stack(&process, "worker", "calls_sole", "sole < calls_sole");
	assert_true(add_region(&process, "middle", 1) && add_region(&process, "worker", 1));
	assert_stack(&process, "worker", "calls_sole", "worker < middle < sole < calls_sole");
	assert_stack(&process, "worker", "calls_worker", "worker");
	assert_true(add_region(&process, "forks", 1));
	assert_stack(&process, "worker", "calls_forks", "worker < middle? < forks");
}

static void jumps_and_calls_lead_into_other_files(void **state)
{
	PROCESS(process, state);

	add_region(&process, "imports", 1);
	assert_stack(&process, "library_function", "calls_imports", "imports");
	assert_stack(&process, "library_function", "calls_library", "");
	assert_stack(&process, "library_function", "calls_pointer", "imports?");
}

static void a_pointer_leaves_candidates(void **state)
{
	PROCESS(process, state);

	add_region(&process, "sole", 1);
	assert_stack(&process, "worker", "calls_pointer", "sole");
	add_region(&process, "left", 100);
	assert_stack(&process, "common", "calls_pointer", "left?");
	add_region(&process, "right", 300);
	add_region(&process, "only_called", 1000);
	assert_stack(&process, "common", "calls_pointer", "left 0.25? | right 0.75?");
	assert_stack(&process, "common", "calls_left", "left");
	add_region(&process, "wrapper", 10);
	add_region(&process, "pointed_to", 100);
	assert_stack(&process, "pointed_to", "calls_pointer", "pointed_to < wrapper 0.1?");
}

/* Returns the hidden region's calls. `expected` is its only rival, or NULL. */
static struct region_calls *add_rival(struct process *process, const char *function,
				      const char *expected)
{
	struct stack_frame frame = frame_in(process, function);
	uint32_t index = process->binaries.regions.all.count;
	struct rivals rivals = {};

	assert_int_equal(rivals_find(frame.file->code, frame.address, &rivals), 0);
	assert_int_equal(rivals.addresses.count, expected != nullptr);
	ARRAY_EACH(address, &rivals.addresses) {
		assert_int_equal(*address, frame_in(process, expected ?: function).address);
		assert_int_equal(ARRAY_ADD(&frame.file->rivals, {*address, index}), 0);
		process->binaries.regions.all.count++;
		process->binaries.region_changes++;
	}
	ARRAY_FREE(&rivals.addresses);
	return &process->calls[index];
}

static void a_hidden_rival_is_ruled_out_or_takes_its_share(void **state)
{
	PROCESS(process, state);
	struct region_calls *rival;

	add_region(&process, "left", 100);
	rival = add_rival(&process, "left", "right");
	assert_stack(&process, "common", "calls_pointer", "left?");
	rival->are_none = true;
	assert_stack(&process, "common", "calls_pointer", "left");
	*rival = (struct region_calls){.count = 300};
	assert_stack(&process, "common", "calls_pointer", "left 0.25?");

	add_region(&process, "front", 10);
	add_rival(&process, "front", "back")->count = 100;
	assert_stack(&process, "back", "calls_pointer", "front 0.1?");
	add_rival(&process, "wrapper", nullptr);
	add_rival(&process, "sole", nullptr);
	add_rival(&process, "only_called", nullptr);
	add_rival(&process, "a0", nullptr);
}

static void an_exact_rival_runs_only_in_its_open_calls(void **state)
{
	PROCESS(process, state);

	add_region(&process, "left", 100);
	add_region(&process, "right", 0);
	process.calls[1].are_none = true;
	assert_stack(&process, "common", "calls_pointer", "left | right 0?");
	process.calls[1].is_open = true;
	assert_stack(&process, "common", "calls_pointer", "left 0? | right 0?");
}

static void among_many_candidates_only_those_seen_at_the_call_count(void **state)
{
	PROCESS(process, state);

	add_region(&process, "a0", 1);
	add_region(&process, "a1", 1);
	assert_stack(&process, "popular", "calls_pointer", "");
	assert_stack(&process, "a1", "calls_pointer", "a1");
	assert_stack(&process, "popular", "calls_pointer", "a1?");
}

static void a_jump_through_a_pointer_may_lead_anywhere(void **state)
{
	PROCESS(process, state);

	assert_false(add_region(&process, "passes_on", 1));
	add_region(&process, "sole", 1);
	assert_stack(&process, "worker", "calls_passes_on", "sole");
	assert_true(add_region(&process, "may_pass_on", 1));
	assert_true(process.regions[2].has_pointer_jump && !process.regions[1].has_pointer_jump);
	assert_stack(&process, "pointed_to", "calls_pointer", "");
	assert_stack(&process, "may_pass_on", "calls_pointer", "may_pass_on");
	assert_stack(&process, "pointed_to", "calls_pointer", "may_pass_on 0?");
}

static void cold_parts_and_inlined_copies_are_inside(void **state)
{
	PROCESS(process, state);

	assert_true(add_region(&process, "has_cold_part", 1) &&
		    add_region(&process, "inlines", 1) && add_region(&process, "outer", 1) &&
		    add_region(&process, "inner", 1));
	assert_call(&process, "has_cold_part", "worker", "has_cold_part");
	assert_call(&process, "inlines", "worker", "inner < outer < inlines");
	assert_call(&process, "inlines", "common", "outer < inlines");
}

static void a_span_is_the_code_between_its_ends(void **state)
{
	static const char *const spans[][2] = {{"open..close", "paired"},
					       {"marker:marked", "marked"}};
	PROCESS(process, state);

	for (size_t i = 0; i < LENGTH(spans); i++) {
		assert_true(add_region(&process, spans[i][0], 1));
		assert_call(&process, spans[i][1], "common", "");
		assert_call(&process, spans[i][1], "worker", spans[i][0]);
		assert_call(&process, spans[i][1], "pointed_to", "");
	}
	assert_false(add_region(&process, "open_maybe..close_maybe", 1));
	assert_false(add_region(&process, "open_here..close_there", 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BOTH_MACHINES(a_direct_call_names_the_chain_of_jumps, ""),
		ON_BOTH_MACHINES(jumps_and_calls_lead_into_other_files, ""),
		ON_BOTH_MACHINES(a_pointer_leaves_candidates, ""),
		ON_BOTH_MACHINES(a_hidden_rival_is_ruled_out_or_takes_its_share, ""),
		ON_BOTH_MACHINES(an_exact_rival_runs_only_in_its_open_calls, ""),
		ON_BOTH_MACHINES(among_many_candidates_only_those_seen_at_the_call_count, ""),
		ON_BOTH_MACHINES(a_jump_through_a_pointer_may_lead_anywhere, ""),
		ON_BOTH_MACHINES(cold_parts_and_inlined_copies_are_inside, ""),
		ON_BOTH_MACHINES(a_span_is_the_code_between_its_ends, ""),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
