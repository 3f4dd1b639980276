#include "target/shadow_stacks.h"

#include "base/cleanup.h"

#include <string.h>

/* Whether the first line that starts with `field` holds `word`. */
static bool field_has(const char *path, const char *field, const char *word)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	AUTO_FREE char *line = nullptr;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0)
		if (strncmp(line, field, strlen(field)) == 0)
			return strstr(line, word);
	return false;
}

bool shadow_stacks_are_possible(pid_t pid)
{
	char status[32];

	snprintf(status, sizeof(status), "/proc/%d/status", pid);
	return field_has("/proc/cpuinfo", "flags", " user_shstk") ||
	       field_has(status, "x86_Thread_features:", "shstk");
}
