#include "simulate/events.h"

#include "base/cleanup.h"
#include "simulate/cost.h"

#define ONE(kind) (1U << COST_##kind)
#define L1_MISSES (ONE(L1_READ_MISSES) | ONE(L1_WRITE_MISSES))
#define LAST_MISSES (ONE(LAST_READ_MISSES) | ONE(LAST_WRITE_MISSES))
#define BRANCHES (ONE(CONDITIONALS) | ONE(INDIRECTS))
#define BRANCH_MISSES (ONE(CONDITIONAL_MISSES) | ONE(INDIRECT_MISSES))

static constexpr enum cache_level NO_CACHE = CACHE_L1I;
static constexpr enum cache_level LAST_LEVEL = CACHE_COUNT;

static const struct row {
	const char *names[3];
	struct simulated_event event;
	enum cache_level needs;
	const char *counted;
} ROWS[] = {
	/* clang-format off */
	{{"instructions", "PAPI_TOT_INS"}, {ONE(INSTRUCTIONS), NO_CACHE}, NO_CACHE, nullptr},
	{{"branches", "branch-instructions", "PAPI_BR_INS"}, {BRANCHES, NO_CACHE}, NO_CACHE,
	 "conditional and indirect branches, without returns"},
	{{"branch-misses", "PAPI_BR_MSP"}, {BRANCH_MISSES, NO_CACHE}, NO_CACHE, nullptr},
	{{"L1D-accesses", "PAPI_L1_DCA"}, {ONE(READS) | ONE(WRITES), CACHE_L1D}, CACHE_L1D, nullptr},
	{{"L1D-misses", "PAPI_L1_DCM"}, {L1_MISSES, CACHE_L1D}, CACHE_L1D, nullptr},
	{{"L2-accesses", "PAPI_L2_DCA"}, {L1_MISSES, CACHE_L1D}, CACHE_L2, nullptr},
	{{"L2-misses", "PAPI_L2_DCM"}, {LAST_MISSES, CACHE_L2}, CACHE_L2, nullptr},
	{{"L3-accesses", "PAPI_L3_DCA"}, {LAST_MISSES, CACHE_L2}, CACHE_L3, nullptr},
	{{"L3-misses", "PAPI_L3_DCM"}, {LAST_MISSES, CACHE_L3}, CACHE_L3, nullptr},
	{{"cache-misses"}, {LAST_MISSES, LAST_LEVEL}, CACHE_L2, "data misses of the last level"},
	{{"LLC-load-misses"}, {ONE(LAST_READ_MISSES), LAST_LEVEL}, CACHE_L2, nullptr},
	{{"LLC-store-misses"}, {ONE(LAST_WRITE_MISSES), LAST_LEVEL}, CACHE_L2, nullptr},
	{{"L1-dcache-loads"}, {ONE(READS), CACHE_L1D}, CACHE_L1D, nullptr},
	{{"L1-dcache-stores"}, {ONE(WRITES), CACHE_L1D}, CACHE_L1D, nullptr},
	{{"L1-dcache-load-misses", "PAPI_L1_LDM"}, {ONE(L1_READ_MISSES), CACHE_L1D}, CACHE_L1D, nullptr},
	{{"L1-dcache-store-misses"}, {ONE(L1_WRITE_MISSES), CACHE_L1D}, CACHE_L1D, nullptr},
	{{"L1-icache-load-misses", "PAPI_L1_ICM"}, {ONE(L1_FETCH_MISSES), CACHE_L1D}, CACHE_L1D, nullptr},
	/* clang-format on */
};

/* Only user mode is simulated, so ":u" changes nothing. */
static const struct row *find_row(const char *name)
{
	size_t length = strcspn(name, ":");

	if (name[length] && strcasecmp(name + length, ":u") != 0)
		return nullptr;
	for (const struct row *row = ROWS; row < ROWS + LENGTH(ROWS); row++)
		for (size_t i = 0; i < LENGTH(row->names) && row->names[i]; i++)
			if (!strncasecmp(name, row->names[i], length) && !row->names[i][length])
				return row;
	return nullptr;
}

bool simulated_event_exists(const char *name)
{
	return find_row(name);
}

int simulated_event_find(struct event_info *info, const struct geometry *geometry,
			 struct simulated_event *event)
{
	const struct row *row = find_row(info->name);

	*event = (struct simulated_event){};
	free(TAKE(info->counted));
	if (!row)
		return optional_copy(&info->reason, "it is not simulated");
	if (row->needs != NO_CACHE && !geometry->levels[row->needs].bytes)
		return optional_copy(&info->reason, "the simulated CPU has no such cache");
	*event = row->event;
	if (event->level == LAST_LEVEL)
		event->level = geometry->levels[CACHE_L3].bytes ? CACHE_L3 : CACHE_L2;
	return optional_copy(&info->reason, nullptr) ?: optional_copy(&info->counted, row->counted);
}
