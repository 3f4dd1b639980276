/* A file that is checked now and replaced whole later, or a stream that is written as it is. */
#pragma once

#include "base/error.h"

#include <stdio.h>

struct destination {
	FILE *stream;
	bool owned;
	char *name;	 /* for messages */
	char *path;	 /* what is still to be replaced; NULL if writes go straight through */
	char *temporary; /* the stream's name until then, where it must have one */
};

/* Opens `path`, or takes `stream` if there is none; "-" is stdout. Free it after a failure too. */
int destination_open(struct destination *destination, const char *path, FILE *stream,
		     struct error *error);

/* Call before writing to `destination->stream`. */
int destination_begin(struct destination *destination, struct error *error);

/* Reports any write error so far, then puts the file in place. Later writes extend it. */
int destination_publish(struct destination *destination, struct error *error);

/* A file that was never published vanishes, and the old one stays. */
void destination_free(struct destination *destination);
