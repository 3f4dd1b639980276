#include "model/timeline.h"

#include <math.h>
#include <string.h>

static int add_amount(struct timeline *timeline, struct lookup *names, const char *name,
		      struct figure amount)
{
	size_t index = timeline->series.count, interval = timeline->elapsed_ns.count - 1;
	struct time_series *series;

	if (!lookup_find(names, name, strlen(name), &index) &&
	    (!ARRAY_PUSH(&timeline->series) || lookup_set(names, name, strlen(name), index)))
		return -ENOMEM;
	series = &timeline->series.items[index];
	series->estimated |= amount.estimated;
	if ((!series->points.count ||
	     series->points.items[series->points.count - 1].interval != interval) &&
	    ARRAY_ADD(&series->points, (struct timeline_point){interval, 0}))
		return -ENOMEM;
	series->points.items[series->points.count - 1].amount +=
		amount.at_least ? NAN : amount.value;
	return 0;
}

int timeline_add(struct timeline *timeline, const struct snapshot *snapshot)
{
	int status = ARRAY_ADD(&timeline->elapsed_ns, snapshot->elapsed_ns);

	ARRAY_EACH(row, &snapshot->processes)
		for (size_t i = 0; i < snapshot->events.count; i++)
			status = status
					 ?: add_amount(timeline, &timeline->events,
						       snapshot->events.items[i].name,
						       figure_of(count_at(row->total, i)));
	ARRAY_EACH(row, &snapshot->regions)
		status = status
				 ?: add_amount(timeline, &timeline->regions, row->name,
					       region_calls(row));
	return status;
}

const struct time_series *timeline_find(const struct timeline *timeline, const struct lookup *names,
					const char *name)
{
	size_t index;

	if (timeline->elapsed_ns.count < 2 || !lookup_find(names, name, strlen(name), &index))
		return nullptr;
	return &timeline->series.items[index];
}

void timeline_free(struct timeline *timeline)
{
	ARRAY_EACH(series, &timeline->series)
		ARRAY_FREE(&series->points);
	ARRAY_FREE(&timeline->series);
	ARRAY_FREE(&timeline->elapsed_ns);
	lookup_free(&timeline->events);
	lookup_free(&timeline->regions);
}
