/* Opens the files that tests/unit/placement/ builds, and describes plans in a line of text. */
#pragma once

#include "probes/plan.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	CALLER_LIMIT = 16
};

struct sample {
	struct elf_file *elf;
	struct code_file *code;
};

/* Such as "x86_64-shapes.so". Skips the test if there was no compiler for it. */
struct sample sample_open(const char *name);
void sample_close(struct sample *sample);

uint64_t sample_address(const struct sample *sample, const char *symbol);

/* `options` may be NULL: no uretprobe, and no --split. */
struct plan sample_plan_match(const struct sample *sample, const struct region_match *match,
			      const struct plan_options *options);
struct plan sample_plan(const struct sample *sample, const char *symbol,
			const struct plan_options *options);

/*
 * Frees the plan after comparing it with text such as "entry push, exit jnz if 4 under 24, exit
 * ret (stepped)": roles and mnemonics by address, with conditions and stack_moved. A "last" site
 * leaves the end to a return site, which is "back". For a refusal,
 * `expected` is "refused: " and some of its words.
 */
void assert_plan(const struct sample *sample, struct plan plan, const char *expected);

struct placement_case {
	const char *symbol;
	enum uretprobe_policy uretprobes;
	const char *expected;
};

/* `library` is another file of the process, and is optional. */
void assert_cases(const char *name, const char *library, const struct placement_case *cases,
		  size_t count);

/* Two tests, whose state is the machine's name followed by `suffix`. */
#define ON_MACHINE(test, name) ((struct CMUnitTest){#test " " name, test, nullptr, nullptr, name})
#define ON_BOTH_MACHINES(test, suffix)                                                             \
	ON_MACHINE(test, "x86_64" suffix), ON_MACHINE(test, "aarch64" suffix)
