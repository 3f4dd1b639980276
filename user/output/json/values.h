/* Makes json-c values. A failure goes to writer->failed. */
#pragma once

#include "model/ratios.h"

#include <json.h>
#include <stdio.h>

struct json_writer {
	FILE *stream;
	const struct snapshot *snapshot;
	struct ratios ratios;
	ARRAY(char *) event_names; /* in valid UTF-8 */
	bool one_line;
	bool failed; /* json-c gives NULL both for null and for want of memory */
};

json_object *json_made(struct json_writer *writer, json_object *value);
json_object *json_number(struct json_writer *writer, uint64_t number);
json_object *json_real(struct json_writer *writer, double number);  /* null unless finite */
json_object *json_rough(struct json_writer *writer, double number); /* to a float's digits */
json_object *json_text(struct json_writer *writer, const char *text);

/* `name` is not copied. It must be valid UTF-8, new to the object, and outlive it. */
void json_put(struct json_writer *writer, json_object *object, const char *name,
	      json_object *value);
void json_put_any_name(struct json_writer *writer, json_object *object, const char *name,
		       json_object *value);
void json_append(struct json_writer *writer, json_object *array, json_object *value);

/* write_figures.c. These two put the member `name`, and its siblings. */
void json_put_count(struct json_writer *writer, json_object *object, const char *name,
		    struct count count);
void json_put_counts(struct json_writer *writer, json_object *object, const char *name,
		     const struct count *counts);

/* These put "error", if any figure of the row is not exact. */
void json_put_process_error(struct json_writer *writer, json_object *object,
			    const struct process_row *row);
void json_put_region_error(struct json_writer *writer, json_object *object,
			   const struct region_row *row);

/* The row's percentiles, with the buckets of `latency`, which is one of its two. */
json_object *json_latency(struct json_writer *writer, const struct region_row *row,
			  const struct histogram *latency);
