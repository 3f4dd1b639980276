/* The ways to spell an event. Each has a file, and a row in the table in resolve.c. */
#pragma once

#include "events/event.h"

#define NO_PMU "this host has no hardware PMU"
#define NOT_ON_CPU "this CPU does not count it"
#define SHARED_PMU "it is counted for a whole chip, and cannot be given to a thread"

/* Takes one name, and a line that describes it. A result other than 0 ends the listing. */
typedef int name_visitor(void *context, const char *name, const char *description);

struct spelling_request {
	const struct pmu_host *host;
	const char *name; /* without its modifiers */
	enum mode mode;	  /* what the modifiers said */
	struct error *error;
	int (*resolve_part)(const struct spelling_request *request, struct event *event);
};

struct spelling {
	const char *title;
	/* Fills in the event, even if it is unavailable. -ENOENT: the name is not of this kind. */
	int (*resolve)(const struct spelling_request *request, struct event *event);
	int (*list)(const struct pmu_host *host, name_visitor *visit, void *context);
};

extern const struct spelling spelling_totals, spelling_generic, spelling_cache, spelling_presets,
	spelling_sysfs, spelling_libpfm;

/* Ends with NULL. */
extern const struct spelling *const spellings[];

/* Resolves a name with its modifiers and tries its counters. Offers near names on failure. */
int event_resolve(const struct pmu_host *host, const char *name, struct event *event,
		  struct error *error);

/* Gives its counters their mode, and finds on which types of core they count, if on any. */
void event_try(const struct pmu_host *host, enum mode mode, struct event *event);

/* Cuts ":u", ":k" or ":uk" off a name. After pmu/terms/ the colon is optional. */
enum mode event_cut_modifiers(char *name);

/* Makes the event what a formula of other names says, such as "branches - branch-misses". */
int event_from_formula(const struct spelling_request *request, const char *formula,
		       struct event *event);

/* Adds a counter of one of perf's own types, for every type of core if it is in hardware. */
void event_add_generic(const struct pmu_host *host, uint32_t type, uint64_t config,
		       struct event *event);

/* Whether a name is a raw code such as r01c2. */
bool event_raw_code(const char *name, uint64_t *code);

struct cpu_model;

/* Whether the `cache` set counts accesses or misses with this code, on this x86 PMU. */
bool cache_has_code(const struct cpu_model *cpu, const char *pmu, uint64_t config);

/* Whether libpfm4 has the names in this CPU's manual. */
bool libpfm_knows_cpu(void);

struct named_set {
	const char *name, *members;
};

/* Ends with a NULL name. */
extern const struct named_set named_sets[];
