#include "target/file_watch.h"

#include "base/clock.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

static int64_t ns_of(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec);
}

void file_watch_start(struct file_watch *watch, int fd)
{
	struct stat facts = {};

	fstat(fd, &facts);
	*watch = (struct file_watch){
		.fd = fd, .size = facts.st_size, .modified_ns = ns_of(facts.st_mtim)};
}

bool file_watch_guard(struct file_watch *watch)
{
	/* Unlike SIGIO, this signal does no harm if nothing expects it. */
	if (!watch->has_asked && fcntl(watch->fd, F_SETSIG, SIGURG) == 0)
		watch->has_lease = fcntl(watch->fd, F_SETLEASE, F_RDLCK) == 0;
	watch->has_asked = true;
	return watch->has_lease;
}

void file_watch_release(struct file_watch *watch)
{
	if (watch->has_lease)
		fcntl(watch->fd, F_SETLEASE, F_UNLCK);
	watch->has_lease = false;
}

bool file_watch_has_writer(const struct file_watch *watch)
{
	return watch->has_lease && fcntl(watch->fd, F_GETLEASE) == F_UNLCK;
}

bool file_watch_has_changed(const struct file_watch *watch)
{
	struct stat facts;

	return fstat(watch->fd, &facts) == 0 &&
	       (facts.st_size != watch->size || ns_of(facts.st_mtim) != watch->modified_ns);
}

bool file_watch_is_deleted(const struct file_watch *watch)
{
	struct stat facts;

	return fstat(watch->fd, &facts) || !facts.st_nlink;
}
