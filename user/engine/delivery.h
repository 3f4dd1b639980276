/* Hands snapshots and messages to the front end on another thread, so the loop never blocks. */
#pragma once

#include "engine/engine.h"

#include <pthread.h>

struct delivery_item {
	char *message; /* or NULL for the snapshot */
	struct snapshot snapshot;
};

struct delivery {
	const struct sink *sink;
	enum grouping by;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t arrived;
	ARRAY(struct delivery_item) queue;
	size_t taken;
	bool is_running, is_ending;
	int status;
	struct error error;
};

int delivery_start(struct delivery *delivery, const struct sink *sink, enum grouping by);

/* Takes over the snapshot, which is grouped on the way. Fails if an earlier delivery has. */
int delivery_send(struct delivery *delivery, struct snapshot *snapshot);
int delivery_say(struct delivery *delivery, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Whether so much is waiting that the next snapshot should wait too, and cover more time. */
bool delivery_is_behind(struct delivery *delivery);

/* Waits until all is delivered. Fails, and words `error`, if any delivery did. */
int delivery_finish(struct delivery *delivery, struct error *error);
