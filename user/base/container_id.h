/* How container runtimes name cgroups. */
#pragma once

#include <stddef.h>

/*
 * If a cgroup's name is ID or RUNTIME-ID.scope, points `id` at the ID and returns its number of
 * hex digits. Returns 0 for any other name.
 */
size_t container_id_in(const char *name, const char **id);
