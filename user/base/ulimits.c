#include "base/ulimits.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
	FD_MARGIN = 8
};

static constexpr rlim_t MEMORY_MARGIN = 16 << 20;

static rlim_t limit_of(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

/* The lowest free descriptor is given out, so the free ones are found at the top. */
bool ulimits_have_fds(unsigned count)
{
	for (int fd = (int)MIN(limit_of(RLIMIT_NOFILE), INT_MAX); count && fd--;)
		count -= fcntl(fd, F_GETFD) < 0;
	return !count;
}

static bool has_memory_been_short(void)
{
	rlim_t limit = limit_of(RLIMIT_AS);
	AUTO_FCLOSE FILE *status =
		limit == RLIM_INFINITY ? nullptr : fopen("/proc/self/status", "re");
	char line[128];

	while (status && fgets(line, sizeof(line), status))
		if (strncmp(line, "VmPeak:", 7) == 0)
			return strtoull(line + 7, nullptr, 10) * 1024 + MEMORY_MARGIN > limit;
	return limit != RLIM_INFINITY && !status && errno == ENOMEM;
}

static int name_fd_limit(struct error *error)
{
	return error_set(error, -EMFILE,
			 "this needs more open files than the limit of %ju allows\n"
			 "  raise it with ulimit -n",
			 (uintmax_t)limit_of(RLIMIT_NOFILE));
}

static int name_memory_limit(struct error *error)
{
	return error_set(error, -ENOMEM,
			 "this needs more address space than the limit of %ju KiB allows\n"
			 "  raise it with ulimit -v",
			 (uintmax_t)limit_of(RLIMIT_AS) / 1024);
}

int ulimits_check(unsigned fds, struct error *error)
{
	if (!ulimits_have_fds(fds))
		return name_fd_limit(error);
	return has_memory_been_short() ? name_memory_limit(error) : 0;
}

int ulimits_explain(int status, struct error *error)
{
	if (status == -EMFILE)
		name_fd_limit(error);
	else if (status == -ENOMEM && limit_of(RLIMIT_AS) != RLIM_INFINITY)
		name_memory_limit(error);
	else if (status < 0)
		ulimits_check(FD_MARGIN, error);
	return status;
}

void ulimits_spare_memory(void)
{
	if (limit_of(RLIMIT_AS) != RLIM_INFINITY)
		mallopt(M_ARENA_MAX, 1);
}
