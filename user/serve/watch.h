/* One target of the server: keeps its worker running, and its counters across workers. */
#pragma once

#include "serve/counters.h"
#include "serve/worker.h"

struct watch {
	struct job job;
	struct target_counters counters;
	struct worker worker;
	bool is_up;	 /* the worker has reported */
	bool was_tried;	 /* some worker has reported, or has failed */
	bool is_removed; /* it is to end with its worker */
	bool has_changed;
	/* When to start the worker, when to kill it, when it was asked to report; 0 for none. */
	uint64_t start_ns, kill_ns, asked_ns;
	uint64_t pause_ns; /* before the next try, after a failure */
	uint64_t reported_ns, accounted_ns, unwatched_ns, starts;
	struct error failure;	     /* of this worker */
	struct error logged_failure; /* of an earlier one, so that each try does not repeat it */
};

/* Takes over the job. A watch may be zeroed; one that measures the same goes on undisturbed. */
void watch_assign(struct watch *watch, struct job *job, uint64_t now_ns);
void watch_remove(struct watch *watch, uint64_t now_ns);
void watch_free(struct watch *watch);

/* Starts or kills the worker, if that is due. Returns when something next will be. */
uint64_t watch_step(struct watch *watch, uint64_t now_ns);

/* For when the worker's descriptor is readable. Fails if a required job has not started. */
int watch_read(struct watch *watch, uint64_t now_ns, struct error *error);

/* Asks for a report, unless one is coming or it is too soon. */
void watch_ask(struct watch *watch, uint64_t now_ns);

/* Until when a scrape should wait for the report; 0 if none is coming. */
uint64_t watch_answer_ns(const struct watch *watch);
