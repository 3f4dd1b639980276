#include "target/cgroups.h"

#include "base/cleanup.h"
#include "base/container_id.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum {
	FILEID_KERNFS = 0xfe,
};

static int find_mount(char mount[PATH_MAX], struct error *error)
{
	AUTO_FCLOSE FILE *mounts = fopen("/proc/self/mounts", "re");

	for (const struct mntent *entry; mounts && (entry = getmntent(mounts));)
		if (strcmp(entry->mnt_type, "cgroup2") == 0) {
			snprintf(mount, PATH_MAX, "%s", entry->mnt_dir);
			return 0;
		}
	return error_set(error, -ENOENT,
			 "no cgroup v2 tree is mounted\n"
			 "  to mount one: mount -t cgroup2 none DIRECTORY");
}

static bool is_cgroup(const char *path, uint64_t *id)
{
	struct statfs system;
	struct stat status;

	if (statfs(path, &system) || system.f_type != CGROUP2_SUPER_MAGIC || stat(path, &status))
		return false;
	*id = status.st_ino;
	return S_ISDIR(status.st_mode);
}

int cgroup_id_of(const char *path, uint64_t *id, struct error *error)
{
	char mount[PATH_MAX], full[2 * PATH_MAX];
	int status;

	if (is_cgroup(path, id))
		return 0;
	status = find_mount(mount, error);
	if (status)
		return status;
	snprintf(full, sizeof(full), "%s/%s", mount, path);
	if (is_cgroup(full, id))
		return 0;
	return error_set(error, -ENOENT,
			 "there is no cgroup '%s' in the v2 tree at %s\n"
			 "  to see a process's cgroup: grep ^0:: /proc/PID/cgroup",
			 path, mount);
}

char *cgroup_path_of(uint64_t id)
{
	AUTO_FREE struct file_handle *handle = malloc(sizeof(*handle) + sizeof(id));
	char mount[PATH_MAX], link[32], path[PATH_MAX] = "";
	AUTO_CLOSE int root = -1, directory = -1;
	struct error ignored;

	if (!handle || find_mount(mount, &ignored))
		return nullptr;
	*handle = (struct file_handle){.handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS};
	memcpy(handle->f_handle, &id, sizeof(id));
	root = open(mount, O_RDONLY | O_CLOEXEC);
	directory = open_by_handle_at(root, handle, O_PATH | O_CLOEXEC);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", directory);
	if (readlink(link, path, sizeof(path) - 1) < 0 || strncmp(path, mount, strlen(mount)) != 0)
		return nullptr;
	return strdup(path[strlen(mount)] ? path + strlen(mount) : "/");
}

static bool names_container(const char *name, const char *prefix)
{
	const char *id;
	size_t digits = container_id_in(name, &id);

	return digits && digits >= strlen(prefix) && strncasecmp(id, prefix, strlen(prefix)) == 0;
}

int cgroup_name_of_container(const char *id, char name[NAME_MAX + 1], struct error *error)
{
	char mount[PATH_MAX];
	int status = find_mount(mount, error);
	FTS *tree = status ? nullptr
			   : fts_open((char *[]){mount, nullptr},
				      FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, nullptr);

	/* kubectl shows RUNTIME://ID. */
	if (strstr(id, "://") && strstr(id, "://")[3])
		id = strstr(id, "://") + 3;
	name[0] = '\0';
	for (const FTSENT *entry; tree && !status && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D || !names_container(entry->fts_name, id))
			continue;
		if (name[0] && strcmp(name, entry->fts_name) != 0)
			status = error_set(error, -EINVAL,
					   "'%s' starts the ID of several containers: %s, %s", id,
					   name, entry->fts_name);
		snprintf(name, NAME_MAX + 1, "%s", entry->fts_name);
	}
	if (tree)
		fts_close(tree);
	if (!status && !name[0])
		return error_set(error, -ENOENT,
				 "no running container has an ID that starts with '%s'\n"
				 "  give the ID in hex, as `docker ps` or `crictl ps` shows it",
				 id);
	return status;
}
