#include "events/self_check.h"

#include "events/cpu_model.h"
#include "events/spelling.h"

#include <linux/perf_event.h>

enum {
	SECOND_SIZE = 8
};

#define STAYS_AT_0                                                                                 \
	"it stayed at 0 in a loop that must raise it, as when a hypervisor filters it out"
#define UNPROVEN "a self-check did not see it count, so a hypervisor may be filtering it out"

/* Codes that the workload must raise, besides those of the `cache` set on x86. Each row ends at 0.
 */
static const uint16_t RAISED[VENDOR_COUNT][16] = {
	/* Cycles, instructions, branches and their misses; the last level; stores */
	[VENDOR_INTEL] = {0x3c, 0xc0, 0xc4, 0xc5, 0x4f2e, 0x412e, 0x82d0},
	/* The same four; loads and stores */
	[VENDOR_AMD_ZEN] = {0x76, 0xc0, 0xc2, 0xc3, 0x0129, 0x0229},
	/* The same four; loads and stores; accesses and refills of L1D, L2, L3 and the last level
	 */
	[VENDOR_ARM] = {0x11, 0x08, 0x21, 0x22, 0x06, 0x07, 0x04, 0x03, 0x16, 0x17, 0x2b, 0x2a,
			0x36, 0x37},
};

/* No short loop is sure to stall, to prefetch, or to miss in fetching its own code. */
static bool must_rise(const struct cpu_model *cpu, const char *pmu, const struct encoding *encoding)
{
	uint8_t id = encoding->config[0], operation = encoding->config[0] >> 8;

	if (encoding->type == PERF_TYPE_HARDWARE)
		return id != PERF_COUNT_HW_STALLED_CYCLES_FRONTEND &&
		       id != PERF_COUNT_HW_STALLED_CYCLES_BACKEND;
	if (encoding->type == PERF_TYPE_HW_CACHE)
		return operation != PERF_COUNT_HW_CACHE_OP_PREFETCH &&
		       (id == PERF_COUNT_HW_CACHE_L1D || id == PERF_COUNT_HW_CACHE_LL ||
			id == PERF_COUNT_HW_CACHE_DTLB || id == PERF_COUNT_HW_CACHE_BPU);
	for (const uint16_t *code = RAISED[cpu->vendor]; *code; code++)
		if (*code == encoding->config[0])
			return true;
	return cache_has_code(cpu, pmu, encoding->config[0]);
}

/* Nearly every counter passes at once, so the CPU is looked up only for one that does not. */
static struct check check_counter(const struct pmu_host *host, struct counter counter)
{
	struct check check = {.outcome = CHECK_PASSED};
	struct cpu_model cpu;
	int status;

	/* A filter takes no notice of the mode, and the workload runs in this one. */
	counter.mode = MODE_USER;
	status = host->count_workload(host, &counter, 1, &check.reading);
	if (!status && check.reading.count)
		return check;
	if (status == -ENODEV) /* it is not for this type of core */
		return (struct check){};
	cpu = cpu_model_read(host);
	if (status ||
	    must_rise(&cpu, host->cores[check.reading.core].name, &counter.on[check.reading.core]))
		status = host->count_workload(host, &counter, SECOND_SIZE, &check.reading);
	if (!status && check.reading.count)
		return check;
	if (!status &&
	    must_rise(&cpu, host->cores[check.reading.core].name, &counter.on[check.reading.core]))
		check.outcome = CHECK_FAILED;
	else
		check.outcome = cpu.may_be_virtual ? CHECK_UNPROVEN : CHECK_NONE;
	return check;
}

void self_check(const struct pmu_host *host, struct event *event)
{
	for (unsigned i = 0; i < event->term_count && event->terms[i].counter.core; i++) {
		struct check check = check_counter(host, event->terms[i].counter);

		if (check.outcome > event->check.outcome)
			event->check = check;
	}
	if (event->check.outcome == CHECK_FAILED)
		event_lose_core(event, event->check.reading.core, STAYS_AT_0);
	if (event->check.outcome == CHECK_UNPROVEN)
		event_remark(event, UNPROVEN);
}
