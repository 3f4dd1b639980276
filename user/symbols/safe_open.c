#include "symbols/safe_open.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

int safe_reopen(int fd)
{
	struct stat status;
	char path[32];

	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

int safe_find_in_root(int root_fd, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int handle = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	return handle < 0 ? -errno : handle;
}

int safe_open_in_root(int root_fd, const char *path)
{
	AUTO_CLOSE int handle = safe_find_in_root(root_fd, path);
	struct statfs system;
	struct stat about;

	if (handle < 0)
		return handle;
	if (fstat(handle, &about) || fstatfs(handle, &system))
		return -errno;
	if (!about.st_size || system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC)
		return -ENOEXEC;
	return safe_reopen(handle);
}
