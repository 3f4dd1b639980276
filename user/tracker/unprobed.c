/* Records which files a process ran, or may have run, before they were probed in it. */
#include "placement/placement.h"

#include "base/cleanup.h"
#include "base/clock.h"

#include <sys/param.h>

/* One process's gap, while it is added to. */
struct entry {
	struct placement *placement;
	const struct process *process;
	struct gap *gap; /* NULL until a file is missing */
};

void placement_forget_gaps(struct placement *placement)
{
	ARRAY_EACH(gap, &placement->gaps)
		ARRAY_FREE(&gap->files);
	ARRAY_FREE(&placement->gaps);
	lookup_free(&placement->gap_index);
	placement->ended_unprobed = 0;
	placement->gaps_from_ns = clock_ns(CLOCK_MONOTONIC);
}

const struct gap *placement_gap(const struct placement *placement, pid_t pid)
{
	size_t index;

	return lookup_find(&placement->gap_index, &pid, sizeof(pid), &index)
		       ? &placement->gaps.items[index]
		       : nullptr;
}

/* What came before the last snapshot, or before the start, is not this one's concern. */
static uint64_t changed_since_ns(const struct entry *entry)
{
	return MAX(entry->process->changed_ns, entry->placement->gaps_from_ns);
}

/* A new process may have waited for most of its gap, and then it has missed less. */
static uint64_t missed_ns(const struct entry *entry)
{
	uint64_t wall_ns = clock_ns(CLOCK_MONOTONIC) - changed_since_ns(entry);
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(entry->process->pid, &clock) || clock_gettime(clock, &used))
		return wall_ns;
	return MIN(wall_ns, (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec);
}

static int open_gap(struct entry *entry)
{
	struct placement *placement = entry->placement;
	const struct process *process = entry->process;
	size_t index = placement->gaps.count;

	if (!lookup_find(&placement->gap_index, &process->pid, sizeof(pid_t), &index) &&
	    (!ARRAY_PUSH(&placement->gaps) ||
	     lookup_set(&placement->gap_index, &process->pid, sizeof(pid_t), index)))
		return -ENOMEM;
	entry->gap = &placement->gaps.items[index];
	if (process->changed_ns)
		entry->gap->ns += missed_ns(entry);
	return 0;
}

static int add_file(struct entry *entry, const struct file *file)
{
	if (!entry->gap && open_gap(entry))
		return -ENOMEM;
	ARRAY_EACH(each, &entry->gap->files)
		if (*each == file)
			return 0;
	return ARRAY_ADD(&entry->gap->files, file);
}

/* A pair's region belongs to the file in which one of its halves was found first. */
static int add_layout(struct entry *entry, const struct file_plan *file_plan)
{
	const struct binaries *binaries = entry->placement->binaries;
	int status = 0;

	ARRAY_EACH(site, &file_plan->sites.all)
		status = status
				 ?: add_file(entry,
					     binaries->regions
						     .items[binaries->sites.items[*site].region]
						     .file);
	return status;
}

static bool was_probed(const struct entry *entry, const struct file *file)
{
	const struct file_set *probed = entry->process->probed;

	return file->is_retired || (probed && file_set_has_file(probed, file)) ||
	       (file->system_wide.file && file->system_wide_ns < changed_since_ns(entry));
}

static int add_unprobed(struct entry *entry, const struct file_set *file_set, bool only_libraries)
{
	int status = 0;

	ARRAY_EACH(file_plan, &file_set->plans)
		if (!was_probed(entry, file_plan->file) &&
		    !(only_libraries && file_plan->file == file_set->files.items[0]))
			status = status ?: add_layout(entry, file_plan);
	return status;
}

int placement_note_late(struct placement *placement, const struct process *process)
{
	return add_unprobed(&(struct entry){placement, process, nullptr}, process->file_set, false);
}

static void mark_regions(const struct binaries *binaries, const struct file_set *file_set, bool *marks,
			 bool mark)
{
	ARRAY_EACH(file_plan, &file_set->plans)
		ARRAY_EACH(site, &file_plan->sites.all)
			marks[binaries->sites.items[*site].region] = mark;
}

