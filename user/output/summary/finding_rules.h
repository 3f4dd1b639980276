/* The rules by which something in a result stands out. */
#pragma once

#include "model/snapshot.h"
#include "output/document.h"

/* At 50 for each ms, faults are a cost worth looking into. */
static constexpr double FAULTS_PER_NS = 50e-6;

/* What a finding is about: a region, or a process as a row with no name and self = total. */
struct finding_scope {
	const struct snapshot *snapshot;
	const struct region_row *row;
	const char *name;
};

struct finding_rule {
	double (*score)(const struct finding_scope *scope); /* 0 if there is nothing to say */
	void (*say)(struct document *document, const struct finding_scope *scope);
	const char *command;		      /* to run next, */
	const char *for_region, *for_process; /* with these options */
};

/* Ends with a rule that has no `score`. */
extern const struct finding_rule finding_rules[];

/* Whether the row ran for long enough that the rule's finding is worth a reader's time. */
bool finding_rule_applies(const struct finding_rule *rule, const struct finding_scope *scope);
