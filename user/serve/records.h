/*
 * What a worker tells the server, through a pipe. Both run one binary, so structs go as they are.
 * A report is its events, then its rows, losses and refusals, then its summary.
 */
#pragma once

#include "model/snapshot.h"

#include <stdio.h>

enum record_kind {
	RECORD_PROCESS, /* text: labels; body: a row_record */
	RECORD_REGION,	/* the same */
	RECORD_LOSS,	/* text: labels; body: a row_record, with the count in `calls` */
	RECORD_REFUSAL, /* text: labels; body: a row_record of zeros */
	RECORD_EVENT,	/* text: its name; body: an event_record */
	RECORD_SUMMARY, /* body: a summary_record */
	RECORD_MESSAGE, /* text */
	RECORD_FAILURE, /* text; the worker then ends */
};

/* Its body follows, and then its text with a NUL, padded to a multiple of 8 bytes. */
struct record {
	uint64_t kind, body_size, text_size;
};

/* Bucket N holds the calls below 2^(N + 7) ns: 128 ns to 69 s. The last one holds the rest. */
enum {
	DURATION_FIRST_BIT = 7,
	DURATION_BUCKETS = 31
};

struct row_counts {
	uint64_t calls, calls_error, observed_calls, abandoned, long_waits;
	uint64_t duration_ns, durations[DURATION_BUCKETS];
};

struct row_record {
	uint64_t task_labels_length; /* how much of the labels names the process */
	bool has_key, has_calls;
	bool is_uncertain; /* some figure is only a bound */
	struct row_counts counts;
	struct event_counts {
		uint64_t value; /* the best figure, or COUNT_UNKNOWN */
		uint64_t error; /* half of its 95% interval */
	} events[];
};

struct event_record {
	double running; /* the least share of the time that it was counted in any row */
	enum unit unit;
	bool is_available;
};

struct summary_record {
	uint64_t elapsed_ns, regions;
	struct overhead overhead;
	bool is_sampled; /* the budget took some region's probes out, or may have */
};

/* Failures to write show in ferror(to). */
int records_write_report(FILE *to, const struct snapshot *snapshot, unsigned labels);
void records_write_text(FILE *to, enum record_kind kind, const char *text);

static inline const void *record_body(const struct record *record)
{
	return record + 1;
}

static inline const char *record_text(const struct record *record)
{
	return (const char *)(record + 1) + record->body_size;
}

static inline size_t record_size(const struct record *record)
{
	return sizeof(*record) + record->body_size + record->text_size;
}

static inline const struct record *record_next(const struct record *record)
{
	return (const void *)((const char *)record + record_size(record));
}
