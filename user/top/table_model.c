#include "top/table_model.h"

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

static void entry_free(struct table_entry *entry)
{
	free(entry->identity);
	free(entry->label);
	free(entry->name);
	merger_free(&entry->so_far);
	free(entry);
}

static struct table_entry *add_entry(struct table_model *model, char **identity,
				     struct table_entry *process)
{
	size_t count = model->measures.list.count;
	struct table_entry *entry = calloc(1, sizeof(*entry) + count * sizeof(*entry->cells));

	if (!entry || ARRAY_ADD(&model->entries, entry)) {
		free(entry);
		return nullptr;
	}
	entry->id = ++model->last_id;
	entry->identity = TAKE(*identity);
	entry->process = process;
	entry->so_far.by = BY_REGION;
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < HISTORY_LENGTH; j++)
			entry->cells[i].history[j] = NAN;
	return lookup_set(&model->identities, entry->identity, strlen(entry->identity),
			  model->entries.count - 1)
		       ? nullptr
		       : entry;
}

/* Finds or makes the entry with this identity, and notes that it was seen. */
static struct table_entry *visit(struct table_model *model, char **identity,
				 struct table_entry *process)
{
	struct table_entry *entry;
	size_t index;

	if (lookup_find(&model->identities, *identity, strlen(*identity), &index))
		entry = model->entries.items[index];
	else
		entry = add_entry(model, identity, process);
	if (entry)
		entry->seen_in = model->intervals;
	return entry;
}

static struct table_entry *visit_process(struct table_model *model, const struct task_info *task)
{
	const char *name = task->pid ? nullptr : task->cgroup ?: task->comm;
	AUTO_FREE char *identity = text_format("p%d/%d@%" PRIu64 " %s", task->pid, task->tid,
					       task->started_ns, name ?: "");
	struct table_entry *entry = identity ? visit(model, &identity, nullptr) : nullptr;

	if (!entry || optional_copy(&entry->name, name))
		return nullptr;
	entry->pid = task->pid;
	return entry;
}

static int set_label(struct table_entry *entry, char *raw)
{
	free(entry->label);
	entry->label = raw ? text_printable(raw) : nullptr;
	free(raw);
	return entry->label ? 0 : -ENOMEM;
}

static void cell_add(struct cell_history *cell, struct measure_value value)
{
	memmove(cell->history, cell->history + 1, sizeof(cell->history) - sizeof(float));
	cell->history[HISTORY_LENGTH - 1] =
		value.applies && !value.figure.at_least ? (float)value.figure.value : NAN;
	cell->now = value;
}

static int update_process(struct table_model *model, const struct process_row *row)
{
	struct table_entry *entry = visit_process(model, &row->task);

	if (!entry)
		return -ENOMEM;
	ARRAY_EACH(measure, &model->measures.list) {
		struct measure_value value = measure_process(measure, row, &model->latest);

		cell_add(&entry->cells[measure - model->measures.list.items], value);
		measure_make_room(measure, value);
	}
	return set_label(entry, task_words(&row->task, model->latest.by));
}

static int update_region(struct table_model *model, const struct region_row *row)
{
	struct table_entry *process = visit_process(model, &row->task), *entry;
	const char *key = key_word(&row->key);
	AUTO_FREE char *identity = nullptr;

	if (!process ||
	    (!process->label && set_label(process, task_words(&row->task, model->latest.by))))
		return -ENOMEM;
	identity = text_format("r%" PRIu64 " %d %zu %zu %s%s%s", process->id, row->key.kind,
			       strlen(row->name), strlen(key ?: ""), row->name, key ?: "",
			       row->file ?: "");
	entry = identity ? visit(model, &identity, process) : nullptr;
	if (!entry)
		return -ENOMEM;
	ARRAY_EACH(measure, &model->measures.list) {
		struct measure_value value = measure_region(measure, row, &model->latest);

		cell_add(&entry->cells[measure - model->measures.list.items], value);
		measure_make_room(measure, value);
	}
	entry->was_sampled = region_is_estimated(row);
	return set_label(entry, text_format("%s%s%s", row->name, key ? " " : "", key ?: ""))
		       ?: merger_begin(&entry->so_far, &model->latest) ?: merger_add_region(&entry->so_far, row);
}

static bool is_gone(const struct table_model *model, const struct table_entry *entry)
{
	if (!entry->process)
		return entry->seen_in != model->intervals;
	return is_gone(model, entry->process) || model->intervals - entry->seen_in > LONGEST_IDLE;
}

static void update_idle(struct table_model *model, struct table_entry *region)
{
	for (size_t i = 0; i < model->measures.list.count; i++)
		cell_add(&region->cells[i],
			 measure_idle_region(&model->measures.list.items[i], region->was_sampled));
}

/* Backwards, so that a region is checked before its process is freed. */
static void drop_gone(struct table_model *model)
{
	for (size_t i = model->entries.count; i--;) {
		struct table_entry *entry = model->entries.items[i];

		if (!is_gone(model, entry))
			continue;
		lookup_remove(&model->identities, entry->identity, strlen(entry->identity));
		entry_free(TAKE(model->entries.items[i]));
	}
}

static int compact_entries(struct table_model *model)
{
	size_t kept = 0;
	int status = 0;

	for (size_t i = 0; i < model->entries.count; i++) {
		struct table_entry *entry = model->entries.items[i];

		if (!entry)
			continue;
		if (kept != i)
			status = status
					 ?: lookup_set(&model->identities, entry->identity,
						       strlen(entry->identity), kept);
		model->entries.items[kept++] = entry;
	}
	model->entries.count = kept;
	return status;
}

int table_model_update(struct table_model *model, struct snapshot *snapshot)
{
	int status = 0;

	snapshot_free(&model->latest);
	model->latest = TAKE_OR(*snapshot, (struct snapshot){});
	if (!model->intervals++)
		status = measures_choose(&model->latest, model->has_regions, &model->measures);
	ARRAY_EACH(loss, &model->latest.lost)
		sum_add(&model->lost, loss->count);
	ARRAY_EACH(row, &model->latest.processes)
		status = status ?: update_process(model, row);
	ARRAY_EACH(row, &model->latest.regions)
		status = status ?: update_region(model, row);
	if (status)
		return status;
	drop_gone(model);
	status = compact_entries(model);
	ARRAY_EACH(each, &model->entries) {
		struct table_entry *entry = *each;

		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no null is left. */
		entry->region_count = 0;
		if (!entry->process)
			continue;
		entry->process->region_count++;
		if (entry->seen_in != model->intervals)
			update_idle(model, entry);
	}
	return status;
}

void table_model_free(struct table_model *model)
{
	ARRAY_EACH(entry, &model->entries)
		entry_free(*entry);
	ARRAY_FREE(&model->entries);
	ARRAY_FREE(&model->measures.list);
	lookup_free(&model->identities);
	snapshot_free(&model->latest);
}
