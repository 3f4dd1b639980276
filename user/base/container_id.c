#include "base/container_id.h"

#include <string.h>

static constexpr size_t LEAST_DIGITS = 12; /* fewer may be a login session's number, or a word */

size_t container_id_in(const char *name, const char **id)
{
	const char *dash = strrchr(name, '-');
	size_t digits;

	*id = dash ? dash + 1 : name;
	digits = strspn(*id, "0123456789abcdef");
	/* Podman's monitor, conmon, runs in a cgroup that has the container's ID too. */
	if (digits < LEAST_DIGITS || strstr(name, "conmon"))
		return 0;
	return !(*id)[digits] || strcmp(*id + digits, ".scope") == 0 ? digits : 0;
}
