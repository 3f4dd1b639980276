#include "model/collection.h"

#include "base/cleanup.h"

#include <inttypes.h>

static bool can_regroup(enum grouping saved, enum grouping wanted)
{
	return saved == wanted || wanted == BY_REGION || saved == BY_THREAD ||
	       (saved == BY_PROCESS && wanted != BY_THREAD);
}

static struct snapshot *sum_so_far(struct collection *collection)
{
	return collection->part_count > 1 ? &collection->merger.sum : &collection->first;
}

/* Starts the merger anew, from all that has been added. */
static int restart(struct collection *collection, enum grouping by)
{
	CLEANUP(snapshot_free)
	struct snapshot so_far = TAKE_OR(*sum_so_far(collection), (struct snapshot){});

	merger_free(&collection->merger);
	collection->merger = (struct merger){.by = by, .sequential = true};
	return merger_add(&collection->merger, &so_far);
}

static int add_further(struct collection *collection, const struct snapshot *snapshot,
		       bool begins_run)
{
	bool is_second_run = begins_run && collection->run_count == 2;
	bool keeps_run = collection->keeps_runs && collection->run_count > 1;
	enum grouping by = collection->regroups	       ? collection->by
			   : collection->run_count > 1 ? BY_REGION
						       : sum_so_far(collection)->by;
	int status = 0;

	if (keeps_run && is_second_run)
		status = runs_add_each(&collection->runs, sum_so_far(collection), true);
	if (!status && keeps_run)
		status = runs_add_each(&collection->runs, snapshot, begins_run);
	if (!status && (collection->part_count == 1 || by != collection->merger.by))
		status = restart(collection, by);
	return status ?: merger_add(&collection->merger, snapshot);
}

int collection_add(struct collection *collection, struct snapshot *snapshot, struct error *error)
{
	bool begins_run = run_begins(snapshot, &collection->last_interval);
	int status = 0;

	if (collection->regroups && !can_regroup(snapshot->by, collection->by))
		return error_set(error, -EINVAL,
				 "its rows were merged by %s, and cannot be split by %s",
				 grouping_words[snapshot->by], grouping_words[collection->by]);
	/* A thread's name is not its program's. */
	if (collection->regroups && collection->by == BY_COMM && snapshot->by == BY_THREAD &&
	    snapshot_group(snapshot, BY_PROCESS))
		return -ENOMEM;
	collection->run_count += begins_run;
	if (collection->run_count > 1)
		timeline_free(&collection->timeline); /* there is no one axis of time */
	else if (collection->keeps_timeline)
		status = timeline_add(&collection->timeline, snapshot);
	if (!collection->part_count)
		collection->first = TAKE_OR(*snapshot, (struct snapshot){});
	else if (!status)
		status = add_further(collection, snapshot, begins_run);
	collection->part_count++;
	return merger_explain(status, error);
}

void collection_end_run(struct collection *collection)
{
	collection->last_interval = 0;
}

int collection_finish(struct collection *collection, struct snapshot **sum)
{
	*sum = sum_so_far(collection);
	if (collection->regroups && collection->by != (*sum)->by)
		return snapshot_group(*sum, collection->by);
	if (collection->run_count == 1 || collection->keeps_runs)
		return 0;
	return snapshot_add_note(*sum,
				 "This is the sum of %" PRIu64 " runs, elapsed time included.",
				 collection->run_count);
}

void collection_free(struct collection *collection)
{
	timeline_free(&collection->timeline);
	runs_free(&collection->runs);
	snapshot_free(&collection->first);
	merger_free(&collection->merger);
}
