#include "events/cpu_model.h"

#include <stdlib.h>

/* The kernel's numbers for x86 vendors. */
enum {
	X86_INTEL = 0,
	X86_AMD = 2,
	X86_HYGON = 9,
	FIRST_ZEN_FAMILY = 0x17,
};

static unsigned hex_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);
	char digits[5] = "";

	if (!found)
		return -1U;
	strncpy(digits, found + strlen(key), sizeof(digits) - 1);
	return strtoul(digits, NULL, 16);
}

struct cpu_model cpu_model_read(const struct pmu_host *host)
{
	struct cpu_model cpu = {0};
	char text[PMU_TEXT_LIMIT];

	for (int i = 0; !pmu_read(host, text, "devices/system/cpu/cpu0/cache/index%d/level", i);
	     i++)
		cpu.cache_levels = strtoul(text, NULL, 10);

	/* "cpu:type:x86,ven0000fam0006mod008F:feature:..." */
	pmu_read(host, text, "devices/system/cpu/modalias");
	cpu.family = hex_after(text, "fam");
	cpu.model = hex_after(text, "mod");

	unsigned vendor = hex_after(text, "x86,ven");

	if (vendor == X86_INTEL)
		cpu.vendor = VENDOR_INTEL;
	else if ((vendor == X86_AMD || vendor == X86_HYGON) && cpu.family >= FIRST_ZEN_FAMILY)
		cpu.vendor = VENDOR_AMD_ZEN;
	else if (!strncmp(host->cores[0].name, "armv", 4))
		cpu.vendor = VENDOR_ARM;
	return cpu;
}
