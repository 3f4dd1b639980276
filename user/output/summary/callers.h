/* The start of a stack, as one line. */
#pragma once

#include "model/profile.h"

/*
 * As "memset < fill < parse < main", from the innermost. It goes on to the program's own code, and
 * leaves out what is in between. NULL without memory.
 */
char *callers_line(const struct profile *profile, uint32_t frame);
