/* What the server is to do, with every setting checked. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct series_limits {
	size_t most;
	uint64_t idle_ns;
};

/* One target. */
struct job {
	char *name;
	ARRAY(char *) arguments; /* the command line of its worker, with a final NULL */
	struct series_limits limits;
	bool names_pids;  /* so it is never started twice: a PID may be another's by then */
	bool is_required; /* the server ends if it cannot start */
};

struct address {
	char host[256]; /* empty for every interface */
	char port[6];
};

struct server_plan {
	struct address address;
	ARRAY(struct job) jobs;
};

/* Whether both would start a worker with the same arguments. */
bool job_measures_alike(const struct job *a, const struct job *b);
void job_free(struct job *job);
void server_plan_free(struct server_plan *plan);
