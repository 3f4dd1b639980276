#include "events/cpu_model.h"

#include "base/array.h"
#include "base/cleanup.h"

#include <linux/perf_event.h>

/* The kernel's numbers for x86 vendors. */
enum {
	X86_INTEL = 0,
	X86_AMD = 2,
	X86_HYGON = 9,
	FIRST_ZEN_FAMILY = 0x17,
};

#define X86_FEATURE_HYPERVISOR "009F"

/* Up to here, sysfs lists each of Arm's common events that a core implements. */
enum {
	LAST_LISTED_ARM_EVENT = 0x37
};

static bool is_arm(const struct core_pmu *pmu)
{
	return !strncmp(pmu->name, "armv", 4);
}

static unsigned hex_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);
	char digits[5] = "";

	if (!found)
		return -1U;
	strncpy(digits, found + strlen(key), sizeof(digits) - 1);
	return strtoul(digits, nullptr, 16);
}

static bool is_neoverse(const struct pmu_host *host)
{
	/* MIDR without variant and revision: E1, N1, N2, N3, V1, V2, V3, V3AE and Cobalt 100. */
	static const uint32_t cores[] = {0x410fd4a0, 0x410fd0c0, 0x410fd490, 0x410fd8e0, 0x410fd400,
					 0x410fd4f0, 0x410fd840, 0x410fd830, 0x6d0fd490};
	char midr[PMU_TEXT_LIMIT];

	pmu_read(host, midr, "devices/system/cpu/cpu0/regs/identification/midr_el1");
	for (size_t i = 0; i < LENGTH(cores); i++)
		if ((strtoull(midr, nullptr, 16) & 0xff0ffff0) == cores[i])
			return true;
	return false;
}

struct cpu_model cpu_model_read(const struct pmu_host *host)
{
	struct cpu_model cpu = {};
	char text[PMU_TEXT_LIMIT];

	for (int i = 0; !pmu_read(host, text, "devices/system/cpu/cpu0/cache/index%d/level", i);
	     i++)
		cpu.cache_levels = strtoul(text, nullptr, 10);

	/* "cpu:type:x86,ven0000fam0006mod008F:feature:..." */
	pmu_read(host, text, "devices/system/cpu/modalias");
	cpu.family = hex_after(text, "fam");
	cpu.model = hex_after(text, "mod");

	unsigned vendor = hex_after(text, "x86,ven");

	if (vendor == X86_INTEL)
		cpu.vendor = VENDOR_INTEL;
	else if ((vendor == X86_AMD || vendor == X86_HYGON) && cpu.family >= FIRST_ZEN_FAMILY)
		cpu.vendor = VENDOR_AMD_ZEN;
	else if (is_arm(host->cores))
		cpu.vendor = VENDOR_ARM;
	cpu.is_neoverse = cpu.vendor == VENDOR_ARM && is_neoverse(host);
	cpu.may_be_virtual = vendor == -1U || strstr(text, "," X86_FEATURE_HYPERVISOR);
	return cpu;
}

static bool lists_code(const struct pmu_host *host, const char *pmu, uint64_t code)
{
	AUTO_FREE char *events = pmu_list(host, PMU_DEVICES "/%s/events", pmu);
	char text[PMU_TEXT_LIMIT];

	NAMES_EACH(event, events)
		if (!pmu_read(host, text, PMU_DEVICES "/%s/events/%s", pmu, event) &&
		    hex_after(text, "event=0x") == code)
			return true;
	return false;
}

bool cpu_model_lacks(const struct pmu_host *host, unsigned core, const struct encoding *encoding)
{
	const struct core_pmu *pmu = &host->cores[core];

	return is_arm(pmu) && (encoding->type == pmu->type || encoding->type == PERF_TYPE_RAW) &&
	       encoding->config[0] <= LAST_LISTED_ARM_EVENT &&
	       !lists_code(host, pmu->name, encoding->config[0]);
}
