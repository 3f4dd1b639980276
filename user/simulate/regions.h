/*
 * -r to the functions that bound each region. They are matched by address, as probes are, since
 * callgrind knows a function by only one of its names.
 */
#pragma once

#include "base/lookup.h"
#include "base/near.h"
#include "request/request.h"
#include "simulate/words.h"

#define NO_REGION SIZE_MAX

enum {
	PAIR_LIMIT = 64
};

/* A bit for each pair. */
typedef uint64_t pair_set;

struct simulated_region {
	char *name, *file, *build_id;
	bool is_partial; /* some of its calls cannot be seen */
};

/* What the entry of one function means. */
struct boundary {
	size_t region; /* that the function is, or NO_REGION */
	bool is_part;  /* it is entered from the function's own head */
	pair_set begins, ends;
};

struct simulated_regions {
	const struct request *request;
	ARRAY(struct simulated_region) all;
	ARRAY(size_t) pairs; /* into `all` */
	ARRAY(struct remark) remarks;
	/* For callgrind's options: where it must tell callers apart, and where it must dump. */
	word_list with_callers, with_dumps;
	bool has_functions;

	ARRAY(struct boundary) boundaries;
	struct lookup files, names, addresses; /* to a number, into `all`, into `boundaries` */
	size_t file_count;
	struct spec_state *specs;
	bool may_load_more;
};

/*
 * Searches the command and the libraries that it needs. Fails on a kind of region that cannot be
 * simulated, and on one that cannot match later. Free the regions in any case.
 */
int simulated_regions_begin(struct simulated_regions *regions, const struct request *request,
			    struct error *error);

/* Searches a file, unless that has been done. */
int simulated_regions_add_file(struct simulated_regions *regions, const char *path);

/* NULL if nothing begins or ends there. Valid until a file is added. */
const struct boundary *simulated_regions_at(const struct simulated_regions *regions,
					    const char *path, uint64_t address);

/* Fails if a region has matched in none of the files, or all that matched are refused. */
int simulated_regions_check(const struct simulated_regions *regions, struct error *error);
void simulated_regions_free(struct simulated_regions *regions);

/* Whether the only region is one function with one body, found in the linked files. */
static inline bool simulated_regions_are_one_function(const struct simulated_regions *regions)
{
	return regions->request->regions.count == 1 && regions->boundaries.count == 1 &&
	       !regions->pairs.count && regions->with_callers.count;
}

/* Whether -r of this kind can be simulated. */
bool simulated_regions_take(enum region_kind kind);
