#include "engine/resident.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/tables.h"
#include "target/mappings.h"
#include "target/proc.h"

#include <fcntl.h>
#include <string.h>

/* 0 for a kernel thread, and for a process that has ended. */
static size_t read_pages(pid_t pid)
{
	AUTO_CLOSE int fd = proc_open(pid, "statm", O_RDONLY);
	char text[128] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return 0;
	return strtoul(strchrnul(text, ' '), nullptr, 10);
}

/* With a row for each thread, the first thread's has the memory. */
static bool is_first_thread(pid_t pid, pid_t tid)
{
	return !tid || tid == pid;
}

static int read_process(void *pages, const void *, const void *value)
{
	const struct aggregate *process = value;
	const uint64_t key[] = {process->pid, process->started_ns};

	if (!process->live_threads || !is_first_thread((pid_t)process->pid, (pid_t)process->tid))
		return VISIT_KEEP;
	return lookup_set(pages, key, sizeof(key), read_pages((pid_t)process->pid)) ?: VISIT_KEEP;
}

static void fill_row(const struct resident_sizes *before, const struct resident_sizes *now,
		     struct process_row *row)
{
	const uint64_t key[] = {row->task.pid, row->task.started_ns};
	size_t pages = 0, pages_before = 0;

	/* One that has become a target late in its life has an unknown past. */
	if (!is_first_thread(row->task.pid, row->task.tid) ||
	    (!lookup_find(&before->pages, key, sizeof(key), &pages_before) &&
	     row->task.started_ns < before->read_ns))
		return;
	lookup_find(&now->pages, key, sizeof(key), &pages);
	row->resident_bytes = pages * getpagesize();
	row->resident_growth_bytes = ((int64_t)pages - (int64_t)pages_before) * getpagesize();
}

int resident_sizes_update(struct resident_sizes *sizes, struct kernel *kernel,
			  struct snapshot *snapshot)
{
	CLEANUP(resident_sizes_free) struct resident_sizes before = *sizes;
	int status = 0;

	*sizes = (struct resident_sizes){.read_ns = clock_ns(CLOCK_BOOTTIME)};
	if (mappings_check_proc(&(struct error){}) == 0)
		status = table_scan(kernel, TABLE_AGGREGATES, read_process, &sizes->pages);
	for (size_t i = 0; !status && snapshot && i < snapshot->processes.count; i++)
		fill_row(&before, sizes, &snapshot->processes.items[i]);
	return status;
}

void resident_sizes_free(struct resident_sizes *sizes)
{
	lookup_free(&sizes->pages);
}
