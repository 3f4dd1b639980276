#include "output/destination.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

static int fail(const struct destination *destination, int code, struct error *error)
{
	return error_system(error, code, "cannot write %s", destination->name);
}

/* Takes over `fd`, which may be a failed call's -1. */
static int adopt(struct destination *destination, int fd)
{
	int status;

	if (fd < 0)
		return -errno;
	destination->stream = fdopen(fd, "w");
	destination->owned = destination->stream;
	if (destination->owned)
		return 0;
	status = -errno;
	close(fd);
	return status;
}

/* A random name beside the path, since a rename cannot cross file systems. */
static int name_temporary(struct destination *destination, char **name)
{
	AUTO_FREE char *copy = strdup(destination->path);
	unsigned long long random;

	if (getrandom(&random, sizeof(random), 0) < 0)
		return -errno;
	if (copy && asprintf(name, "%s/.regionstat-%llx", dirname(copy), random) >= 0)
		return 0;
	*name = nullptr;
	return -ENOMEM;
}

/* The new file is no more readable than the old one was, even while it is written. */
static int adopt_replacement(struct destination *destination, int fd)
{
	int status = adopt(destination, fd);
	struct stat old;

	if (status || stat(destination->path, &old))
		return status;
	/* Only root may give a file away; anyone else's replacement is their own. */
	if (fchown(fd, old.st_uid, old.st_gid) && errno != EPERM && errno != EINVAL)
		return -errno;
	return fchmod(fd, old.st_mode & ACCESSPERMS) && errno != EPERM ? -errno : 0;
}

static int open_named(struct destination *destination)
{
	return name_temporary(destination, &destination->temporary)
		       ?: adopt_replacement(destination,
					    open(destination->temporary,
						 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
						 DEFFILEMODE));
}

static void discard(struct destination *destination)
{
	if (destination->owned)
		fclose(destination->stream);
	if (destination->temporary)
		unlink(destination->temporary);
	free(TAKE(destination->temporary));
	destination->stream = nullptr;
	destination->owned = false;
}

static int open_replacement(struct destination *destination, const char *path, bool exists)
{
	AUTO_FREE char *copy = nullptr;
	int fd, status;

	if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS))
		return -errno;
	destination->path = exists ? realpath(path, nullptr) : strdup(path);
	copy = destination->path ? strdup(destination->path) : nullptr;
	if (!copy)
		return -errno;
	if (access("/proc/thread-self/fd", F_OK) == 0) {
		fd = open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
		if (fd >= 0 || errno != EOPNOTSUPP)
			return adopt_replacement(destination, fd);
	}
	/* NFS has no unnamed files, and naming one needs /proc. Try a named one now, and make it
	 * anew when it is needed. */
	status = open_named(destination);
	discard(destination);
	return status;
}

/* The standard stream that `file` is, or -1. Reopening it would write over what it has. */
static int standard_fd(const struct stat *file)
{
	struct stat standard;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &standard) && standard.st_dev == file->st_dev &&
		    standard.st_ino == file->st_ino)
			return fd;
	return -1;
}

static bool is_mount_point(const char *path)
{
	struct statx about;

	return !statx(AT_FDCWD, path, 0, 0, &about) && about.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static int open_path(struct destination *destination, const char *path)
{
	const int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY;
	struct stat file;

	if (!*path)
		return -ENOENT;
	if (path[strlen(path) - 1] == '/')
		return -EISDIR;
	if (stat(path, &file))
		return errno == ENOENT ? open_replacement(destination, path, false) : -errno;
	if (standard_fd(&file) >= 0)
		return adopt(destination, fcntl(standard_fd(&file), F_DUPFD_CLOEXEC, 0));
	if (!S_ISREG(file.st_mode) || strstr(path, "/dev/fd/") == path ||
	    strstr(path, "/proc/self/fd/") == path)
		return adopt(destination, open(path, flags | O_APPEND));
	/* A file that is bound into a container cannot be renamed over. */
	if (is_mount_point(path))
		return adopt(destination, open(path, flags | O_TRUNC));
	return open_replacement(destination, path, true);
}

int destination_open(struct destination *destination, const char *path, FILE *stream,
		     struct error *error)
{
	bool is_stream = !path || !strcmp(path, "-");
	int status;

	*destination = (struct destination){.name = strdup(is_stream ? "the result" : path)};
	if (!destination->name)
		return -ENOMEM;
	if (is_stream) {
		destination->stream = path ? stdout : stream;
		return 0;
	}
	status = open_path(destination, path);
	return status ? fail(destination, status, error) : 0;
}

int destination_begin(struct destination *destination, struct error *error)
{
	int status = destination->stream ? 0 : open_named(destination);

	return status ? fail(destination, status, error) : 0;
}

static int put_in_place(struct destination *destination)
{
	char unnamed[64];
	int status;

	if (fsync(fileno(destination->stream)))
		return -errno;
	snprintf(unnamed, sizeof(unnamed), "/proc/thread-self/fd/%d", fileno(destination->stream));
	if (!destination->temporary) {
		status = name_temporary(destination, &destination->temporary);
		if (!destination->temporary)
			return status;
		if (linkat(AT_FDCWD, unnamed, AT_FDCWD, destination->temporary, AT_SYMLINK_FOLLOW))
			return -errno;
	}
	if (rename(destination->temporary, destination->path))
		return -errno;
	free(TAKE(destination->temporary));
	free(TAKE(destination->path));
	return 0;
}

int destination_publish(struct destination *destination, struct error *error)
{
	int status = 0;

	if (fflush(destination->stream) || ferror(destination->stream))
		status = errno ? -errno : -EIO;
	else if (destination->path)
		status = put_in_place(destination);
	return status ? fail(destination, status, error) : 0;
}

void destination_free(struct destination *destination)
{
	discard(destination);
	free(TAKE(destination->path));
	free(TAKE(destination->name));
}
