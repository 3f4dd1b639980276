/* What the files of this folder share. */
#pragma once

#include "binaries/binaries.h"

/* files.c */
int binaries_check_path(const struct region_spec *spec, struct spec_state *state,
			struct error *error);

/* Gives -EAGAIN if the process no longer maps it. */
int binaries_find_file(struct binaries *binaries, const struct mappings *mappings,
		       const struct mapping *mapping, struct file **found);

/* Reads the file at the mapping's path, which no process need map, and fills in the ID. */
int binaries_find_file_at(struct binaries *binaries, struct mapping *mapping);
void binaries_free_file(struct file *file);

/* Learns which of the -r that are new to the file look in it. `root` is its process's, or -1. */
int binaries_find_naming_specs(struct binaries *binaries, struct file *file, int root);

/* Whether a -r looks in this file. */
bool binaries_spec_applies(const struct binaries *binaries, size_t index, const struct file *file);

/* numbering.c */

/* Gives USER_REGION_LIMIT if there is no room. */
int binaries_find_region(struct binaries *binaries, struct file *file, size_t spec,
			 const struct region_match *match, uint32_t *number);

/* The same for the region with that `key`, which this takes over. A new one gets a copy of `name`.
 */
int binaries_number_region(struct binaries *binaries, struct region region, const char *name,
			   uint32_t *number);
void binaries_free_region(struct region *region);

/* Their numbers can then be given out again. */
int binaries_release_region(struct binaries *binaries, uint32_t number);
int binaries_release_site(struct binaries *binaries, uint32_t number);

/* Equal sites get one number, whichever process they were planned for. */
int binaries_find_site(struct binaries *binaries, struct known_site known, uint32_t *number);

static inline size_t spare_sites(const struct binaries *binaries)
{
	return user_site_limit(binaries->kernel) -
	       (binaries->sites.count - binaries->spare_sites.count);
}

/* hidden_rivals.c */

/* Gives each rival of the file's new regions a hidden region. */
int binaries_add_rivals(struct binaries *binaries, struct file *file);

/* file_plans.c */

/* Plans the file's regions for processes like `file_set`, replacing what `file_plan` held. */
int binaries_plan_file(struct binaries *binaries, const struct file_set *file_set,
		       struct file *file, struct file_plan *file_plan);

/* file_sets.c */
void file_plan_free(struct file_plan *file_plan);
void binaries_free_file_set(struct file_set **file_set);
