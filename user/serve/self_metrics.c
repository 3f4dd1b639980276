/* How the targets and the server are doing, and what they cost. */
#include "serve/metrics_writer.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "serve/labels.h"

#define FIELD(name) offsetof(struct watch, name)

/* A row with no help goes on with the family above it. */
static const struct {
	const char *name, *type, *label;
	size_t field;
	enum unit unit;
	const char *help;
} TARGET_FIGURES[] = {
	{"target_regions", "gauge", nullptr, FIELD(counters.last.regions), UNIT_COUNT,
	 "Regions that are measured, whether or not they were called."},
	{"target_series", "gauge", nullptr, FIELD(counters.series), UNIT_COUNT,
	 "Series that count against max-series."},
	{"target_max_series", "gauge", nullptr, FIELD(job.limits.most), UNIT_COUNT,
	 "New series past this number are added to the overflow series."},
	{"target_starts_total", "counter", nullptr, FIELD(starts), UNIT_COUNT,
	 "Starts of the target's worker."},
	{"target_unwatched_seconds_total", "counter", nullptr, FIELD(unwatched_ns), UNIT_NS,
	 "Time for which nothing was counted, because no worker was measuring."},
	{"target_lost_total", "counter", nullptr, FIELD(counters.lost), UNIT_COUNT,
	 "Measurements that were dropped, for all reasons."},
	{"overhead_base_seconds_total", "counter", nullptr, FIELD(counters.overhead.base_ns),
	 UNIT_NS,
	 "What the budget is a share of: the target's CPU time, or the elapsed time if that is more."},
	{"overhead_seconds_total", "counter", ",part=\"probes\"",
	 FIELD(counters.overhead.probes_ns), UNIT_NS,
	 "CPU time spent on measuring. Probes and hooks are their hits times a cost for each."},
	{nullptr, nullptr, ",part=\"hooks\"", FIELD(counters.overhead.hooks_ns), UNIT_NS, nullptr},
	{nullptr, nullptr, ",part=\"worker\"", FIELD(counters.overhead.tool_ns), UNIT_NS, nullptr},
};

static void write_figures(struct metrics_writer *writer)
{
	for (size_t i = 0; i < LENGTH(TARGET_FIGURES); i++) {
		if (TARGET_FIGURES[i].help)
			metrics_begin_family(writer, TARGET_FIGURES[i].name, TARGET_FIGURES[i].type,
					     TARGET_FIGURES[i].help, nullptr);
		ARRAY_EACH(watch, &writer->watches->all)
			metrics_write_count(
				writer,
				(struct series_id){.watch = watch,
						   .labels = TARGET_FIGURES[i].label},
				*(const uint64_t *)((const char *)watch + TARGET_FIGURES[i].field),
				TARGET_FIGURES[i].unit);
	}
}

static void write_states(struct metrics_writer *writer, uint64_t now_ns)
{
	metrics_begin_family(writer, "target_up", "gauge",
			     "Whether the target's worker is measuring.", nullptr);
	ARRAY_EACH(watch, &writer->watches->all)
		metrics_write_count(writer, (struct series_id){.watch = watch}, watch->is_up,
				    UNIT_COUNT);
	metrics_begin_family(writer, "target_age_seconds", "gauge",
			     "How old the target's figures are.", nullptr);
	ARRAY_EACH(watch, &writer->watches->all)
		if (watch->counters.reports)
			metrics_write_count(writer, (struct series_id){.watch = watch},
					    now_ns - watch->reported_ns, UNIT_NS);
	metrics_begin_family(writer, "overhead_budget_ratio", "gauge",
			     "The overhead budget, unless it is off.", nullptr);
	ARRAY_EACH(watch, &writer->watches->all)
		if (watch->counters.last.overhead.budget > 0)
			metrics_write_real(writer, (struct series_id){.watch = watch},
					   watch->counters.last.overhead.budget);
	metrics_begin_family(writer, "region_refused", "gauge",
			     "A region that is not measured, and why.", nullptr);
	ARRAY_EACH(watch, &writer->watches->all)
		ARRAY_EACH(entry, &watch->counters.entries)
			if (entry->kind == RECORD_REFUSAL)
				metrics_write_count(
					writer,
					(struct series_id){.watch = watch, .labels = entry->labels},
					1, UNIT_COUNT);
}

typedef void event_writer(struct metrics_writer *writer, struct series_id series,
			  const struct event_column *column);

static void write_counted_ratio(struct metrics_writer *writer, struct series_id series,
				const struct event_column *column)
{
	metrics_write_real(writer, series, column->facts.is_available ? column->facts.running : 0);
}

static void write_uncounted_time(struct metrics_writer *writer, struct series_id series,
				 const struct event_column *column)
{
	metrics_write_count(writer, series, column->uncounted_ns, UNIT_NS);
}

static int write_events(struct metrics_writer *writer, event_writer *write_event)
{
	ARRAY_EACH(watch, &writer->watches->all)
		ARRAY_EACH(column, &watch->counters.columns) {
			AUTO_FREE char *label = labels_one("event", column->event);

			if (!label)
				return -ENOMEM;
			if (column->report == watch->counters.reports)
				write_event(writer,
					    (struct series_id){.watch = watch, .labels = label},
					    column);
		}
	return 0;
}

/* Writes nothing if the process has gone. */
static void write_memory(struct metrics_writer *writer, const struct watch *watch)
{
	AUTO_FCLOSE FILE *pages = nullptr;
	char path[32] = "/proc/self/statm";
	size_t resident;

	if (watch)
		snprintf(path, sizeof(path), "/proc/%d/statm", watch->worker.pid);
	pages = fopen(path, "re");
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	if (pages && fscanf(pages, "%*u %zu", &resident) == 1)
		metrics_write_count(writer, (struct series_id){.watch = watch},
				    resident * getpagesize(), UNIT_BYTES);
}

int metrics_write_self(struct metrics_writer *writer, bool is_current, uint64_t now_ns)
{
	int status;

	write_states(writer, now_ns);
	write_figures(writer);
	metrics_begin_family(
		writer, "event_counted_ratio", "gauge",
		"1 if the event is exact, 0 if unavailable, else the share of time it is scaled up from.",
		nullptr);
	status = write_events(writer, write_counted_ratio);
	metrics_begin_family(
		writer, "event_uncounted_seconds_total", "counter",
		"Time for which the event was unavailable, and its counters stood still.", nullptr);
	status = status ?: write_events(writer, write_uncounted_time);
	metrics_begin_family(writer, "target_resident_bytes", "gauge",
			     "Resident memory of the target's worker, without its BPF maps.",
			     nullptr);
	ARRAY_EACH(watch, &writer->watches->all)
		write_memory(writer, watch);
	metrics_begin_family(writer, "server_resident_bytes", "gauge",
			     "Resident memory of the server.", nullptr);
	write_memory(writer, nullptr);
	metrics_begin_family(writer, "server_cpu_seconds_total", "counter",
			     "CPU time of the server, without its workers.", nullptr);
	metrics_write_count(writer, (struct series_id){}, clock_ns(CLOCK_PROCESS_CPUTIME_ID),
			    UNIT_NS);
	metrics_begin_family(
		writer, "config_last_reload_successful", "gauge",
		"0 if the last reload was refused, and the earlier configuration runs on.",
		nullptr);
	metrics_write_count(writer, (struct series_id){}, is_current, UNIT_COUNT);
	metrics_begin_family(writer, "build_info", "gauge", "The version of regionstat.", nullptr);
	metrics_write_count(writer, (struct series_id){.labels = ",version=\"" VERSION "\""}, 1,
			    UNIT_COUNT);
	return status;
}