int placement_note_refused(struct placement *placement, const struct process *process)
{
	const struct binaries *binaries = placement->binaries;
	AUTO_FREE bool *is_gone = calloc(binaries->regions.count + 1, sizeof(*is_gone));
	struct entry entry = {placement, process, nullptr};
	int status = 0;

	if (!is_gone)
		return -ENOMEM;
	mark_regions(binaries, process->probed, is_gone, true);
	mark_regions(binaries, process->file_set, is_gone, false);
	for (size_t i = 0; !status && i < binaries->regions.count; i++)
		if (is_gone[i] && file_set_has_file(process->file_set, binaries->regions.items[i].file))
			status = add_file(&entry, binaries->regions.items[i].file);
	if (entry.gap)
		entry.gap->is_unbounded = true;
	return status;
}

int placement_note_blind(struct placement *placement, const struct process *process)
{
	const struct file_set *file_set = process->probed;
	struct entry entry = {placement, process, nullptr};
	int status = 0;

	ARRAY_EACH(file_plan, &file_set->plans)
		if (!file_plan->file->system_wide.file)
			status = status ?: add_layout(&entry, file_plan);
	if (entry.gap)
		entry.gap->is_unbounded = true;
	return status;
}

int placement_note_copies(struct placement *placement, const struct process *process)
{
	struct entry entry = {placement, process, nullptr};

	if (!process->has_copies)
		return 0;
	if (open_gap(&entry))
		return -ENOMEM;
	entry.gap->has_copies = true;
	return 0;
}

static bool may_match_elsewhere(const struct binaries *binaries)
{
	for (size_t i = 0; i < binaries->request->regions.count; i++)
		if (!binaries->request->regions.items[i].file || !binaries->specs[i].has_file)
			return true;
	return false;
}

/* It may have mapped whatever its program has been seen with; a new program, any library. */
int placement_note_unseen(struct placement *placement, const struct process *process,
			  bool has_ended)
{
	struct entry entry = {placement, process, nullptr};
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool is_known = process->is_fresh_fork;
	int status = is_known ? add_unprobed(&entry, process->file_set, false) : 0;

	ARRAY_EACH(file_set, &placement->binaries->file_sets)
		if (!process->is_fresh_fork &&
		    file_id_equal((*file_set)->files.items[0]->id, process->program)) {
			is_known = true;
			binaries_mark_used(*file_set, now_ns);
			status = status ?: add_unprobed(&entry, *file_set, false);
		}
	ARRAY_EACH(file_set, &placement->binaries->file_sets)
		if (!is_known)
			status = status ?: add_unprobed(&entry, *file_set, process->program.inode);
	if (entry.gap)
		entry.gap->is_unbounded |= has_ended;
	placement->ended_unprobed +=
		has_ended && (entry.gap || (!is_known && may_match_elsewhere(placement->binaries)));
	return status;
}

int placement_note_open_gaps(struct placement *placement)
{
	int status = 0;

	ARRAY_EACH(each, &placement->processes) {
		const struct process *process = *each;

		if (process->changed_ns && !process->will_stop && !process->is_before_exec)
			status = status ?: placement_note_unseen(placement, process, false);
		status = status ?: placement_note_copies(placement, process);
		if (process->probed && process->scope.is_short)
			status = status ?: placement_note_blind(placement, process);
	}
	return status;
}

int placement_describe_gaps(const struct placement *placement, struct snapshot *snapshot)
{
	int status = snapshot_add_loss(snapshot, "processes that ended before they could be probed",
				       placement->ended_unprobed);
	bool is_late = false;

	ARRAY_EACH(gap, &placement->gaps)
		is_late |= gap->files.count;
	if (!status && placement->binaries->is_short_of_fds)
		status = snapshot_add_note(
			snapshot,
			"Some processes were not probed, for lack of open files.\n  raise the limit with ulimit -n");
	if (status || !is_late)
		return status;
	return snapshot_add_note(
		snapshot, "Some processes ran for a time without their probes, as a new child "
			  "does for a moment. Calls that they made then are missing.");
}
