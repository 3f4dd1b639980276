/* A host that is not there: a made-up sysfs, and a PMU with four counters. */
#pragma once

#include "events/event.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static constexpr unsigned FAKE_PMU_COUNT = 100; /* what a self-check reads */

struct fake_pmu {
	bool may_hook_returns;
	struct pmu_host host;
	char root[64];
	struct event_set *set; /* the last one parsed */
	struct error error;
};

int fake_pmu_setup(void **state);
int fake_pmu_teardown(void **state);
#define FAKE_PMU_TEST(test) cmocka_unit_test_setup_teardown(test, fake_pmu_setup, fake_pmu_teardown)

/*
 * Writes a file of the sysfs. "counters" changes their number, and "core" the type that self-checks
 * run on. A file TYPE:CONFIG in one of these directories changes that event:
 *   lacks      it does not open
 *   imprecise  it does not open with precise_ip
 *   filtered   it stays at 0
 *   rare       it stays at 0 in the shortest loop
 *   busy       its self-check finds no counter free
 */
void fake_pmu_write(struct fake_pmu *fake, const char *path, const char *text);

/* Writes a file of the PMU `pmu`. */
void fake_pmu_file(struct fake_pmu *fake, const char *pmu, const char *path, const char *text);

/* An x86 CPU with three levels of cache. `vendor` is the kernel's: 0 for Intel, 2 for AMD. */
void fake_pmu_x86(struct fake_pmu *fake, unsigned vendor, unsigned family, unsigned model);

/* A core PMU with the fields of x86. `cpus` is NULL if it is the only one. */
void fake_pmu_core(struct fake_pmu *fake, const char *name, const char *type, const char *cpus);

int fake_pmu_try_parse(struct fake_pmu *fake, const char *list);

/* Returns the list's first event, which follows wall-time. */
const struct event *fake_pmu_parse(struct fake_pmu *fake, const char *list);

#define assert_contains(text, part)                                                                \
	(strstr(text, part) ? (void)0 : ({ fail_msg("no '%s' in '%s'", part, text); }))
