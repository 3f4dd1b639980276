/* Holds the plans for every function of real libraries against objdump and the unwind tables. */
#include "base/cleanup.h"
#include "base/lookup.h"
#include "placement.h"
#include "probes/flow.h"
#include "probes/flow_cache.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>
#include <string.h>

struct witness {
	struct sample sample;
	bool is_x86;
	struct lookup starts; /* address -> whether objdump sees a `ret` there */
	Elf *elf;
	Dwarf_CFI *frames;
	size_t functions, refused, depths, wrong;
};

static void read_objdump(struct witness *witness)
{
	AUTO_FREE char *command = nullptr, *line = nullptr;
	size_t size = 0;
	FILE *output;

	assert_true(asprintf(&command, "%s-linux-gnu-objdump -d --no-show-raw-insn '%s'",
			     witness->is_x86 ? "x86_64" : "aarch64",
			     elf_file_facts(witness->sample.elf)->path) > 0);
	output = popen(command, "r"); /* NOLINT(cert-env33-c): the path is the build's own */
	assert_non_null(output);
	if (!output)
		return;
	while (getline(&line, &size, output) > 0) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);

		if (!strncmp(rest, ":\t", 2))
			assert_int_equal(lookup_set(&witness->starts, &address, sizeof(address),
						    !strncmp(rest + 2, "ret", 3)),
					 0);
	}
	assert_int_equal(pclose(output), 0);
}

/* The stack position less the stack pointer, where the unwind table goes by the latter. */
static bool depth_by_table(const struct witness *witness, uint64_t address, int64_t *depth)
{
	AUTO_FREE Dwarf_Frame *frame = nullptr;
	Dwarf_Op *rule;
	size_t length;

	if (dwarf_cfi_addrframe(witness->frames, address, &frame) ||
	    dwarf_frame_cfa(frame, &rule, &length) || length != 1 || rule->atom != DW_OP_bregx ||
	    rule->number != (witness->is_x86 ? 7 : 31))
		return false;
	*depth = (int64_t)rule->number2 - (witness->is_x86 ? 8 : 0);
	return true;
}

static void object(struct witness *witness, const char *name, uint64_t address, const char *fault)
{
	print_error("%s at 0x%" PRIx64 ": %s\n", name, address, fault);
	witness->wrong++;
}

static void check_returns(struct witness *witness, const struct region_match *match)
{
	const struct flow *flow;
	size_t is_return;

	assert_int_equal(
		code_file_flow(witness->sample.code, match->begins.items[0].address, &flow), 0);
	for (uint64_t i = 0; i < flow->parts.items[0].range.size; i++) {
		uint64_t address = flow->parts.items[0].range.address + i;
		uint32_t step;

		if (!lookup_find(&witness->starts, &address, sizeof(address), &is_return) ||
		    !is_return)
			continue;
		step = flow_step_at(flow, address);
		if (step == NO_STEP || !flow->steps.items[step].is_reached)
			object(witness, match->name, address, "a return was not found");
	}
}

static void check_function(struct witness *witness, const struct region_match *match)
{
	struct plan plan =
		sample_plan_match(&witness->sample, match,
				  &(struct plan_options){.caller_limit = CALLER_LIMIT,
							 .cheap_caller_limit = CALLER_LIMIT,
							 .split_argument = -1});

	ARRAY_EACH(site, &plan.sites) {
		int64_t depth;
		size_t is_return;

		if (!lookup_find(&witness->starts, &site->address, sizeof(site->address),
				 &is_return))
			object(witness, match->name, site->address, "no instruction starts there");
		else if (site->action.role == SITE_URETPROBE)
			object(witness, match->name, site->address, "a uretprobe was forbidden");
		if (site->action.role == SITE_RETURNED || site->action.role == SITE_CALL ||
		    !depth_by_table(witness, site->address, &depth))
			continue;
		witness->depths++;
		if (depth != site->action.stack_moved)
			object(witness, match->name, site->address,
			       "the unwind table has another depth");
	}
	witness->functions++;
	if (plan.refusal)
		witness->refused++;
	else if (match->begins.count == 1 && !match->begins.items[0].is_part &&
		 !match->begins.items[0].is_resolver)
		check_returns(witness, match);
	plan_free(&plan);
}

static void sites_agree_with_objdump_and_unwind_tables(void **state)
{
	struct witness witness = {.sample = sample_open(*state)};
	struct region_matches matches = {};
	struct region_spec spec;
	struct error error;

	witness.is_x86 = elf_file_facts(witness.sample.elf)->machine == MACHINE_X86_64;
	witness.elf = elf_begin(elf_file_fd(witness.sample.elf), ELF_C_READ_MMAP, nullptr);
	witness.frames = dwarf_getcfi_elf(witness.elf);
	assert_non_null(witness.frames);
	read_objdump(&witness);
	assert_int_equal(region_spec_parse("*", &spec, &error), 0);
	assert_int_equal(region_match_find(witness.sample.elf, &spec, nullptr, &matches), 0);
	ARRAY_EACH(match, &matches.all)
		if (!match->refusal && !match->instances.count)
			check_function(&witness, match);
	assert_int_equal(witness.wrong, 0);
	assert_true(witness.functions > 1000);
	assert_true(witness.depths > witness.functions);
	assert_true(witness.refused < witness.functions / 20);
	region_matches_free(&matches);
	region_spec_free(&spec);
	lookup_free(&witness.starts);
	dwarf_cfi_end(witness.frames);
	elf_end(witness.elf);
	sample_close(&witness.sample);
}

static void what_does_not_return_once_is_refused(void **state)
{
	struct sample sample = sample_open("x86_64-libc.so.6");

	(void)state;
	assert_plan(&sample, sample_plan(&sample, "vfork", nullptr), "refused: returns twice");
	assert_plan(&sample, sample_plan(&sample, "clone", nullptr), "refused: two stacks");
	assert_plan(&sample, sample_plan(&sample, "swapcontext", nullptr),
		    "refused: does not return to its caller");
	sample_close(&sample);
}

static struct plan plan_ifunc(const struct sample *sample, const char *resolver)
{
	struct code_point body = {.address = sample_address(sample, resolver), .is_resolver = true};

	return sample_plan_match(sample, &(struct region_match){.begins = {&body, 1, 1}}, nullptr);
}

static void an_unbound_ifunc_is_all_that_its_resolver_may_choose(void **state)
{
	struct sample sample = sample_open(*state);
	struct plan plan = plan_ifunc(&sample, "choose_either");
	size_t entries = 0;

	ARRAY_EACH(site, &plan.sites) {
		struct function_bounds bounds;

		assert_true(elf_file_function_at(sample.elf, site->address, &bounds));
		assert_non_null(strstr("first second", bounds.symbol));
		entries += site->action.role == SITE_ENTRY;
	}
	assert_int_equal(entries, 2);
	assert_non_null(strstr(plan.extra ?: "", "with rival"));
	plan_free(&plan);
	assert_plan(&sample, plan_ifunc(&sample, "choose_nested"), "refused: not certain");
	assert_plan(&sample, plan_ifunc(&sample, "choose_any"), "refused: not certain");
	sample_close(&sample);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BOTH_MACHINES(sites_agree_with_objdump_and_unwind_tables, "-libc.so.6"),
		ON_BOTH_MACHINES(sites_agree_with_objdump_and_unwind_tables, "-libstdc++.so.6"),
		ON_BOTH_MACHINES(an_unbound_ifunc_is_all_that_its_resolver_may_choose,
				 "-library.so"),
		cmocka_unit_test(what_does_not_return_once_is_refused),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
