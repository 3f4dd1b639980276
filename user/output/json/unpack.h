/* json-c objects -> the fields of a snapshot. Values are checked; unknown members are skipped. */
#pragma once

#include "base/error.h"
#include "model/snapshot.h"
#include "output/json/members.h"

#include <json.h>

struct unpacker {
	struct snapshot *snapshot;
	struct error *error;
	char path[128]; /* where in the document it is, for messages */
};

/* Comes first, and once: counts are laid out by the events. */
int json_unpack_events(struct unpacker *unpacker, json_object *document);

/* Appends one item to the list `member` of the struct at `base`. */
int json_unpack_item(struct unpacker *unpacker, const struct member *member, json_object *item,
		     void *base);
int json_unpack_object(struct unpacker *unpacker, const struct member *members, json_object *object,
		       void *base);
