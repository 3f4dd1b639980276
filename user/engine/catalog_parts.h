/* What the catalog's own files share. */
#pragma once

#include "engine/catalog.h"

/* files.c */
int catalog_check_path(const struct region_spec *spec, struct spec_state *state,
		       struct error *error);

/* Gives -EAGAIN if the process no longer maps it. */
int catalog_find_file(struct catalog *catalog, const struct mappings *mappings,
		      const struct mapping *mapping, struct file **found);

/* Reads the file at the mapping's path, which no process need map, and fills in the ID. */
int catalog_find_file_at(struct catalog *catalog, struct mapping *mapping);
void catalog_free_file(struct file *file);

/* numbering.c */

/* Gives USER_REGION_LIMIT if there is no room. */
int catalog_find_region(struct catalog *catalog, struct file *file, size_t spec,
			const struct region_match *match, uint32_t *number);
void catalog_free_region(struct region *region);

/* Their numbers can then be given out again. */
int catalog_release_region(struct catalog *catalog, uint32_t number);
int catalog_release_site(struct catalog *catalog, uint32_t number);

/* catalog.c */
void catalog_free_image(struct image **image);
