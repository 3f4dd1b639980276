#include "symbols/frame_rows.h"

#include "base/cleanup.h"
#include "base/thread.h"
#include "symbols/frame_rule.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

enum {
	/* libdw replays a function's description for each of its rows, so time is their square. */
	FUNCTION_ROW_LIMIT = 4096,
	/* Small, since a few neighbouring functions may take most of the time. */
	BATCH_FUNCTIONS = 16,
	THREAD_FUNCTIONS_LEAST = 2048,
	THREAD_STACK_SIZE = 1 << 18,
};

struct batch {
	struct unwind_table table;
	bool is_damaged;
	int status;
};

struct reading {
	const struct elf_file *file;
	const struct frame_entries *functions;
	struct batch *batches;
	size_t batch_count;
	atomic_size_t next_batch;
};

struct reader {
	struct reading *reading;
	Dwarf_CFI *cfi;
	pthread_t thread;
};

size_t frame_rows_thread_count(size_t function_count)
{
	size_t most = MIN(function_count / THREAD_FUNCTIONS_LEAST, FRAME_THREADS_MOST);
	cpu_set_t cpus;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		most = MIN(most, (size_t)CPU_COUNT(&cpus));
	return MAX(most, 1);
}

static int add_function(const struct elf_file *file, Dwarf_CFI *cfi, struct code_range range,
			struct batch *batch)
{
	uint64_t address = range.address, limit = range_end(range);
	int status = 0;

	if (elf_segment_at(file, address) != elf_segment_at(file, limit - 1))
		return 0;
	for (int rows = 0; !status && address < limit; rows++) {
		AUTO_FREE Dwarf_Frame *frame = nullptr;
		struct unwind_row row = {{address, limit - address}, .rule.kind = RULE_UNKNOWN};
		Dwarf_Addr start, end;

		/* Stacks are cut in the rest. No function starts there, so guesses would fail. */
		if (rows == FUNCTION_ROW_LIMIT)
			return unwind_table_add(&batch->table, row);
		if (dwarf_cfi_addrframe(cfi, address, &frame)) {
			batch->is_damaged = true;
			break;
		}
		if (dwarf_frame_info(frame, &start, &end, nullptr) < 0 || start < range.address ||
		    end <= address)
			break;
		row.range.size = MIN(end, limit) - address;
		row.rule = frame_rule_of(frame, file->facts.machine);
		row.may_omit_frame = row.range.size == range.size && row.rule.kind == RULE_OFFSET;
		if (row.rule.kind != RULE_UNKNOWN)
			status = unwind_table_add(&batch->table, row);
		address = end;
	}
	return status;
}

static void *read_batches(void *context)
{
	const struct reader *reader = context;
	struct reading *reading = reader->reading;
	const struct frame_entries *functions = reading->functions;

	for (size_t index; (index = reading->next_batch++) < reading->batch_count;) {
		size_t end = MIN((index + 1) * BATCH_FUNCTIONS, functions->all.count);
		struct batch batch = {};

		for (size_t i = index * BATCH_FUNCTIONS; !batch.status && i < end; i++)
			batch.status = add_function(reading->file, reader->cfi,
						    functions->all.items[i].range, &batch);
		reading->batches[index] = batch;
	}
	return nullptr;
}

/* This thread takes part, so the work is done even if no other can be started. */
static void read_on_threads(struct reading *reading, const struct frame_handles *handles)
{
	struct reader readers[FRAME_THREADS_MOST];
	size_t started = 1;

	for (size_t i = 0; i < handles->count; i++)
		readers[i] = (struct reader){reading, .cfi = handles->all[i]};
	while (started < handles->count &&
	       !thread_start(&readers[started].thread, THREAD_STACK_SIZE, read_batches,
			     &readers[started]))
		started++;
	read_batches(&readers[0]);
	while (--started)
		pthread_join(readers[started].thread, nullptr);
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct frame_entry *)a)->range.address,
		       ((const struct frame_entry *)b)->range.address);
}

static void keep_new(struct frame_entries *functions, const struct unwind_table *table)
{
	uint64_t reached = 0;
	size_t kept = 0;

	ARRAY_SORT(&functions->all, compare_functions);
	ARRAY_EACH(function, &functions->all) {
		if (function->range.address < reached ||
		    unwind_table_find(table, function->range.address))
			continue;
		reached = range_end(function->range);
		functions->all.items[kept++] = *function;
	}
	functions->all.count = kept;
}

int frame_rows_add(const struct elf_file *file, const struct frame_handles *handles,
		   struct frame_entries *functions, struct unwind_table *table)
{
	CLEANUP(unwind_table_free) struct unwind_table added = {};
	AUTO_FREE struct batch *batches = nullptr;
	size_t count;
	int status = 0;

	keep_new(functions, table);
	count = howmany(functions->all.count, BATCH_FUNCTIONS);
	if (!count || !handles->count)
		return 0;
	batches = calloc(count, sizeof(*batches));
	if (!batches)
		return -ENOMEM;
	read_on_threads(&(struct reading){file, functions, batches, .batch_count = count}, handles);
	for (struct batch *batch = batches; batch < batches + count; batch++) {
		functions->is_damaged |= batch->is_damaged;
		status = status ?: batch->status;
		ARRAY_EACH(row, &batch->table.rows)
			status = status ?: unwind_table_add(&added, *row);
		unwind_table_free(&batch->table);
	}
	return status ?: unwind_table_merge(table, &added);
}
