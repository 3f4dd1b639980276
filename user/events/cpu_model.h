/* Which CPU this is, as far as the meaning of its events goes. */
#pragma once

#include "events/pmu.h"

enum vendor {
	VENDOR_OTHER,
	VENDOR_INTEL,
	VENDOR_AMD_ZEN,
	VENDOR_ARM, /* any core with Arm's standard PMU */
	VENDOR_COUNT,
};

struct cpu_model {
	enum vendor vendor;
	unsigned family, model; /* on x86 */
	unsigned cache_levels;	/* 0 if the kernel does not say */
	bool is_neoverse;
	bool may_be_virtual; /* only x86 tells */
};

struct cpu_model cpu_model_read(const struct pmu_host *host);

/*
 * Whether this type of core is known not to implement the code. Arm's kernel accepts such a code,
 * and it reads 0.
 */
bool cpu_model_lacks(const struct pmu_host *host, unsigned core, const struct encoding *encoding);
