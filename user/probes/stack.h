/* Follows the stack pointer, the frame pointer and the return address through a function. */
#pragma once

#include "probes/flow.h"

struct depths stack_after(const struct flow *flow, const struct step *step);

/* The depth of the memory that the step reads or writes, or UNKNOWN_DEPTH. */
int32_t stack_depth_of_operand(const struct architecture *architecture, const struct step *step);

/* Once every step has its depths: sets what the flow says of its stack and return address. */
void stack_review(struct flow *flow);

/* Whether it loads again each callee-saved register that it changes, as the C convention asks. */
bool stack_restores_registers(const struct flow *flow);

/* x86-64: whether it reaches its frame only at known depths, and gives its address to nothing. */
bool stack_is_private(const struct flow *flow);
