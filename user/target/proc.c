#include "target/proc.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <string.h>

enum {
	PATH_SIZE = 96
};

static const char *path_of(pid_t pid, const char *name, char path[PATH_SIZE])
{
	snprintf(path, PATH_SIZE, "/proc/%d/%s", pid, name);
	return path;
}

int proc_open(pid_t pid, const char *name, int flags)
{
	return open(path_of(pid, name, (char[PATH_SIZE]){}), flags | O_CLOEXEC);
}

FILE *proc_fopen(pid_t pid, const char *name)
{
	return fopen(path_of(pid, name, (char[PATH_SIZE]){}), "re");
}

char *proc_take_field(FILE *file, const char *field)
{
	AUTO_FCLOSE FILE *owned = file;
	AUTO_FREE char *line = nullptr;
	size_t capacity = 0;

	while (owned && getline(&line, &capacity, owned) > 0)
		if (strncmp(line, field, strlen(field)) == 0)
			return strdup(line + strlen(field));
	return nullptr;
}
