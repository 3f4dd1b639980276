#include "target/mappings.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

static const char DELETED[] = " (deleted)";
enum {
	PF_KTHREAD = 0x200000
};

static bool is_anonymous(const char *path)
{
	return !path[0] || strncmp(path, "[anon", 5) == 0 || strncmp(path, "/dev/zero", 9) == 0 ||
	       strncmp(path, "/SYSV", 5) == 0;
}

static void strip_deleted(char *path)
{
	size_t length = strlen(path), mark = strlen(DELETED);

	if (length > mark && strcmp(path + length - mark, DELETED) == 0)
		path[length - mark] = '\0';
}

/* The loader maps the start of a library first, then its code, and then the rest. */
static int add_library(struct mappings *mappings, const char *line)
{
	const char *path = strchr(line, '/');
	char **copy;

	if (!path || !strstr(path, ".so") || strstr(line, "p 00000000 "))
		return 0;
	copy = ARRAY_PUSH(&mappings->libraries);
	return copy && (*copy = strdup(path)) ? 0 : -ENOMEM;
}

static int add_line(struct mappings *mappings, char *line)
{
	struct mapping found;
	unsigned major, minor;
	char access[5];
	int path_at;

	line[strcspn(line, "\n")] = '\0';
	/* Most lines are data; this skips them without parsing. */
	if (!strstr(line, "xp ") && !strstr(line, "xs "))
		return add_library(mappings, line);
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &found.start, &found.end, access, &found.offset, &major, &minor, &found.id.inode,
		   &path_at) != 7 ||
	    access[2] != 'x')
		return 0;
	if (is_anonymous(line + path_at) || (access[3] == 's' && line[path_at] == '/'))
		mappings->has_generated_code = true;
	else if (found.id.inode) {
		found.id.device = makedev(major, minor);
		ARRAY_EACH(known, &mappings->files)
			if (memcmp(&known->id, &found.id, sizeof(found.id)) == 0)
				return 0;
		strip_deleted(line + path_at);
		found.path = strdup(line + path_at);
		if (!found.path || ARRAY_ADD(&mappings->files, found)) {
			free(found.path);
			return -ENOMEM;
		}
	}
	return 0;
}

static void put_executable_first(struct mappings *mappings)
{
	char link[64], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/exe", mappings->task);
	if (readlink(link, path, sizeof(path) - 1) < 0)
		return;
	strip_deleted(path);
	ARRAY_EACH(file, &mappings->files)
		if (strcmp(file->path, path) == 0) {
			struct mapping executable = *file, *first = mappings->files.items;

			memmove(first + 1, first, (file - first) * sizeof(*file));
			*first = executable;
			return;
		}
}

static int read_task(pid_t task, struct mappings *mappings)
{
	AUTO_FCLOSE FILE *maps = nullptr;
	AUTO_FREE char *line = nullptr;
	size_t capacity = 0;
	char path[64];
	int status = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", task);
	maps = fopen(path, "re");
	if (!maps)
		return errno == ENOENT ? -ESRCH : -errno;
	mappings->task = task;
	while (!status && getline(&line, &capacity, maps) > 0)
		status = add_line(mappings, line);
	put_executable_first(mappings);
	return status;
}

int mappings_read(pid_t pid, struct mappings *mappings)
{
	AUTO_CLOSEDIR DIR *tasks = nullptr;
	char path[64];
	int status;

	*mappings = (struct mappings){};
	status = read_task(pid, mappings);
	if (status || mappings->files.count)
		return status;
	/* A leader that has exited shows no memory, while its other threads run on. */
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	for (struct dirent *entry; tasks && !mappings->files.count && (entry = readdir(tasks));) {
		pid_t task = (pid_t)strtol(entry->d_name, nullptr, 10);

		if (task > 0 && task != pid && read_task(task, mappings) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

void mappings_free(struct mappings *mappings)
{
	ARRAY_EACH(file, &mappings->files)
		free(file->path);
	ARRAY_FREE(&mappings->files);
	ARRAY_EACH(path, &mappings->libraries)
		free(*path);
	ARRAY_FREE(&mappings->libraries);
}

int mappings_borrow(const char *path, struct mappings *mappings)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	void *code = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	int status = code == MAP_FAILED ? -errno : mappings_read(getpid(), mappings);
	size_t kept = 0;

	ARRAY_EACH(file, &mappings->files)
		if (file->start == (uintptr_t)code)
			mappings->files.items[kept++] = *file;
		else
			free(file->path);
	mappings->files.count = kept;
	if (!kept && code != MAP_FAILED)
		munmap(code, 1);
	return status ?: kept ? 0 : -EEXIST;
}

void mappings_return(struct mappings *mappings)
{
	ARRAY_EACH(file, &mappings->files)
		munmap((void *)(uintptr_t)file->start, 1);
	mappings->task = 0;
}

bool mappings_are_kernels(pid_t pid)
{
	AUTO_FCLOSE FILE *file = nullptr;
	const char *after_name;
	char text[512] = "";
	unsigned flags;

	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	file = fopen(text, "re");
	if (!file)
		return false;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	after_name = strrchr(text, ')');
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	return after_name && sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1 &&
	       (flags & PF_KTHREAD);
}

int mappings_check_proc(struct error *error)
{
	char own[16] = "";

	if (readlink("/proc/self", own, sizeof(own) - 1) > 0 &&
	    strtol(own, nullptr, 10) == getpid())
		return 0;
	return error_set(
		error, -ENOENT,
		"/proc does not show this PID namespace, so no target's files can be found\n"
		"  to mount it: unshare --mount-proc, or mount -t proc proc /proc");
}

int mappings_open_file(const struct mappings *mappings, const struct mapping *mapping)
{
	AUTO_CLOSE int handle = -1;
	struct stat status;
	char path[96];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mappings->task,
		 mapping->start, mapping->end);
	/* Opening a device can have effects, so look before opening. */
	handle = open(path, O_PATH | O_CLOEXEC);
	if (handle < 0 || fstat(handle, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	if (status.st_ino != mapping->id.inode)
		return -ESTALE;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

int mappings_open_root(const struct mappings *mappings)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/root", mappings->task);
	fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}
