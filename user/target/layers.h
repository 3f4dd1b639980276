/* The files that an overlay hides once it has copied them up. */
#pragma once

#include "target/mappings.h"

/*
 * If `fd` is on an overlay that the process has mounted, looks in its lower layers for a file with
 * the mapping's path that `is_wanted` accepts. Gives a descriptor, or -1.
 */
int layers_open_lower(const struct mappings *mappings, const struct mapping *mapping, int fd,
		      bool (*is_wanted)(void *context, int fd), void *context);
