/* json-c objects -> numbers, counts, latencies and their errors. */
#pragma once

#include "output/json/unpack.h"

/* Says that the member `name` is damaged. */
int unpack_fail(struct unpacker *unpacker, const char *name, const char *fault);

int unpack_whole(struct unpacker *unpacker, const char *name, json_object *value, uint64_t limit,
		 uint64_t *whole);
int unpack_share(struct unpacker *unpacker, const char *name, json_object *value, double limit,
		 double *share);

/* Reads the member `name` of `object`, and its siblings. */
int unpack_counts(struct unpacker *unpacker, const char *name, json_object *object,
		  struct count **counts);
int unpack_latency(struct unpacker *unpacker, json_object *object, struct histogram *latency);
int unpack_estimate(struct unpacker *unpacker, json_object *object, struct best_figures *best);

/* Comes once the rest of the row has been read from `object`. */
int unpack_region_error(struct unpacker *unpacker, json_object *object, struct region_row *row);
