/* What the engine has delivered and the screen's thread has not taken yet. */
#pragma once

#include "engine/engine.h"
#include "model/merger.h"

#include <pthread.h>

struct mailbox {
	int wake_fd; /* readable when there is something new */
	pthread_mutex_t lock;
	struct merger waiting; /* intervals add up, so a slow or paused screen loses none */
	char *message;
	bool is_closed;
};

struct mail {
	struct snapshot snapshot; /* without events if there is none */
	char *message;		  /* optional */
	bool is_last;
};

int mailbox_open(struct mailbox *mailbox);
struct sink mailbox_sink(struct mailbox *mailbox);

/* Says that nothing more will come. */
void mailbox_close(struct mailbox *mailbox);

/* With `is_paused` the intervals stay, unless they have grown too large to keep. */
struct mail mailbox_take(struct mailbox *mailbox, bool is_paused);
void mailbox_free(struct mailbox *mailbox);
