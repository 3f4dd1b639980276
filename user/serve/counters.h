/* One target's counters: the sum of its workers' reports. Zeroed, they are empty. */
#pragma once

#include "base/lookup.h"
#include "serve/records.h"
#include "serve/server_plan.h"

/* An event that some worker has reported. */
struct event_column {
	char *event;
	char *metric; /* its part of a metric's name: page_faults_user, cpu_seconds */
	struct event_record facts;
	uint64_t report; /* the last one that had it */
	uint64_t uncounted_ns;
};

struct event_cell {
	struct event_counts counts;
	bool is_known;
};

/* The series that share one set of labels. */
struct series_group {
	enum record_kind kind;
	char *labels;
	size_t task_labels_length;
	bool has_key;
	bool has_calls; /* a region with no probes has none to export */
	uint64_t active_ns, report, uncertain_report; /* when something was last added */
	uint64_t uncertain_ns;
	struct row_counts counts;
	ARRAY(struct event_cell) cells; /* by column; later columns may have none yet */
};

struct target_counters {
	ARRAY(struct event_column) columns;
	ARRAY(struct series_group) entries;
	struct lookup indexes[RECORD_REFUSAL + 1]; /* of each kind of entry, by labels */
	uint64_t reports;
	uint64_t first_report; /* of the present settings */
	size_t series;	       /* that the processes and regions may have */
	struct summary_record last;
	struct overhead overhead;
	uint64_t lost;
};

/* Adds the records from `first` to its `summary`, and drops the series that have been idle. */
int counters_add(struct target_counters *counters, const struct record *first,
		 const struct record *summary, const struct series_limits *limits, uint64_t now_ns);

/* The target's settings have changed, so a region that is not called again may be gone. */
void counters_note_change(struct target_counters *counters);
void counters_free(struct target_counters *counters);

static inline bool counters_has_event(const struct target_counters *counters,
				      const struct event_column *column)
{
	return column->report == counters->reports && column->facts.is_available;
}
