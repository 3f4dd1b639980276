/*
 * The `cache` set: accesses and misses of each level, by family of CPU. The codes are those in
 * the kernel's tools/perf/pmu-events, as umask << 8 | event.
 */
#include "events/cpu_model.h"
#include "events/spelling.h"

#include <stdio.h>

enum {
	LEVEL_COUNT = 3,
	ROLE_COUNT = 2 * LEVEL_COUNT
};

static const struct role {
	const char *name, *level, *description;
	const char *on_arm;  /* an architectural event, which sysfs lists if the core has it */
	const char *generic; /* for a CPU that is in no table */
	/* There, l3d_cache is of one cluster at most. The server's last level is in its mesh. */
	const char *on_neoverse;
} roles[ROLE_COUNT] = {
	/* clang-format off */
	{"L1D-accesses", "L1D", "Accesses to the L1 data cache", "l1d_cache", "L1-dcache-loads", nullptr},
	{"L1D-misses", "L1D", "Misses of the L1 data cache", "l1d_cache_refill", "L1-dcache-load-misses", nullptr},
	{"L2-accesses", "L2", "Data accesses to the L2 cache", "l2d_cache", nullptr, nullptr},
	{"L2-misses", "L2", "Data misses of the L2 cache", "l2d_cache_refill", nullptr, nullptr},
	{"L3-accesses", "L3", "Data accesses to the L3 cache", "l3d_cache", "LLC-loads", "ll_cache_rd"},
	{"L3-misses", "L3", "Data misses of the L3 cache", "l3d_cache_refill", "LLC-load-misses", "ll_cache_miss_rd"},
	/* clang-format on */
};

struct code {
	uint16_t config, less; /* the count of `config`, less that of `less` if there is one */
	const char *counted;
};

/* What misses one level is what reaches the next, so four counters give all six figures. */
struct family {
	struct code accesses, misses[LEVEL_COUNT];
};

/* clang-format off */
#define LOADS {0x81d0, 0, "retired loads"}
#define MISSED(level, config, less) {config, less, "retired loads that missed " level}
#define FILLS(config, from) {config, 0, "demand fills of L1D" from}
#define DISPATCHED {0x0729, 0, "dispatched loads and stores"}

static const struct family
	intel_core = {LOADS, {MISSED("L1D", 0x08d1, 0), MISSED("L2", 0x10d1, 0), MISSED("L3", 0x20d1, 0)}},
	/* Beside Crestmont, which has no event for a miss of L3, the P-cores subtract hits too. */
	redwood_cove = {LOADS, {MISSED("L1D", 0x08d1, 0), MISSED("L2", 0x10d1, 0), MISSED("L3", 0x10d1, 0x04d1)}},
	crestmont = {LOADS, {MISSED("L1D", 0x40d1, 0), MISSED("L2", 0x80d1, 0), MISSED("L3", 0x80d1, 0x1cd1)}},
	/* The small cores that lie outside the L3. */
	low_power = {LOADS, {MISSED("L1D", 0x40d1, 0), MISSED("L2", 0x80d1, 0)}},
	/* Gracemont counts only hits: in L2 (0x02), in L3 (0x04) and in memory (0x80). */
	gracemont = {LOADS, {MISSED("L1D", 0x86d1, 0), MISSED("L2", 0x84d1, 0), MISSED("L3", 0x80d1, 0)}},
	tremont = {LOADS, {MISSED("L1D", 0x08d1, 0), MISSED("L2", 0x10d1, 0), MISSED("L3", 0x80d1, 0)}},
	goldmont = {LOADS, {MISSED("L1D", 0x08d1, 0), MISSED("L2", 0x10d1, 0)}},
	/* Before Zen 3, a fill from the core's own L3 looks like one from another core's. */
	zen1 = {{0x0040, 0, "loads and stores"},
		{{0xf864, 0, "requests from L1D to L2"}, {0x0864, 0, "requests from L1D that missed L2"}}},
	zen3 = {DISPATCHED, {FILLS(0x5f43, ""), FILLS(0x5e43, " from beyond L2"), FILLS(0x5c43, " from beyond L3")}},
	zen4 = {DISPATCHED, {FILLS(0xdf43, ""), FILLS(0xde43, " from beyond L2"), FILLS(0xdc43, " from beyond L3")}};

