/* The rules by which something in a result stands out. */
#pragma once

#include "model/snapshot.h"
#include "output/document.h"

/* A region; or a process or the whole target, as a row with no name that is all self. */
struct subject {
	const struct snapshot *snapshot;
	const struct region_row *row;
	const char *name;
};

struct finding_rule {
	double (*weigh)(const struct subject *subject); /* 0 if there is nothing to say */
	void (*say)(struct document *document, const struct subject *subject);
	const char *command;		      /* to run next, */
	const char *for_region, *for_process; /* with these options */
};

/* Ends with a rule that has no `weigh`. */
extern const struct finding_rule finding_rules[];

/* Whether it ran for long enough to be worth a reader's time. */
bool subject_matters(const struct subject *subject);
