#include "lib/perf_group.h"

#include "base/cleanup.h"
#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
	USUAL_FILE_LIMIT = 1024,
	RACE_READS = 8
};

/* With the usual limit, this also leaves the program three quarters of its descriptors. */
int move_out_of_reach(int fd)
{
	AUTO_CLOSE int low = fd;
	struct rlimit files = {USUAL_FILE_LIMIT, USUAL_FILE_LIMIT};
	int high;

	getrlimit(RLIMIT_NOFILE, &files);
	high = fcntl(low, F_DUPFD_CLOEXEC, (int)MIN(files.rlim_cur, USUAL_FILE_LIMIT) / 4 * 3);
	return high < 0 ? -errno : high;
}

#ifdef __x86_64__

/* As perf_event_open(2) describes. False while the counter is not on the CPU. */
static bool read_page(const volatile struct perf_event_mmap_page *page, uint64_t *value,
		      struct group_reading *times)
{
	uint32_t sequence;

	do {
		uint64_t since_ns;
		unsigned unused_bits;
		uint32_t index;

		sequence = page->lock;
		index = page->index;
		if (!index || !page->cap_user_rdpmc || !page->cap_user_time)
			return false;
		unused_bits = 64 - page->pmc_width;
		*value = page->offset +
			 ((int64_t)(__builtin_ia32_rdpmc((int)index - 1) << unused_bits) >>
			  unused_bits);
		if (!times)
			continue;
		since_ns = page->time_offset +
			   (uint64_t)((unsigned __int128)__builtin_ia32_rdtsc() * page->time_mult >>
				      page->time_shift);
		times->enabled_ns = page->time_enabled + since_ns;
		times->running_ns = page->time_running + since_ns;
	} while (page->lock != sequence);
	return true;
}

static bool read_pages(const struct perf_group *group, struct group_reading *reading)
{
	for (unsigned i = 0; i < group->count; i++)
		if (!group->pages[i] ||
		    !read_page(group->pages[i], &reading->counters[i].value, i ? nullptr : reading))
			return false;
	return true;
}

#else

/* arm64 lets a program read its counters only after a sysctl, which is off by default. */
static bool read_pages(const struct perf_group *group, struct group_reading *reading)
{
	(void)group, (void)reading;
	return false;
}

#endif

/* Not read(), which would make a marker a cancellation point. */
static bool read_descriptor(const struct perf_group *group, struct group_reading *reading)
{
	int saved = errno;
	long size = syscall(SYS_read, group->fds[0], reading,
			    offsetof(struct group_reading, counters[group->count]));

	errno = saved;
	/* A counter that is alone has its value first, and its ID last. */
	if (size == offsetof(struct group_reading, counters[0].id)) {
		reading->counters[0].id = reading->counters[0].value;
		reading->counters[0].value = reading->count;
	}
	return size >= (long)offsetof(struct group_reading, counters[0].id) &&
	       reading->counters[0].id == group->ids[0];
}

bool perf_group_read(const struct perf_group *group, struct group_reading *reading)
{
	return read_pages(group, reading) || read_descriptor(group, reading);
}

static void unmap_pages(struct perf_group *group)
{
	for (unsigned i = 0; i < group->count; i++)
		if (group->pages[i])
			munmap((void *)TAKE(group->pages[i]), getpagesize());
}

static uint64_t least_time_of(bool (*read)(const struct perf_group *, struct group_reading *),
			      const struct perf_group *group)
{
	struct group_reading reading;
	uint64_t least_ns = UINT64_MAX;

	for (int i = 0; i < RACE_READS; i++) {
		uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

		if (read(group, &reading))
			least_ns = MIN(least_ns, clock_ns(CLOCK_MONOTONIC) - start_ns);
	}
	return least_ns;
}

/* A hypervisor may trap each rdpmc, and then one system call is faster. */
static void map_pages_if_faster(struct perf_group *group)
{
	for (unsigned i = 0; i < group->count; i++) {
		void *page = mmap(nullptr, getpagesize(), PROT_READ, MAP_SHARED, group->fds[i], 0);

		group->pages[i] = page == MAP_FAILED ? nullptr : page;
	}
	if (least_time_of(read_pages, group) >= least_time_of(read_descriptor, group))
		unmap_pages(group);
}

int perf_group_open(struct perf_group *group, const struct counter *counters, unsigned count,
		    unsigned core)
{
	int status = pmu_open_own_group(counters, count, core, group->fds);

	if (status)
		return status;
	group->count = count;
	for (unsigned i = 0; i < count; i++) {
		ioctl(group->fds[i], PERF_EVENT_IOC_ID, &group->ids[i]);
		group->fds[i] = move_out_of_reach(group->fds[i]);
		status = group->fds[i] < 0 ? group->fds[i] : status;
	}
	if (status)
		perf_group_close(group, true);
	else if (counters->core)
		map_pages_if_faster(group);
	return status;
}

void perf_group_close(struct perf_group *group, bool has_pages)
{
	if (has_pages)
		unmap_pages(group);
	for (unsigned i = 0; i < group->count; i++) {
		uint64_t id;

		/* The program may have closed it, and have a file of its own there now. */
		if (ioctl(group->fds[i], PERF_EVENT_IOC_ID, &id) == 0 && id == group->ids[i])
			close(group->fds[i]);
	}
	group->count = 0;
}
