/* --simulate: a request -> snapshots, from the command's run under callgrind. Needs no privilege.
 */
#pragma once

#include "request/request.h"

struct simulation {
	const struct request *request;
	const char *caches; /* as --caches gives them; NULL for this CPU's */
	int (*deliver)(void *context, struct snapshot *snapshot, struct error *error);
	void (*say)(void *context, const char *message);
	void *context;
};

/* `exit_status` is the command's, as a shell gives it, or -1. */
int simulate_run(const struct simulation *simulation, int *exit_status, struct error *error);

/* Why the request cannot be simulated, whatever its command does; or NULL. */
const char *simulate_refusal(const struct request *request);
