/* -r auto: profiles of a target -> the functions that account for most of them. No kernel. */
#pragma once

#include "model/profile.h"

enum survey_event {
	SURVEY_CPU,   /* in ns */
	SURVEY_WAITS, /* in ns, without those for a CPU; `observed` counts their begins and ends */
	SURVEY_FAULTS,
	SURVEY_EVENT_COUNT
};

struct survey {
	struct profile of[SURVEY_EVENT_COUNT];
	uint64_t elapsed_ns;
};

struct choice {
	ARRAY(char *) regions; /* as -r takes them; by event, and then the largest first */
};

/* With `names_programs`, every function of an ELF file is given as FILE:NAME. */
int choice_make(const struct survey *survey, bool names_programs, struct choice *choice);
void choice_free(struct choice *choice);
