/* The targets' counters -> Prometheus's text format. */
#pragma once

#include "serve/watch.h"

struct watches {
	ARRAY(struct watch) all;
};

/* `is_current` is false while the configuration on disk is one that was refused. */
int exposition_write(FILE *to, const struct watches *watches, bool is_current, uint64_t now_ns);
