#include "engine/resident.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/tables.h"
#include "target/mappings.h"
#include "target/proc.h"

#include <fcntl.h>
#include <string.h>

static constexpr size_t UNKNOWN = SIZE_MAX;

/* 0 for a kernel thread, and for a thread that has ended. */
static size_t read_thread(pid_t tid)
{
	AUTO_CLOSE int fd = proc_open(tid, "statm", O_RDONLY);
	char text[128] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return errno == ENOENT || errno == ESRCH ? 0 : UNKNOWN;
	return strtoul(strchrnul(text, ' '), nullptr, 10);
}

/* A process whose first thread has exited shows its memory only through the others. */
static size_t read_pages(pid_t pid)
{
	AUTO_CLOSEDIR DIR *tasks = nullptr;
	size_t pages = read_thread(pid);
	char path[64];

	if (pages)
		return pages;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return errno == ENOENT || errno == ESRCH ? 0 : UNKNOWN;
	for (struct dirent *entry; !pages && (entry = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(entry->d_name, nullptr, 10);

		pages = tid > 0 && tid != pid ? read_thread(tid) : 0;
	}
	return pages;
}

/* With a row for each thread, the first thread's has the memory, even after it has exited. */
static bool is_first_thread(pid_t pid, pid_t tid)
{
	return !tid || tid == pid;
}

static int read_process(void *pages, const void *, const void *value)
{
	const struct aggregate *process = value;
	const uint64_t key[] = {process->pid, process->tid ? 0 : process->started_ns};

	if (!process->live_threads || lookup_find(pages, key, sizeof(key), &(size_t){}))
		return VISIT_KEEP;
	return lookup_set(pages, key, sizeof(key), read_pages((pid_t)process->pid)) ?: VISIT_KEEP;
}

static void fill_row(const struct resident_sizes *before, const struct resident_sizes *now,
		     struct process_row *row)
{
	const uint64_t key[] = {row->task.pid, row->task.tid ? 0 : row->task.started_ns};
	size_t pages = 0, pages_before = 0;

	/* One that has become a target late in its life has an unknown past. */
	if (!is_first_thread(row->task.pid, row->task.tid) ||
	    (!lookup_find(&before->pages, key, sizeof(key), &pages_before) &&
	     row->task.started_ns < before->read_ns))
		return;
	lookup_find(&now->pages, key, sizeof(key), &pages);
	if (pages == UNKNOWN || pages_before == UNKNOWN)
		return;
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
