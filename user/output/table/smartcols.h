/* libsmartcols, with a table that is released when its variable goes out of scope. */
#pragma once

#include "base/cleanup.h"

#include <libsmartcols.h>

#define AUTO_SCOLS CLEANUP(cleanup_scols_table) struct libscols_table

static inline void cleanup_scols_table(struct libscols_table **table)
{
	scols_unref_table(*table);
}
