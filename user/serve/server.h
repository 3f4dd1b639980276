/* The loop of `serve`: signals, workers and scrapes, on one thread. */
#pragma once

#include "base/error.h"
#include "serve/agenda.h"

/* Fills a zeroed agenda, which is freed even after a failure. */
typedef int agenda_reader(void *context, struct agenda *agenda, struct error *error);

/* Serves until SIGINT or SIGTERM. Takes over the agenda's jobs. SIGHUP calls `read_agenda`. */
int server_run(struct agenda *agenda, agenda_reader *read_agenda, void *context,
	       struct error *error);
