/*
 * A skeleton unit names the .dwo file with the rest of its DWARF. libdw joins the two only if it
 * opens that file itself, and the target chose the name. So before libdw reads the units, each
 * name in the tool's copy of the DWARF is pointed at one descriptor, /proc/self/fd/N. Each .dwo is
 * found inside the target's root, checked, and put behind that descriptor in its turn.
 */
#pragma once

#include "symbols/dwarf_copy.h"

struct skeletons {
	int fd;				 /* -1 at first */
	char path[DWARF_COPY_SLACK - 1]; /* of `fd` */
	ARRAY(const char *) names;
	struct lookup by_offset; /* of a skeleton's root DIE -> index in names */
};

/* If `copy` has skeletons, this closes and reopens its handle. */
int skeletons_redirect(struct skeletons *skeletons, struct dwarf_copy *copy, const char *path,
		       struct error *error);

/* The name that the skeleton had. NULL if it was not redirected, and so must not be joined. */
const char *skeletons_name(const struct skeletons *skeletons, Dwarf_Die *root);

/* Gives the root of the unit's other half, which is in `dwo_fd`. -ESTALE if it does not match. */
int skeletons_join(const struct skeletons *skeletons, Dwarf_CU *unit, int dwo_fd, Dwarf_Die *root);
void skeletons_free(struct skeletons *skeletons);
