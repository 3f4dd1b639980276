#include "tracker/selection.h"

#include "base/cleanup.h"
#include "target/cgroups.h"
#include "target/mappings.h"

#include <poll.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

enum {
	COMM_LENGTH = 15, /* the kernel cuts a name to this */
	NAME_LENGTH = sizeof(((struct selector *)0)->name) - 1,
};
static const ino_t HOST_PID_NAMESPACE = 0xeffffffc;

static int add(struct selection *selection, struct selector selector)
{
	selection->kinds |= 1U << selector.kind;
	return ARRAY_ADD(&selection->selectors, selector);
}

static struct selector numbered(enum selector_kind kind, uint64_t number)
{
	struct selector selector = {.kind = kind, .name = ""};

	selector.number = number;
	return selector;
}

static int add_number(struct selection *selection, enum selector_kind kind, uint64_t number)
{
	return add(selection, numbered(kind, number));
}

/* The BPF side cuts a long name at the same length. */
static int add_name(struct selection *selection, enum selector_kind kind, const char *format,
		    int length, const char *name)
{
	struct selector selector = {.kind = kind, .name = ""};

	snprintf(selector.name, sizeof(selector.name), format, length, name);
	return add(selection, selector);
}

static int add_pid(struct selection *selection, pid_t pid, struct error *error)
{
	AUTO_CLOSE int fd = pidfd_open(pid, 0);
	int *kept;

	if (fd < 0 && (errno == EINVAL || errno == ENOENT))
		return error_set(error, -EINVAL,
				 "%d is a thread, not a process\n"
				 "  to find its process: grep Tgid /proc/%d/status",
				 pid, pid);
	if (fd < 0 && errno != ESRCH)
		return error_system(error, -errno, "cannot watch process %d", pid);
	if (fd < 0 || pid == getpid() ||
	    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0)
		return error_set(error, -ESRCH, "no such process: PID %d is not running", pid);
	kept = ARRAY_PUSH(&selection->pid_fds);
	if (!kept)
		return -ENOMEM;
	*kept = TAKE_FD(fd);
	return add_number(selection, SELECT_PID, pid);
}

/* A name without a type is a service. Its instances, NAME@X.service, lie in a slice of their own.
 */
static int add_unit(struct selection *selection, const char *unit)
{
	const char *type = strrchr(unit, '.');
	bool is_service = type && strcmp(type, ".service") == 0;
	int length = (int)(is_service ? (size_t)(type - unit) : strlen(unit)), used = 0;
	char escaped[4 * NAME_MAX + 1];

	if (type && (strcmp(type, ".scope") == 0 || strcmp(type, ".slice") == 0 ||
		     strcmp(type, ".socket") == 0 || strcmp(type, ".mount") == 0))
		return add_name(selection, SELECT_CGROUP_NAME, "%.*s", length, unit);
	for (int i = 0; i < length && i < NAME_MAX; i++)
		used += sprintf(escaped + used, unit[i] == '-' ? "\\x%02x" : "%c", unit[i]);
	return add_name(selection, SELECT_CGROUP_NAME, "%.*s.service", length, unit)
		       ?: add_name(selection, SELECT_CGROUP_NAME, "system-%.*s.slice", used,
				   escaped);
}

static int add_cgroup(struct selection *selection, const char *path, bool may_come,
		      struct error *error)
{
	struct named_cgroup cgroup = {.path = path};
	struct error missing;

	if (cgroup_id_of(path, &cgroup.id, may_come ? &missing : error) && !may_come)
		return -ENOENT;
	return ARRAY_ADD(&selection->cgroups, cgroup)
		       ?: add_number(selection, SELECT_CGROUP_ID, cgroup.id);
}

int selection_renew_cgroups(struct selection *selection, struct kernel *kernel)
{
	int renewed = 0;

	ARRAY_EACH(cgroup, &selection->cgroups) {
		struct selector selector = numbered(SELECT_CGROUP_ID, cgroup->id);
		struct error missing;
		uint64_t id;
		int status;

		if (cgroup_id_of(cgroup->path, &id, &missing) || id == cgroup->id)
			continue;
		kernel_unselect(kernel, &selector);
		selector.number = cgroup->id = id;
		status = kernel_select(kernel, &selector);
		if (status)
			return status;
		renewed++;
	}
	return renewed;
}

static int add_target(struct selection *selection, const struct target *target, bool may_come,
		      struct error *error)
{
	char name[NAME_MAX + 1];

	switch (target->kind) {
	case TARGET_PID:
		return add_pid(selection, target->pid, error);
	case TARGET_COMM:
		return add_name(selection, SELECT_COMM, "%.*s", COMM_LENGTH, target->name);
	case TARGET_CGROUP:
		return add_cgroup(selection, target->name, may_come, error);
	case TARGET_UNIT:
		return add_unit(selection, target->name);
	case TARGET_CONTAINER:
		return cgroup_name_of_container(target->name, name, error)
			       ?: add_name(selection, SELECT_CGROUP_NAME, "%.*s", NAME_LENGTH,
					   name);
	case TARGET_ALL:
		return add_number(selection, SELECT_ALL, 0);
	}
	return -EINVAL;
}

int selection_make(const struct request *request, struct selection *selection, struct error *error)
{
	int status = request->regions.count ? mappings_check_proc(error) : 0;

	ARRAY_EACH(target, &request->targets)
		status = status ?: add_target(selection, target, request->is_service, error);
	return status;
}

bool selection_is_everything(const struct selection *selection)
{
	struct stat namespace;

	return (selection->kinds >> SELECT_ALL & 1) &&
	       (stat("/proc/self/ns/pid", &namespace) || namespace.st_ino == HOST_PID_NAMESPACE);
}

void selection_free(struct selection *selection)
{
	ARRAY_EACH(fd, &selection->pid_fds)
		close(*fd);
	ARRAY_FREE(&selection->pid_fds);
	ARRAY_FREE(&selection->selectors);
	ARRAY_FREE(&selection->cgroups);
}

bool selection_has_ended(struct selection *selection)
{
	while (selection->pid_fds.count) {
		struct pollfd last = {.fd = selection_end_fd(selection), .events = POLLIN};

		if (poll(&last, 1, 0) <= 0)
			return false;
		close(last.fd);
		selection->pid_fds.count--;
	}
	return selection_has_only_pids(selection);
}
