#include "top/board.h"

#include "base/cleanup.h"
#include "model/sum.h"
#include "output/text.h"
#include "output/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
	LONGEST_IDLE = 300 /* intervals, after which a region that is not called is forgotten */
};

static void entry_free(struct entry *entry)
{
	free(entry->identity);
	free(entry->label);
	histogram_free(&entry->latency);
	free(entry);
}

static struct entry *add_entry(struct board *board, char **identity, struct entry *process)
{
	size_t count = board->measures.list.count;
	struct entry *entry = calloc(1, sizeof(*entry) + count * sizeof(*entry->tracks));

	if (!entry || ARRAY_ADD(&board->entries, entry)) {
		free(entry);
		return nullptr;
	}
	entry->id = ++board->last_id;
	entry->identity = TAKE(*identity);
	entry->process = process;
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < HISTORY_LENGTH; j++)
			entry->tracks[i].history[j] = NAN;
	return lookup_set(&board->identities, entry->identity, strlen(entry->identity),
			  board->entries.count - 1)
		       ? nullptr
		       : entry;
}

/* Finds or makes the entry with this identity, and notes that it was seen. */
static struct entry *visit(struct board *board, char **identity, struct entry *process)
{
	struct entry *entry;
	size_t index;

	if (lookup_find(&board->identities, *identity, strlen(*identity), &index))
		entry = board->entries.items[index];
	else
		entry = add_entry(board, identity, process);
	if (entry)
		entry->seen_in = board->intervals;
	return entry;
}

static struct entry *visit_process(struct board *board, const struct task_info *task)
{
	AUTO_FREE char *identity = text_format("p%d/%d@%" PRIu64 "%s", task->pid, task->tid,
					       task->started_ns, task->pid ? "" : task->cgroup ?: "");

	return identity ? visit(board, &identity, nullptr) : nullptr;
}

static int set_label(struct entry *entry, char *raw)
{
	free(entry->label);
	entry->label = raw ? text_printable(raw) : nullptr;
	free(raw);
	return entry->label ? 0 : -ENOMEM;
}

static void track_add(struct track *track, struct reading reading)
{
	memmove(track->history, track->history + 1, sizeof(track->history) - sizeof(float));
	track->history[HISTORY_LENGTH - 1] =
		reading.applies && !reading.figure.at_least ? (float)reading.figure.value : NAN;
	track->now = reading;
}

static int update_process(struct board *board, const struct process_row *row)
{
	struct entry *entry = visit_process(board, &row->task);

	if (!entry)
		return -ENOMEM;
	for (size_t i = 0; i < board->measures.list.count; i++)
		track_add(&entry->tracks[i],
			  measure_process(&board->measures.list.items[i], row, &board->latest));
	return set_label(entry, task_words(&row->task, board->latest.by));
}

static int update_region(struct board *board, const struct region_row *row)
{
	struct entry *process = visit_process(board, &row->task), *entry;
	const char *key = key_word(&row->key);
	AUTO_FREE char *identity = nullptr;

	if (!process ||
	    (!process->label && set_label(process, task_words(&row->task, board->latest.by))))
		return -ENOMEM;
	identity = text_format("r%" PRIu64 " %d %zu %zu %s%s%s", process->id, row->key.kind,
			       strlen(row->name), strlen(key ?: ""), row->name, key ?: "",
			       row->file ?: "");
	entry = identity ? visit(board, &identity, process) : nullptr;
	if (!entry)
		return -ENOMEM;
	for (size_t i = 0; i < board->measures.list.count; i++)
		track_add(&entry->tracks[i],
			  measure_region(&board->measures.list.items[i], row, &board->latest));
	entry->was_sampled = region_coverage(row) != 1;
	figure_add(&entry->calls, region_calls(row));
	return set_label(entry, text_format("%s%s%s%s", row->name, key ? " " : "", key ?: "",
					    row->too_short ? " (!)" : ""))
		       ?: region_add_latency(&entry->latency, row);
}

static bool is_gone(const struct board *board, const struct entry *entry)
{
	if (!entry->process)
		return entry->seen_in != board->intervals;
	return is_gone(board, entry->process) || board->intervals - entry->seen_in > LONGEST_IDLE;
}

static void update_idle(struct board *board, struct entry *region)
{
	for (size_t i = 0; i < board->measures.list.count; i++)
		track_add(&region->tracks[i],
			  measure_idle_region(&board->measures.list.items[i], region->was_sampled));
}

/* Backwards, so that a region goes while its process is still there to ask. */
static void drop_gone(struct board *board)
{
	for (size_t i = board->entries.count; i--;) {
		struct entry *entry = board->entries.items[i];

		if (!is_gone(board, entry))
			continue;
		lookup_remove(&board->identities, entry->identity, strlen(entry->identity));
		entry_free(TAKE(board->entries.items[i]));
	}
}

static int close_gaps(struct board *board)
{
	size_t kept = 0;
	int status = 0;

	for (size_t i = 0; i < board->entries.count; i++) {
		struct entry *entry = board->entries.items[i];

		if (!entry)
			continue;
		if (kept != i)
			status = status
					 ?: lookup_set(&board->identities, entry->identity,
						       strlen(entry->identity), kept);
		board->entries.items[kept++] = entry;
	}
	board->entries.count = kept;
	return status;
}

int board_update(struct board *board, struct snapshot *snapshot)
{
	int status = 0;

	snapshot_free(&board->latest);
	board->latest = TAKE_OR(*snapshot, (struct snapshot){});
	if (!board->intervals++)
		status = measures_choose(&board->latest, board->has_regions, &board->measures);
	ARRAY_EACH(loss, &board->latest.lost)
		sum_add(&board->lost, loss->count);
	ARRAY_EACH(row, &board->latest.processes)
		status = status ?: update_process(board, row);
	ARRAY_EACH(row, &board->latest.regions)
		status = status ?: update_region(board, row);
	if (status)
		return status;
	drop_gone(board);
	status = close_gaps(board);
	ARRAY_EACH(each, &board->entries) {
		struct entry *entry = *each;

		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): close_gaps left no null. */
		entry->region_count = 0;
		if (!entry->process)
			continue;
		entry->process->region_count++;
		if (entry->seen_in != board->intervals)
			update_idle(board, entry);
	}
	return status;
}

void board_free(struct board *board)
{
	ARRAY_EACH(entry, &board->entries)
		entry_free(*entry);
	ARRAY_FREE(&board->entries);
	ARRAY_FREE(&board->measures.list);
	lookup_free(&board->identities);
	snapshot_free(&board->latest);
}
