#pragma once

#include <stddef.h>
#include <stdint.h>

/* A line of --dry-run. A region that cannot be probed has one, with no `role`. */
struct site_report {
	const char *region, *file, *role, *instruction, *why;
	uint64_t address, cost_ns;
	uint64_t least_call_ns, most_call_ns; /* of all the hits in one call of the region */
	bool stepped;
	bool is_rival;	   /* of a region; it is none itself */
	bool is_on_stacks; /* with no `role`: it is not refused */
};

typedef int site_viewer(void *context, const struct site_report *sites, size_t count);
