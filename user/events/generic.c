/* perf's generic names, its cache matrix, and raw codes. */
#include "events/cpu_model.h"
#include "events/spelling.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic {
	const char *name, *alias;
	uint32_t type;
	uint32_t config;
	enum meaning meaning;
	const char *resource, *description;
} generics[] = {
	/* clang-format off */
	{"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), MEANING_CYCLES, nullptr,
	 "Core clock cycles"},
	{"instructions", nullptr, HARDWARE(INSTRUCTIONS), MEANING_INSTRUCTIONS, nullptr,
	 "Instructions retired"},
	{"cache-references", nullptr, HARDWARE(CACHE_REFERENCES), MEANING_ACCESSES, "cache",
	 "Accesses to the last level on Intel, L2 on AMD Zen, L1D on Arm"},
	{"cache-misses", nullptr, HARDWARE(CACHE_MISSES), MEANING_MISSES, "cache",
	 "Misses of the last level on Intel, L2 on AMD Zen, L1D on Arm"},
	{"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), MEANING_ACCESSES, "branch",
	 "Branch instructions retired"},
	{"branch-misses", nullptr, HARDWARE(BRANCH_MISSES), MEANING_MISSES, "branch",
	 "Mispredicted branches"},
	{"bus-cycles", nullptr, HARDWARE(BUS_CYCLES), MEANING_OTHER, nullptr,
	 "Bus clock cycles"},
	{"ref-cycles", nullptr, HARDWARE(REF_CPU_CYCLES), MEANING_OTHER, nullptr,
	 "Cycles at the nominal frequency"},
	{"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	 MEANING_OTHER, nullptr, "Cycles in which no instruction was issued"},
	{"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	 MEANING_OTHER, nullptr, "Cycles in which execution was stalled"},
	{"alignment-faults", nullptr, SOFTWARE(ALIGNMENT_FAULTS), MEANING_OTHER, nullptr,
	 "Unaligned accesses that the kernel fixed up"},
	{"emulation-faults", nullptr, SOFTWARE(EMULATION_FAULTS), MEANING_OTHER, nullptr,
	 "Instructions that the kernel emulated"},
	/* clang-format on */
};

enum {
	LOADS = 1 << PERF_COUNT_HW_CACHE_OP_READ,
	STORES = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
	PREFETCHES = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
};

/* Each resource is its own, since these events are not the ones behind the `cache` set. */
#define CACHE(name, operations, title)                                                             \
	{name, title, {name "-load", name "-store", name "-prefetch"}, operations}

static const struct cache {
	const char *name, *title, *resources[PERF_COUNT_HW_CACHE_OP_MAX];
	unsigned operations;
} caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] =
		CACHE("L1-dcache", LOADS | STORES | PREFETCHES, "L1 data cache"),
	[PERF_COUNT_HW_CACHE_L1I] = CACHE("L1-icache", LOADS | PREFETCHES, "L1 instruction cache"),
	[PERF_COUNT_HW_CACHE_LL] = CACHE("LLC", LOADS | STORES | PREFETCHES, "Last-level cache"),
	[PERF_COUNT_HW_CACHE_DTLB] = CACHE("dTLB", LOADS | STORES | PREFETCHES, "Data TLB"),
	[PERF_COUNT_HW_CACHE_ITLB] = CACHE("iTLB", LOADS, "Instruction TLB"),
	[PERF_COUNT_HW_CACHE_BPU] = CACHE("branch", LOADS, "Branch predictor"),
	[PERF_COUNT_HW_CACHE_NODE] = CACHE("node", LOADS | STORES | PREFETCHES, "Local memory"),
};

static const char *const plurals[] = {"loads", "stores", "prefetches"};

enum {
	CELL_COUNT = LENGTH(caches) * LENGTH(plurals) * 2
};

/* One cell of the matrix of cache, operation and result. */
struct cell {
	char name[32], alias[40], description[64];
	struct generic generic;
};

static bool cell_at(unsigned index, struct cell *cell)
{
	unsigned miss = index % 2, operation = index / 2 % LENGTH(plurals);
	unsigned id = index / 2 / LENGTH(plurals);
	const struct cache *cache = &caches[id];
	const char *resource = cache->resources[operation], *plural = plurals[operation];

	if (miss) {
		snprintf(cell->name, sizeof(cell->name), "%s-misses", resource);
		snprintf(cell->alias, sizeof(cell->alias), "%s-%s-misses", cache->name, plural);
	} else {
		snprintf(cell->name, sizeof(cell->name), "%s-%s", cache->name, plural);
		snprintf(cell->alias, sizeof(cell->alias), "%s", resource);
	}
	snprintf(cell->description, sizeof(cell->description), "%s: %s%s", cache->title, plural,
		 miss ? " that missed" : "");
	cell->generic = (struct generic){
		.name = cell->name,
		.alias = cell->alias,
		.type = PERF_TYPE_HW_CACHE,
		.config = id | operation << 8 | miss << 16,
		.meaning = miss ? MEANING_MISSES : MEANING_ACCESSES,
		.resource = resource,
		.description = cell->description,
	};
	return cache->operations & 1U << operation;
}

