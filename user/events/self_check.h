/*
 * Whether a counter that opens also counts. A hypervisor's event filter accepts an event and leaves
 * it at 0, and so does an Arm core for a cache that its chip lacks.
 */
#pragma once

#include "events/event.h"

/*
 * Counts the workload with each of the event's counters, on the type of core that this thread is
 * on. If one that must rise stays at 0, the event is lost on that type.
 */
void self_check(const struct pmu_host *host, struct event *event);