#define ALDER_LAKE "97 9a b7 ba bf"
#define METEOR_LAKE "aa ac b5"
#define ARROW_LAKE "c5 c6"
#define LUNAR_LAKE "bd"
#define PANTHER_LAKE "cc d5 e5"

static const struct model {
	enum vendor vendor;
	unsigned family;
	const char *pmu;
	const char *models; /* two hex digits each; `.` is any digit */
	const struct family *codes;
} models[] = {
	/* Ivy Bridge, Haswell, Broadwell; Skylake and its heirs up to Granite Rapids */
	{VENDOR_INTEL, 6, "cpu", "3a 3e 3c 3f 45 46 3d 47 4f 56", &intel_core},
	{VENDOR_INTEL, 6, "cpu", "4e 5e 55 8e 9e a5 a6 7d 7e 6a 6c 8c 8d a7 8f cf ad ae", &intel_core},
	{VENDOR_INTEL, 6, "cpu_core", ALDER_LAKE, &intel_core},
	{VENDOR_INTEL, 6, "cpu_atom", ALDER_LAKE, &gracemont},
	{VENDOR_INTEL, 6, "cpu_core", METEOR_LAKE, &redwood_cove},
	{VENDOR_INTEL, 6, "cpu_atom", METEOR_LAKE, &crestmont},
	/* Lion and Cougar Cove keep Redwood Cove's codes, and Skymont and Darkmont keep Crestmont's. */
	{VENDOR_INTEL, 6, "cpu_core", ARROW_LAKE " " PANTHER_LAKE, &redwood_cove},
	{VENDOR_INTEL, 6, "cpu_atom", ARROW_LAKE " " PANTHER_LAKE, &crestmont},
	{VENDOR_INTEL, 6, "cpu_lowpower", ARROW_LAKE, &low_power},
	{VENDOR_INTEL, 6, "cpu_core", LUNAR_LAKE, &intel_core},
	{VENDOR_INTEL, 6, "cpu_atom", LUNAR_LAKE, &low_power},
	/* Sierra Forest, Grand Ridge, Clearwater Forest */
	{VENDOR_INTEL, 6, "cpu", "af b6 dd", &crestmont},
	{VENDOR_INTEL, 6, "cpu", "be", &gracemont},
	{VENDOR_INTEL, 6, "cpu", "86 96 9c", &tremont},
	{VENDOR_INTEL, 6, "cpu", "5c 5f 7a", &goldmont},
	{VENDOR_AMD_ZEN, 0x17, "cpu", "..", &zen1},
	{VENDOR_AMD_ZEN, 0x19, "cpu", "0. 2. 4. 5.", &zen3},
	{VENDOR_AMD_ZEN, 0x19, "cpu", "..", &zen4},
	{VENDOR_AMD_ZEN, 0x1a, "cpu", "..", &zen4},
};
/* clang-format on */

static bool lists_model(const char *list, unsigned model)
{
	char hex[16];

	snprintf(hex, sizeof(hex), "%02x", model);
	for (; *list; list += list[2] ? 3 : 2)
		if ((list[0] == '.' || list[0] == hex[0]) && (list[1] == '.' || list[1] == hex[1]))
			return true;
	return false;
}

static const struct family *find_family(const struct cpu_model *cpu, const char *pmu)
{
	for (const struct model *row = models; row < models + LENGTH(models); row++)
		if (row->vendor == cpu->vendor && row->family == cpu->family &&
		    !strcmp(row->pmu, pmu) && lists_model(row->models, cpu->model))
			return row->codes;
	return nullptr;
}

