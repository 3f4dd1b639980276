/* What a probe hit costs on this host, measured on empty functions in this program. */
#pragma once

#include "costs/probe_costs.h"
#include "kernel/kernel.h"

/* Calibration keeps the last regions and sites for itself. */
enum {
	USER_REGION_LIMIT = REGION_LIMIT - 8
};

static inline unsigned user_site_limit(const struct kernel *kernel)
{
	return kernel_site_limit(kernel) - 8;
}

/*
 * Takes a few milliseconds. The kernel must have been opened with regions, and not be paused. A
 * uretprobe is timed only if the run `may_hook`.
 */
int calibrate(struct kernel *kernel, bool may_hook, struct probe_costs *costs, struct error *error);
