#include "target/layers.h"

#include "base/cleanup.h"
#include "symbols/safe_open.h"
#include "target/proc.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* The kernel writes a space as \040. */
static void unescape(char *text)
{
	for (const char *from = text; (*text = *from); text++, from++)
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*text = (char)((from[1] & 7) << 6 | (from[2] & 7) << 3 | (from[3] & 7));
			from += 3;
		}
}

/* The path may start above the overlay's mount point, so each suffix of it is tried. */
static int open_in_layer(const char *layer, const char *path,
			 bool (*is_wanted)(void *context, int fd), void *context)
{
	AUTO_CLOSE int root = open(layer, O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (; root >= 0 && path; path = strchr(path + 1, '/')) {
		AUTO_CLOSE int fd = safe_open_in_root(root, path);

		if (fd >= 0 && is_wanted(context, fd))
			return TAKE_FD(fd);
	}
	return -1;
}

int layers_open_lower(const struct mappings *mappings, const struct mapping *mapping, int fd,
		      bool (*is_wanted)(void *context, int fd), void *context)
{
	AUTO_FREE char *line = nullptr;
	struct statfs system;
	struct statx about;
	int found = -1;
	char id[24];

	if (fstatfs(fd, &system) || system.f_type != OVERLAYFS_SUPER_MAGIC ||
	    statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &about))
		return -1;
	snprintf(id, sizeof(id), "%llu ", about.stx_mnt_id);
	line = proc_take_field(proc_fopen(mappings->task, "mountinfo"), id);
	for (char *rest = line, *option; found < 0 && (option = strsep(&rest, ",\n"));) {
		char *layers = strncmp(option, "lowerdir", 8) == 0 ? strchr(option, '=') : nullptr;

		for (char *layer; found < 0 && (layer = strsep(&layers, ":"));) {
			unescape(layer);
			found = open_in_layer(layer + (*layer == '='), mapping->path, is_wanted,
					      context);
		}
	}
	return found;
}
