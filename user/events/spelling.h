/* The ways to spell an event. Each has a file, and a row in the table in resolve.c. */
#pragma once

#include "events/event.h"

#define NO_PMU "this host has no hardware PMU"

/* Takes one name, and a line that describes it. A result other than 0 ends the listing. */
typedef int name_visitor(void *context, const char *name, const char *description);

struct spelling_request {
	const struct pmu_host *host;
	const char *name; /* without its modifiers */
	enum mode mode;	  /* what the modifiers said */
	struct error *error;
};

struct spelling {
	const char *title;
	/* Fills in the event, even if it is unavailable. -ENOENT: the name is not of this kind. */
	int (*resolve)(const struct spelling_request *request, struct event *event);
	int (*list)(const struct pmu_host *host, name_visitor *visit, void *context);
};

extern const struct spelling spelling_totals, spelling_generic;

/* Ends with NULL. */
extern const struct spelling *const spellings[];

/* Resolves a name with its modifiers and tries its counters. Offers near names on failure. */
int event_resolve(const struct pmu_host *host, const char *name, struct event *event,
		  struct error *error);

/* Adds a counter to the event's sum and returns it. */
struct counter *event_add_term(struct event *event, bool core);

struct named_set {
	const char *name, *members;
};

/* Ends with a NULL name. */
extern const struct named_set named_sets[];
