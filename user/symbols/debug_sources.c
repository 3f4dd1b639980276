#include "symbols/debug_sources.h"

#include "base/cleanup.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

int debug_source_in_root(int root_fd, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	AUTO_CLOSE int handle = syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	struct statfs system;
	struct stat about;
	char link[64];

	/* Opening a device or reading one of the kernel's files can block, or have effects. */
	if (handle < 0 || fstat(handle, &about) || !S_ISREG(about.st_mode) || !about.st_size ||
	    fstatfs(handle, &system) || system.f_type == PROC_SUPER_MAGIC ||
	    system.f_type == SYSFS_MAGIC)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* Loaded on demand, as libdw does: it brings libcurl, which would slow every start. */
int debug_source_from_server(const char *build_id)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *library = urls && urls[0] ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : nullptr;
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : nullptr;
	int (*find)(void *client, const char *id, int id_size, char **path);
	void (*end)(void *client);
	void *client;
	int fd;

	if (!begin || !(find = dlsym(library, "debuginfod_find_debuginfo")) ||
	    !(end = dlsym(library, "debuginfod_end")) || !(client = begin()))
		return -1;
	fd = find(client, build_id, 0, nullptr); /* a size of 0 means that the ID is in hex */
	end(client);
	if (fd < 0)
		return -1;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}
