/* Which functions may have their return address replaced. See also process_is_safe_for_uretprobes.
 */
#pragma once

#include "probes/planner.h"

/* Why the function may have a uretprobe, or null if it may not. */
const char *uretprobe_allowed_because(struct planner *planner, const struct flow *flow);