static const struct generic *generic_at(size_t index, struct cell *cell)
{
	if (index < LENGTH(generics))
		return &generics[index];
	return cell_at(index - LENGTH(generics), cell) ? &cell->generic : nullptr;
}

void event_add_generic(const struct pmu_host *host, uint32_t type, uint64_t config,
		       struct event *event)
{
	struct counter *counter =
		event_add_term(event, type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE ||
					      type == PERF_TYPE_RAW);

	for (unsigned core = 0; core < (counter->core ? host->core_count : 1); core++) {
		const struct core_pmu *pmu = &host->cores[core];
		struct encoding *encoding = &counter->on[core];

		*encoding = (struct encoding){true, type, {config}};
		/* Intel's hybrids must be told the PMU. Arm's go by the CPU, and 6.1 insists. */
		if (type == PERF_TYPE_RAW)
			encoding->type = pmu->type;
		else if (counter->core && !strncmp(pmu->name, "cpu_", 4))
			encoding->config[0] |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	}
}

bool event_raw_code(const char *name, uint64_t *code)
{
	if (name[0] != 'r' && name[0] != 'R')
		return false;

	const char *hex = name + (strncasecmp(name + 1, "0x", 2) ? 1 : 3);
	size_t digits = strspn(hex, "0123456789abcdefABCDEF");

	if (!digits || digits > 16 || hex[digits])
		return false;
	*code = strtoull(hex, nullptr, 16);
	return true;
}

/* What the kernel counts under these names is not every access, so it makes no hit ratio. */
static const struct misnomer {
	enum vendor vendor;
	const char *name, *counted;
} misnomers[] = {
	{VENDOR_AMD_ZEN, "dTLB-loads", "misses of the L1 data TLB, not accesses"},
	{VENDOR_AMD_ZEN, "iTLB-loads",
	 "misses of the L1 instruction TLB that hit in L2, not accesses"},
	{VENDOR_INTEL, "iTLB-loads",
	 "on most Intel cores, misses of the L1 instruction TLB that hit in L2, not accesses"},
};

static void correct_meaning(const struct pmu_host *host, const char *name, struct event *event)
{
	for (const struct misnomer *row = misnomers; row < misnomers + LENGTH(misnomers); row++) {
		if (strcmp(name, row->name) != 0 || cpu_model_read(host).vendor != row->vendor)
			continue;
		event->meaning = MEANING_OTHER;
		event->resource = nullptr;
		event_remark(event, row->counted);
	}
}

static int resolve(const struct spelling_request *request, struct event *event)
{
	const char *name = request->name;
	struct cell cell;
	uint64_t code;

	if (event_raw_code(name, &code)) {
		event_add_generic(request->host, PERF_TYPE_RAW, code, event);
		return 0;
	}
	for (size_t i = 0; i < LENGTH(generics) + CELL_COUNT; i++) {
		const struct generic *generic = generic_at(i, &cell);

		if (!generic || (strcasecmp(name, generic->name) != 0 &&
				 (!generic->alias || strcasecmp(name, generic->alias) != 0)))
			continue;
		event_add_generic(request->host, generic->type, generic->config, event);
		event->meaning = generic->meaning;
		event->resource = generic->resource;
		/* The one pair whose level differs from CPU to CPU. */
		if (generic->resource && !strcmp(generic->resource, "cache"))
			snprintf(event->counted, sizeof(event->counted), "%s",
				 generic->description);
		correct_meaning(request->host, generic->name, event);
		return 0;
	}
	return -ENOENT;
}

static int list(const struct pmu_host *host, name_visitor *visit, void *context)
{
	struct cell cell;
	int code = 0;

	(void)host;
	for (size_t i = 0; !code && i < LENGTH(generics) + CELL_COUNT; i++) {
		const struct generic *generic = generic_at(i, &cell);

		if (generic)
			code = visit(context, generic->name, generic->description);
	}
	return code;
}

const struct spelling spelling_generic = {"generic", resolve, list};
