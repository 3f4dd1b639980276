#include "tracker/unprobed.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "binaries/binaries.h"

#include <sys/param.h>

static const pid_t EVERY_PID = 0;

/* One process's unprobed time, while it is added to. */
struct entry {
	struct unprobed *unprobed;
	const struct process *process;
	struct unprobed_time *time; /* NULL until a file is missing */
};

void unprobed_restart(struct unprobed *unprobed)
{
	ARRAY_EACH(time, &unprobed->times)
		ARRAY_FREE(&time->files);
	ARRAY_FREE(&unprobed->times);
	lookup_free(&unprobed->index);
	unprobed->ended = 0;
	unprobed->from_ns = clock_ns(CLOCK_MONOTONIC);
}

const struct unprobed_time *unprobed_find(const struct unprobed *unprobed, pid_t pid)
{
	size_t index;

	return lookup_find(&unprobed->index, &EVERY_PID, sizeof(pid), &index) ||
			       lookup_find(&unprobed->index, &pid, sizeof(pid), &index)
		       ? &unprobed->times.items[index]
		       : nullptr;
}

/* What came before the last snapshot, or before the start, is not this one's concern. */
static uint64_t changed_since_ns(const struct entry *entry)
{
	return MAX(entry->process->changed_ns, entry->unprobed->from_ns);
}

/* A new process may have waited for most of that time, and then it has missed less. */
static uint64_t missed_ns(const struct entry *entry)
{
	uint64_t wall_ns = clock_ns(CLOCK_MONOTONIC) - changed_since_ns(entry);
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(entry->process->pid, &clock) || clock_gettime(clock, &used))
		return wall_ns;
	return MIN(wall_ns, (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec);
}

static int open_time(struct entry *entry)
{
	struct unprobed *unprobed = entry->unprobed;
	const struct process *process = entry->process;
	size_t index = unprobed->times.count;

	if (!lookup_find(&unprobed->index, &process->pid, sizeof(pid_t), &index) &&
	    (!ARRAY_PUSH(&unprobed->times) ||
	     lookup_set(&unprobed->index, &process->pid, sizeof(pid_t), index)))
		return -ENOMEM;
	entry->time = &unprobed->times.items[index];
	if (process->state != STATE_PROBED)
		entry->time->ns += missed_ns(entry);
	return 0;
}

static int add_file(struct entry *entry, const struct file *file)
{
	if (!entry->time && open_time(entry))
		return -ENOMEM;
	ARRAY_EACH(each, &entry->time->files)
		if (*each == file)
			return 0;
	return ARRAY_ADD(&entry->time->files, file);
}

/* A pair's region belongs to the file in which one of its halves was found first. */
static int add_plan(struct entry *entry, const struct file_plan *file_plan)
{
	const struct binaries *binaries = entry->unprobed->binaries;
	int status = 0;

	ARRAY_EACH(site, &file_plan->sites.all)
		status = status
				 ?: add_file(entry,
					     region_of_site(binaries, &binaries->sites.items[*site])
						     ->file);
	return status;
}

static bool was_probed(const struct entry *entry, const struct file *file)
{
	const struct file_set *probed = entry->process->probed;

	return file->is_retired || (probed && file_set_has_file(probed, file)) ||
	       (is_system_wide(file) && file->system_wide_ns < changed_since_ns(entry));
}

static int add_unprobed(struct entry *entry, const struct file_set *file_set, bool only_libraries)
{
	int status = 0;

	ARRAY_EACH(file_plan, &file_set->plans)
		if (!was_probed(entry, file_plan->file) &&
		    !(only_libraries && file_plan->file == executable_of(file_set)))
			status = status ?: add_plan(entry, file_plan);
	return status;
}

int unprobed_note_late(struct unprobed *unprobed, const struct process *process)
{
	return add_unprobed(&(struct entry){unprobed, process, nullptr}, process->file_set, false);
}

static void mark_regions(const struct binaries *binaries, const struct file_set *file_set,
			 bool *marks, bool mark)
{
	ARRAY_EACH(file_plan, &file_set->plans)
		ARRAY_EACH(site, &file_plan->sites.all)
			marks[binaries->sites.items[*site].region] = mark;
}

int unprobed_note_refused(struct unprobed *unprobed, const struct process *process)
{
	const struct binaries *binaries = unprobed->binaries;
	AUTO_FREE bool *is_gone = calloc(binaries->regions.all.count + 1, sizeof(*is_gone));
	struct entry entry = {unprobed, process, nullptr};
	int status = 0;

	if (!is_gone)
		return -ENOMEM;
	mark_regions(binaries, process->probed, is_gone, true);
	mark_regions(binaries, process->file_set, is_gone, false);
	for (size_t i = 0; !status && i < binaries->regions.all.count; i++)
		if (is_gone[i] &&
		    file_set_has_file(process->file_set, binaries->regions.all.items[i].file))
			status = add_file(&entry, binaries->regions.all.items[i].file);
	if (entry.time)
		entry.time->is_unbounded = true;
	return status;
}

int unprobed_note_unreliable(struct unprobed *unprobed, const struct process *process)
{
	const struct file_set *file_set = process->probed;
	struct entry entry = {unprobed, process, nullptr};
	int status = 0;

	ARRAY_EACH(file_plan, &file_set->plans)
		if (!is_system_wide(file_plan->file))
			status = status ?: add_plan(&entry, file_plan);
	if (entry.time)
		entry.time->is_unbounded = true;
	return status;
}

int unprobed_note_copies(struct unprobed *unprobed, pid_t pid)
{
	struct entry entry = {unprobed, &(struct process){.pid = pid, .state = STATE_PROBED},
			      nullptr};

	if (open_time(&entry))
		return -ENOMEM;
	entry.time->has_copies = true;
	return 0;
}

int unprobed_note_everything(struct unprobed *unprobed)
{
	struct entry entry = {unprobed, &(struct process){.pid = EVERY_PID, .state = STATE_PROBED},
			      nullptr};

	if (open_time(&entry))
		return -ENOMEM;
	*entry.time = (struct unprobed_time){
		.is_unbounded = true, .is_of_all_files = true, .is_of_all_processes = true};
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
int unprobed_note_unscanned(struct unprobed *unprobed, const struct process *process,
			    bool has_ended)
{
	struct entry entry = {unprobed, process, nullptr};
	bool is_known = process->state == STATE_FORKED;
	int status = is_known ? add_unprobed(&entry, process->file_set, false) : 0;

	ARRAY_EACH(file_set, &unprobed->binaries->file_sets)
		if (process->state != STATE_FORKED &&
		    file_id_equal(executable_of(*file_set)->id, process->executable)) {
			is_known = true;
			status = status ?: add_unprobed(&entry, *file_set, false);
		}
	ARRAY_EACH(file_set, &unprobed->binaries->file_sets)
		if (!is_known)
			status = status
					 ?: add_unprobed(&entry, *file_set,
							 process->executable.inode);
	if (entry.time)
		entry.time->is_unbounded |= has_ended;
	unprobed->ended +=
		has_ended && (entry.time || (!is_known && may_match_elsewhere(unprobed->binaries)));
	return status;
}
