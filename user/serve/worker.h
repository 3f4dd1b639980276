/*
 * A process that runs the engine for one target. So a target has its own budget and maps, a reload
 * leaves the others alone, and a file that crashes the readers stops no other target.
 */
#pragma once

#include "engine/engine.h"
#include "serve/records.h"

/* The server's end. A zeroed one is not running. */
struct worker {
	pid_t pid;
	int fd; /* its pipe; and once that has closed, its pidfd */
	bool is_exiting;
	char *buffer;
	size_t capacity, filled;
	size_t taken, scanned; /* where the next message starts, and how far it is known to go on */
};

/* A message or a failure, which is one record; or a report, whose last is its summary. */
struct worker_message {
	const struct record *first, *last;
};

/* Runs this program with `arguments`. It sends a first report as soon as it measures. */
int worker_start(struct worker *worker, char *const *arguments);
void worker_ask(const struct worker *worker);

/* Reads what has come, which voids earlier messages. Gives -EPIPE once it has exited. */
int worker_read(struct worker *worker);
bool worker_next(struct worker *worker, struct worker_message *message);

/* Returns its wait status. */
int worker_reap(struct worker *worker);

/* The worker's end: measures until SIGTERM or the end of the server, and reports on stdout. */
int worker_run(const struct request *request, unsigned labels);
