/* Runs the command under callgrind, and hands over the dumps. */
#pragma once

#include "simulate/dump.h"
#include "simulate/geometry.h"
#include "simulate/regions.h"

enum {
	CALLER_LIMIT = 256 /* in a context */
};

/* How a profile tells which lines ran inside a function. */
enum attribution {
	ATTRIBUTION_NONE,
	ATTRIBUTION_TOGGLE, /* callgrind counts only inside the one function */
	ATTRIBUTION_STACKS, /* it tells every function's callers apart, which is slow */
};

struct callgrind_options {
	char *const *command;
	const struct geometry *geometry;
	enum cache_level last_level; /* CACHE_L1I to simulate no cache */
	const struct simulated_regions *regions;
	enum attribution attribution;
	/* Gets each process's dumps in order, once all processes have ended. */
	int (*take)(void *context, const struct dump *dump);
	void (*say)(void *context, const char *message);
	void *context, *say_context;
};

struct callgrind_outcome {
	pid_t pid;
	int wait_status;
	bool was_interrupted;
	uint64_t lost_dumps, lost_processes;
	char complaint[400]; /* of valgrind's, or empty */
};

/* The words from "valgrind" to the command's last, and then NULL. Each is malloc'd. */
int callgrind_words(const struct callgrind_options *options, const char *folder, word_list *words);

/* Whether a dump at this symbol comes just before a fork, or before a new thread or process. */
bool callgrind_is_fork(const char *trigger);
bool callgrind_is_clone(const char *trigger);

int callgrind_run(const struct callgrind_options *options, struct callgrind_outcome *outcome,
		  struct error *error);