bool cache_has_code(const struct cpu_model *cpu, const char *pmu, uint64_t config)
{
	const struct family *family = find_family(cpu, pmu);

	for (unsigned level = 0; family && config && level < LEVEL_COUNT; level++)
		if (config == family->accesses.config || config == family->misses[level].config)
			return true;
	return false;
}

/* False, with the event untouched, unless the table has some type of core. */
static bool encode_from_table(const struct pmu_host *host, const struct cpu_model *cpu,
			      unsigned role, struct event *event)
{
	struct term terms[2] = {{.counter.core = true}, {.counter.core = true, .negative = true}};
	const struct code *code = nullptr;
	bool is_listed = false;

	for (unsigned core = 0; core < host->core_count; core++) {
		const struct family *family = find_family(cpu, host->cores[core].name);
		uint32_t type = host->cores[core].type;

		is_listed |= family != nullptr;
		if (!family || !family->misses[role / 2].config)
			continue;
		code = role ? &family->misses[(role - 1) / 2] : &family->accesses;
		terms[0].counter.on[core] = (struct encoding){true, type, {code->config}};
		terms[1].counter.on[core] = (struct encoding){true, type, {code->less}};
	}
	if (code) {
		event->term_count = code->less ? 2 : 1;
		memcpy(event->terms, terms, sizeof(terms));
		snprintf(event->counted, sizeof(event->counted), "%s", code->counted);
	} else if (is_listed) {
		event_refuse(event, "this CPU cannot tell one thread's use of %s",
			     roles[role].level);
	}
	return is_listed;
}

static bool some_core_lists(const struct pmu_host *host, const char *name)
{
	char text[PMU_TEXT_LIMIT];

	for (unsigned core = 0; core < host->core_count; core++)
		if (!pmu_read(host, text, PMU_DEVICES "/%s/events/%s", host->cores[core].name,
			      name))
			return true;
	return false;
}

static int encode(const struct spelling_request *request, unsigned index, struct event *event)
{
	const struct pmu_host *host = request->host;
	const struct role *role = &roles[index];
	struct cpu_model cpu = cpu_model_read(host);
	unsigned level = index / 2 + 1;

	if (!host->core_count) {
		event_refuse(event, NO_PMU);
	} else if (cpu.vendor == VENDOR_ARM) {
		const char *name = (cpu.is_neoverse ? role->on_neoverse : nullptr) ?: role->on_arm;

		if (some_core_lists(host, name))
			return event_from_formula(request, name, event);
		event_refuse(event, "this CPU does not count %s", name);
	} else if (cpu.cache_levels && level > cpu.cache_levels) {
		event_refuse(event, "this CPU has no %s", role->level);
	} else if (!encode_from_table(host, &cpu, index, event)) {
		/* "LLC" is L3 only with three levels. A hybrid's small cores may have two. */
		if (role->generic &&
		    (level == 1 || (level == cpu.cache_levels && host->core_count == 1)))
			return event_from_formula(request, role->generic, event);
		event_refuse(event, "no %s event is known for this CPU", role->level);
	}
	return 0;
}

static int resolve(const struct spelling_request *request, struct event *event)
{
	for (unsigned i = 0; i < ROLE_COUNT; i++) {
		if (strcasecmp(request->name, roles[i].name) != 0)
			continue;

		int code = encode(request, i, event);

		event->meaning = i % 2 ? MEANING_MISSES : MEANING_ACCESSES;
		event->resource = roles[i].level;
		return code;
	}
	return -ENOENT;
}

static int list(const struct pmu_host *host, name_visitor *visit, void *context)
{
	int code = 0;

	(void)host;
	for (size_t i = 0; !code && i < ROLE_COUNT; i++)
		code = visit(context, roles[i].name, roles[i].description);
	return code;
}

const struct spelling spelling_cache = {"cache", resolve, list};
