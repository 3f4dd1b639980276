/* The table of --dry-run. */
#pragma once

#include "engine/engine.h"

/* Prints on stdout. It has the form of a sink's show_sites, and ignores `context`. */
int stat_show_sites(void *context, const struct site_report *sites, size_t count);
