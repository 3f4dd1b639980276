/* The loop of `serve`: signals, workers and scrapes, on one thread. */
#pragma once

#include "base/error.h"
#include "serve/server_plan.h"

/* Fills a zeroed plan, which is freed even after a failure. */
typedef int plan_reader(void *context, struct server_plan *plan, struct error *error);

/* Serves until SIGINT or SIGTERM. Takes over the plan's jobs. SIGHUP calls `read_plan`. */
int server_run(struct server_plan *plan, plan_reader *read_plan, void *context,
	       struct error *error);
