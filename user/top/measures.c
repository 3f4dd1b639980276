#include "top/measures.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "model/latency.h"
#include "output/table/shorten.h"
#include "output/text.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
	GROWTH_WIDTH = sizeof("+1.23MiB") - 1
};

static int add(struct measures *measures, struct measure measure, const char *group)
{
	AUTO_FREE char *printable = text_printable(group);

	if (!printable)
		return -ENOMEM;
	snprintf(measure.group, sizeof(measure.group), "%s", printable);
	return ARRAY_ADD(&measures->list, measure);
}

static int add_event(struct measures *measures, const struct snapshot *snapshot, size_t event,
		     bool rate, bool per_call)
{
	const struct event_info *info = &snapshot->events.items[event];
	struct measure measure = {MEASURE_RATE, event, info->unit,
				  .title = info->unit == UNIT_NS ? "%" : "/s"};
	int status = rate ? add(measures, measure, info->name) : 0;

	measure.kind = MEASURE_PER_CALL;
	measure.title = "/call";
	return status ?: per_call ? add(measures, measure, info->name) : 0;
}

static int add_calls(struct measures *measures)
{
	return add(measures, (struct measure){MEASURE_CALLS, .title = "/s"}, "calls")
		?: add(measures, (struct measure){MEASURE_PER_CALL, .unit = UNIT_NS, .title = "/call"}, "wall-time")
		?: add(measures, (struct measure){MEASURE_P99, .unit = UNIT_NS, .title = "p99"}, "wall-time");
}

static int add_resident(struct measures *measures)
{
	return add(measures,
		   (struct measure){MEASURE_RESIDENT, .unit = UNIT_BYTES, .title = "size"},
		   "resident")
		       ?: add(measures,
			      (struct measure){MEASURE_GROWTH, .unit = UNIT_BYTES, .title = "/s",
					       .width = GROWTH_WIDTH, .brief_width = GROWTH_WIDTH},
			      "resident");
}

static int add_ratios(struct measures *measures, const struct snapshot *snapshot)
{
	CLEANUP(ratios_free) struct ratios ratios = {};
	int status = ratios_find(snapshot, &ratios);

	ARRAY_EACH(ratio, &ratios.list)
		status = status
				 ?: add(measures,
					(struct measure){MEASURE_RATIO, .ratio = *ratio,
							 .title = ""},
					ratio->name);
	return status;
}

enum rank {
	RANK_ASKED,
	RANK_COUNT,
	RANK_TIME, /* no rate: a process's off-CPU time only reflects its thread count */
};

static int add_rank(struct measures *measures, const struct snapshot *snapshot, enum rank rank,
		    size_t cpu, bool has_regions)
{
	int status = 0;

	for (size_t event = 1; !status && event < snapshot->events.count; event++) {
		const struct event_info *info = &snapshot->events.items[event];

		if (info->reason || rank != (info->asked	     ? RANK_ASKED
					     : info->unit == UNIT_NS ? RANK_TIME
								     : RANK_COUNT))
			continue;
		status = add_event(measures, snapshot, event, event != cpu && rank != RANK_TIME,
				   has_regions);
	}
	return status;
}

int measures_choose(const struct snapshot *snapshot, bool has_regions, struct measures *measures)
{
	size_t cpu = 0;
	int status;

	snapshot_find_event(snapshot, "cpu-time", &cpu);
	status = add(measures, (struct measure){MEASURE_RATE, cpu, UNIT_NS, .title = "%"}, cpu ? "CPU" : "wall")
		?: (has_regions ? add_calls(measures) : 0)
		?: add_rank(measures, snapshot, RANK_ASKED, cpu, has_regions)
		?: add_ratios(measures, snapshot)
		?: (has_regions ? 0 : add_resident(measures))
		?: add_rank(measures, snapshot, RANK_COUNT, cpu, has_regions)
		?: add_rank(measures, snapshot, RANK_TIME, cpu, has_regions);
	if (status || !has_regions)
		return status;
	return add_resident(measures)
		       ?: add(measures, (struct measure){MEASURE_COVERAGE, .title = "%"},
			      "coverage");
}

