/* Snapshots for the tests of model/ and output/. Each function fails the test if it cannot work. */
#pragma once

#include "base/cleanup.h"
#include "model/snapshot.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define AUTO_SNAPSHOT CLEANUP(snapshot_free) struct snapshot

/* The events of sample_empty. */
enum {
	WALL,
	CPU,
	FAULTS,
	MAJOR,
	READ,
	CYCLES, /* unavailable */
};

struct snapshot sample_empty(void);

/* Add events before rows. */
struct event_info *sample_event(struct snapshot *snapshot, const char *name, enum unit unit);

/* Ran for 1 s of 2, and took `faults`. */
struct process_row *sample_process(struct snapshot *snapshot, pid_t pid, const char *comm,
				   uint64_t faults);

/* Each call completed, and took `each_ns`, all of it on the CPU and none in another region. */
struct region_row *sample_region(struct snapshot *snapshot, pid_t pid, const char *name,
				 uint64_t calls, uint64_t each_ns, uint64_t faults);

/* Makes the row one in `factor` of its calls. Each estimate gets `noise` as a share of it. */
struct region_row *sample_estimate(const struct snapshot *snapshot, struct region_row *row,
				   uint64_t factor, float noise);

/* Makes the row's figures lower bounds. */
struct region_row *sample_bounds(const struct snapshot *snapshot, struct region_row *row);

/* What json_read makes of the text, which must be one result. */
struct snapshot sample_read(const char *json);

/* Uses every field of a snapshot. One seed gives one snapshot. */
struct snapshot sample_random(unsigned seed);

/* What output_write prints, malloc'd. A `width` of 0 is a pipe. */
char *sample_render(struct snapshot *snapshot, const char *format, const char *sort,
		    unsigned width);

/* Compares with each run of spaces in `text` taken as one. */
bool text_has(const char *text, const char *part);

#define assert_has(text, part)                                                                     \
	(text_has(text, part) ? (void)0 : (fprintf(stderr, "no '%s' in:\n%s", part, text), fail()))
#define assert_lacks(text, part)                                                                   \
	(text_has(text, part) ? (fprintf(stderr, "'%s' is in:\n%s", part, text), fail()) : (void)0)
