/* The markers of regionstat.h, from a file's USDT notes. */
#pragma once

#include "symbols/region_match.h"

struct marker_site {
	char *name;
	uint64_t address, mark; /* of its nop, and of its struct regionstat_mark_v1 */
	bool is_end;
};

struct marker_sites {
	ARRAY(struct marker_site) all; /* by name */
	struct code_point hand_over;   /* its semaphore is the file's anchor */
};

int markers_read(struct elf_file *file, struct marker_sites *sites);
void marker_sites_free(struct marker_sites *sites);
bool markers_exist(struct elf_file *file);

/* See region_kinds.h. */
int markers_find(const struct region_search *search, struct region_matches *matches);
int markers_list(struct elf_file *file, const char *pattern, struct region_names *names);
int markers_suggest(struct elf_file *file, const struct region_spec *spec, struct near_names *near);