size_t measures_find(const struct measures *measures, const char *name)
{
	if (!strcmp(name, "cpu-time"))
		return 0;
	ARRAY_EACH(measure, &measures->list)
		if (!strcmp(measure->group, name))
			return measure - measures->list.items;
	return SIZE_MAX;
}

static struct measure_value rate(const struct measure *measure, struct figure amount,
				 uint64_t elapsed_ns)
{
	amount = figure_scale(amount, measure->unit == UNIT_NS ? 1 : (double)NS_PER_S);
	return (struct measure_value){
		figure_divide(amount, (struct figure){.value = (double)elapsed_ns}), true};
}

struct measure_value measure_process(const struct measure *measure, const struct process_row *row,
				     const struct snapshot *snapshot)
{
	if (measure->kind == MEASURE_RATE)
		return rate(measure, figure_of(count_at(row->total, measure->event)),
			    snapshot->elapsed_ns);
	if (measure->kind == MEASURE_RESIDENT && process_has_resident(row))
		return (struct measure_value){{.value = (double)row->resident_bytes}, true};
	if (measure->kind == MEASURE_GROWTH && process_has_resident(row))
		return rate(measure, (struct figure){.value = (double)row->resident_growth_bytes},
			    snapshot->elapsed_ns);
	if (measure->kind == MEASURE_RATIO)
		return (struct measure_value){ratio_of(&measure->ratio, row->total), true};
	return (struct measure_value){{.value = NAN}, false};
}

struct measure_value measure_region(const struct measure *measure, const struct region_row *row,
				    const struct snapshot *snapshot)
{
	switch (measure->kind) {
	case MEASURE_RATE:
		return rate(measure, region_total(row, measure->event), snapshot->elapsed_ns);
	case MEASURE_RATIO:
		return (struct measure_value){ratio_of_region(&measure->ratio, row), true};
	case MEASURE_PER_CALL:
		return (struct measure_value){region_per_call(row, measure->event),
					      region_has_mean(row)};
	case MEASURE_CALLS:
		return rate(measure, region_calls(row), snapshot->elapsed_ns);
	case MEASURE_P99:
		return (struct measure_value){region_quantile(row, 0.99), row->completed};
	case MEASURE_RESIDENT:
	case MEASURE_GROWTH:
		return (struct measure_value){{.value = NAN}, false};
	case MEASURE_COVERAGE:
		break;
	}
	return (struct measure_value){region_shown_coverage(row), true};
}

struct measure_value measure_idle_region(const struct measure *measure, bool was_sampled)
{
	if (measure->kind != MEASURE_RATE && measure->kind != MEASURE_CALLS)
		return (struct measure_value){{.value = NAN}, false};
	return (struct measure_value){{.value = was_sampled ? NAN : 0}, true};
}

struct short_text measure_text(const struct measure *measure, struct measure_value value)
{
	struct figure figure = value.figure;

	if (!value.applies)
		return (struct short_text){""};
	if (measure->kind == MEASURE_GROWTH)
		return units_growth(round(figure.value));
	if (measure->kind == MEASURE_RATIO)
		return units_ratio(figure, measure->ratio.kind);
	if (measure->kind == MEASURE_COVERAGE ||
	    (measure->kind == MEASURE_RATE && measure->unit == UNIT_NS))
		return units_percent(figure);
	return units_amount(figure, measure->unit);
}

struct measure_value measure_brief(struct measure_value value)
{
	struct figure *figure = &value.figure;

	if (!figure->estimated && !figure->at_least && figure->bias > 0 &&
	    figure->bias < figure->value)
		*figure = (struct figure){figure->value, .estimated = true};
	return value;
}

static size_t width_with_error(const struct measure *measure, struct measure_value value)
{
	return figure_error(value.figure) > 0 ? text_width(measure_text(measure, value).text) : 0;
}

void measure_make_room(struct measure *measure, struct measure_value value)
{
	measure->width = MAX(measure->width, width_with_error(measure, value));
	measure->brief_width =
		MAX(measure->brief_width, width_with_error(measure, measure_brief(value)));
}
