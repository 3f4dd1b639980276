/* Keeps the perf counters and fault events open on every CPU that is online. */
#pragma once

#include "events/events.h"
#include "kernel/kernel.h"

struct cpus {
	struct kernel *kernel;
	struct event_set *events;
	bool pins_counters;
	ino_t *online_ids; /* for each CPU, as it was when its events were opened */
};

/* Fill in the fields above `online_ids` first. Events that open on no CPU become unavailable. */
int cpus_open(struct cpus *cpus, struct error *error);

/* Opens them on the CPUs that have come online. Returns how many those are. */
int cpus_update(struct cpus *cpus);
void cpus_close(struct cpus *cpus);
