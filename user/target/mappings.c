#include "target/mappings.h"

#include "base/cleanup.h"
#include "target/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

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

const struct mapping *mappings_find_path(const struct mappings *mappings, const char *path)
{
	ARRAY_EACH(file, &mappings->files)
		if (strcmp(file->path, path) == 0)
			return file;
	return nullptr;
}

static int add_mapping(struct mappings *mappings, struct mapping mapping, bool is_code)
{
	mapping.path = strdup(mapping.path);
	if (mapping.path && (is_code ? ARRAY_ADD(&mappings->files, mapping)
				     : ARRAY_ADD(&mappings->data, mapping)) == 0)
		return 0;
	free(mapping.path);
	return -ENOMEM;
}

static int add_line(struct mappings *mappings, char *line, const char *executable)
{
	bool is_code = strstr(line, "xp ") || strstr(line, "xs ");
	struct mapping found = {};
	char access[5];
	int path_at = 0;

	line[strcspn(line, "\n")] = '\0';
	/* Most lines are other data; this skips them without parsing. */
	if (!is_code && !strstr(line, ".so") && !(*executable && strstr(line, executable)))
		return 0;
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &found.start,
		   &found.end, access, &found.offset, &path_at) != 4 ||
	    !path_at)
		return 0;
	found.path = line + path_at;
	is_code = access[2] == 'x';
	if (is_anonymous(found.path) || (access[3] == 's' && *found.path == '/')) {
		mappings->has_generated_code |= is_code;
		return 0;
	}
	/* The loader maps the start of a library first, then its code, and then the rest. */
	if (*found.path != '/' || (!is_code && !found.offset))
		return 0;
	return add_mapping(mappings, found, is_code);
}

/* A program that moves its code to huge pages may leave only the data of its files mapped. */
static int add_files_without_code(struct mappings *mappings, const char *executable)
{
	int status = 0;

	ARRAY_EACH(data, &mappings->data)
		if (!status && (mappings->has_generated_code || !strcmp(data->path, executable)) &&
		    !mappings_find_path(mappings, data->path))
			status = add_mapping(mappings, *data, true);
	return status;
}

static void put_first(struct mappings *mappings, const char *path)
{
	const struct mapping *file = mappings_find_path(mappings, path);
	struct mapping moved, *first = mappings->files.items;

	if (!first || !file)
		return;
	moved = *file;
	memmove(first + 1, first, (file - first) * sizeof(*file));
	*first = moved;
}

static int read_task(pid_t task, struct mappings *mappings)
{
	AUTO_FCLOSE FILE *maps = proc_fopen(task, "maps");
	AUTO_FREE char *line = nullptr;
	size_t capacity = 0;
	char path[64], executable[PATH_MAX] = "";
	int status = 0;

	if (!maps)
		return errno == ENOENT ? -ESRCH : -errno;
	mappings->task = task;
	snprintf(path, sizeof(path), "/proc/%d/exe", task);
	(void)!readlink(path, executable, sizeof(executable) - 1);
	while (!status && getline(&line, &capacity, maps) > 0)
		status = add_line(mappings, line, executable);
	status = status ?: add_files_without_code(mappings, executable);
	put_first(mappings, executable);
	ARRAY_EACH(file, &mappings->files)
		strip_deleted(file->path);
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
	ARRAY_EACH(data, &mappings->data)
		free(data->path);
	ARRAY_FREE(&mappings->data);
}

bool process_is_kernel_thread(pid_t pid)
{
	AUTO_FCLOSE FILE *file = proc_fopen(pid, "stat");
	const char *after_name;
	char text[512] = "";
	unsigned flags;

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
	char name[48];

	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	handle = proc_open(mappings->task, name, O_PATH);
	return handle < 0 ? -errno : safe_reopen(handle);
}

int mappings_open_root(const struct mappings *mappings)
{
	int fd = proc_open(mappings->task, "root", O_PATH | O_DIRECTORY);

	return fd < 0 ? -errno : fd;
}
