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

/* Whether a name or glob selects a marker. */
bool marker_name_matches(const char *pattern, const char *name);

/* Appends a match for each marker that `pattern` selects. */
int markers_find(struct elf_file *file, const char *pattern, struct region_matches *matches);

int markers_suggest(struct elf_file *file, struct near_names *near);
bool markers_exist(struct elf_file *file);
