/* What is special in Go's functions. */
#pragma once

#include "probes/flow.h"

/*
 * The last branch of the prologue's stack check, or NO_STEP if there is no check. A call goes
 * past it once, however often the stack is grown and the function started again.
 */
uint32_t go_stack_check(const struct flow *flow);

/* Whether this jump to the function's start follows a call that grew the stack. */
bool go_is_restart(const struct flow *flow, uint32_t jump);

/* Why calls cannot be tied to a goroutine, or NULL. */
const char *go_unmeasurable(const struct flow *flow);
