/* Names that stand for other events: `tsc`, and PAPI's presets. */
#include "events/cpu_model.h"
#include "events/spelling.h"

#define ANY(formula) {[VENDOR_OTHER] = (formula)}

static const struct preset {
	const char *name, *description;
	/* By vendor. VENDOR_OTHER's serves those that have none. */
	const char *formulas[VENDOR_COUNT];
	unsigned levels; /* of cache, which an Intel CPU must have for its formula to hold */
} presets[] = {
	/* clang-format off */
	{"tsc", "Ticks of the time-stamp counter while on a CPU (x86)", ANY("msr/tsc/"), 0},
	{"PAPI_TOT_CYC", "Cycles", ANY("cycles"), 0},
	{"PAPI_REF_CYC", "Cycles at the nominal frequency", ANY("ref-cycles"), 0},
	{"PAPI_TOT_INS", "Instructions", ANY("instructions"), 0},
	{"PAPI_BR_INS", "Branches", ANY("branches"), 0},
	{"PAPI_BR_MSP", "Mispredicted branches", ANY("branch-misses"), 0},
	{"PAPI_BR_PRC", "Rightly predicted branches", ANY("branches - branch-misses"), 0},
	{"PAPI_LD_INS", "Load instructions", {[VENDOR_INTEL] = "L1-dcache-loads", [VENDOR_AMD_ZEN] = "r0129", [VENDOR_ARM] = "ld_retired"}, 0},
	{"PAPI_SR_INS", "Store instructions", {[VENDOR_INTEL] = "L1-dcache-stores", [VENDOR_AMD_ZEN] = "r0229", [VENDOR_ARM] = "st_retired"}, 0},
	{"PAPI_TLB_DM", "Data TLB misses", {"dTLB-load-misses", [VENDOR_INTEL] = "dTLB-load-misses + dTLB-store-misses"}, 0},
	{"PAPI_TLB_IM", "Instruction TLB misses", ANY("iTLB-load-misses"), 0},
	{"PAPI_TLB_TL", "All TLB misses", ANY("PAPI_TLB_DM + PAPI_TLB_IM"), 0},
	{"PAPI_L1_DCA", "L1 data accesses", {"L1D-accesses", [VENDOR_INTEL] = "L1-dcache-loads + L1-dcache-stores"}, 0},
	{"PAPI_L1_DCM", "L1 data misses", {"L1D-misses", [VENDOR_INTEL] = "L1-dcache-load-misses"}, 0},
	{"PAPI_L1_DCH", "L1 data hits", ANY("PAPI_L1_DCA - PAPI_L1_DCM"), 0},
	{"PAPI_L1_LDM", "L1 load misses", {[VENDOR_INTEL] = "L1D-misses"}, 0},
	{"PAPI_L1_ICA", "L1 instruction accesses", ANY("L1-icache-loads"), 0},
	{"PAPI_L1_ICM", "L1 instruction misses", ANY("L1-icache-load-misses"), 0},
	{"PAPI_L1_TCM", "All L1 misses", ANY("PAPI_L1_DCM + PAPI_L1_ICM"), 0},
	{"PAPI_L2_DCA", "L2 data accesses", ANY("L2-accesses"), 0},
	{"PAPI_L2_DCM", "L2 data misses", ANY("L2-misses"), 0},
	{"PAPI_L2_DCH", "L2 data hits", ANY("L2-accesses - L2-misses"), 0},
	{"PAPI_L2_LDM", "L2 load misses", {[VENDOR_INTEL] = "L2-misses"}, 0},
	{"PAPI_L2_TCA", "All L2 accesses", {[VENDOR_INTEL] = "PAPI_L1_TCM", [VENDOR_AMD_ZEN] = "cache-references", [VENDOR_ARM] = "L2-accesses"}, 0},
	{"PAPI_L2_TCM", "All L2 misses", {[VENDOR_INTEL] = "cache-references", [VENDOR_AMD_ZEN] = "cache-misses", [VENDOR_ARM] = "L2-misses"}, 3},
	{"PAPI_L3_DCA", "L3 data accesses", ANY("L3-accesses"), 0},
	{"PAPI_L3_DCM", "L3 data misses", ANY("L3-misses"), 0},
	{"PAPI_L3_DCH", "L3 data hits", ANY("L3-accesses - L3-misses"), 0},
	{"PAPI_L3_LDM", "L3 load misses", {[VENDOR_INTEL] = "L3-misses"}, 0},
	{"PAPI_L3_TCA", "All L3 accesses", {[VENDOR_INTEL] = "cache-references", [VENDOR_ARM] = "L3-accesses"}, 3},
	{"PAPI_L3_TCM", "All L3 misses", {[VENDOR_INTEL] = "cache-misses", [VENDOR_ARM] = "L3-misses"}, 3},
	/* clang-format on */
};

/* A cache preset pairs by its own name: its formula may be the accesses of the level below. */
static void name_ratio(const char *name, struct event *event)
{
	static const char *const resources[] = {"PAPI_L1_DC", "PAPI_L1_IC", "PAPI_L1_TC",
						"PAPI_L2_DC", "PAPI_L2_TC", "PAPI_L3_DC",
						"PAPI_L3_TC"};

	for (size_t i = 0; i < LENGTH(resources); i++) {
		size_t length = strlen(resources[i]);

		if (strncmp(name, resources[i], length) != 0 || name[length] == 'H')
			continue;
		event->meaning = name[length] == 'A' ? MEANING_ACCESSES : MEANING_MISSES;
		event->resource = resources[i] + strlen("PAPI_");
	}
}

static int encode(const struct spelling_request *request, const struct preset *preset,
		  struct event *event)
{
	struct cpu_model cpu = cpu_model_read(request->host);
	const char *formula = preset->formulas[cpu.vendor] ?: preset->formulas[VENDOR_OTHER];
	int code = -ENOENT;

	if (formula && (cpu.vendor != VENDOR_INTEL || cpu.cache_levels >= preset->levels))
		code = event_from_formula(request, formula, event);
	/* Arm's events have names only on the cores that count them. */
	if (code == -ENOENT)
		event_refuse(event, request->host->core_count ? NOT_ON_CPU : NO_PMU);
	name_ratio(preset->name, event);
	return code == -ENOENT ? 0 : code;
}

static int resolve(const struct spelling_request *request, struct event *event)
{
	for (size_t i = 0; i < LENGTH(presets); i++)
		if (!strcasecmp(request->name, presets[i].name))
			return encode(request, &presets[i], event);
	return -ENOENT;
}

static int list(const struct pmu_host *host, name_visitor *visit, void *context)
{
	int code = 0;

	(void)host;
	for (size_t i = 0; !code && i < LENGTH(presets); i++)
		code = visit(context, presets[i].name, presets[i].description);
	return code;
}

const struct spelling spelling_presets = {"preset", resolve, list};
