#include "budget/workloads.h"

double workload_unseen_ns(const struct workload *workload, const struct workload *program,
			  size_t region)
{
	if (region < workload->tracks.count)
		return workload->tracks.items[region].unseen_ns;
	if (region >= program->tracks.count || !program->work_ns)
		return 0;
	return workload->work_ns * program->tracks.items[region].unseen_ns / program->work_ns;
}

int workload_add_tracks(struct workload *workload, const struct workload *program, size_t count)
{
	for (size_t region = workload->tracks.count; region < count; region++) {
		struct track track = {};

		track_add_gap(&track, workload_unseen_ns(workload, program, region));
		if (ARRAY_ADD(&workload->tracks, track))
			return -ENOMEM;
	}
	return 0;
}

struct workload *workloads_find(const struct workloads *workloads, uint64_t id)
{
	size_t index;

	return lookup_find(&workloads->index, &id, sizeof(id), &index)
		       ? &workloads->all.items[index]
		       : nullptr;
}

struct workload *workloads_get(struct workloads *workloads, uint64_t id)
{
	struct workload *known = workloads_find(workloads, id);

	if (known)
		return known;
	if (ARRAY_ADD(&workloads->all, (struct workload){.id = id}) ||
	    lookup_set(&workloads->index, &id, sizeof(id), workloads->all.count - 1))
		return nullptr;
	return workloads_find(workloads, id);
}

static void free_tracks(struct workload *workload)
{
	ARRAY_EACH(track, &workload->tracks)
		track_free(track);
	ARRAY_FREE(&workload->tracks);
}

void workloads_sweep(struct workloads *workloads)
{
	size_t kept = 0;

	ARRAY_EACH(workload, &workloads->all) {
		if (!workload->is_kept) {
			lookup_remove(&workloads->index, &workload->id, sizeof(workload->id));
			free_tracks(workload);
			continue;
		}
		workload->is_kept = false;
		lookup_set(&workloads->index, &workload->id, sizeof(workload->id), kept);
		workloads->all.items[kept++] = *workload;
	}
	workloads->all.count = kept;
}

void workloads_restart(struct workloads *workloads)
{
	ARRAY_EACH(workload, &workloads->all) {
		workload->work_ns = 0;
		ARRAY_EACH(track, &workload->tracks)
			track_restart(track);
	}
}

void workloads_free(struct workloads *workloads)
{
	ARRAY_EACH(workload, &workloads->all)
		free_tracks(workload);
	ARRAY_FREE(&workloads->all);
	lookup_free(&workloads->index);
}
