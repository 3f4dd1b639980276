#include "serve/labels.h"

#include "base/cleanup.h"
#include "base/container_id.h"
#include "output/text.h"

#include <inttypes.h>
#include <string.h>

enum {
	CONTAINER_ID_LENGTH = 64,
	POD_UID_LENGTH = 36,
	STATIC_POD_UID_LENGTH = 32,
};

static const char *const NAMES[LABEL_COUNT] = {
	[LABEL_COMM] = "comm", [LABEL_UNIT] = "unit",	  [LABEL_CONTAINER] = "container",
	[LABEL_POD] = "pod",   [LABEL_CGROUP] = "cgroup", [LABEL_PID] = "pid",
};

int labels_parse(const char *list, unsigned *set, struct error *error)
{
	static const char SEPARATORS[] = "+, \t";

	if (list[0] != '+')
		*set = 0;
	if (strcasecmp(list, "none") == 0)
		return 0;
	for (size_t length; *(list += strspn(list, SEPARATORS)); list += length) {
		unsigned label = 0;

		length = strcspn(list, SEPARATORS);
		while (label < LABEL_COUNT &&
		       (strncasecmp(list, NAMES[label], length) != 0 || NAMES[label][length]))
			label++;
		if (label == LABEL_COUNT)
			return error_set(
				error, -EINVAL,
				"--labels takes comm, unit, container, pod, cgroup and pid, or none; not '%.*s'",
				(int)length, list);
		*set |= 1U << label;
	}
	return 0;
}

/* FNV-1a */
static uint64_t hash_of(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	while (*text)
		hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
	return hash;
}

int labels_write(FILE *to, const char *name, const char *value)
{
	AUTO_FREE char *start = nullptr, *printable = nullptr;

	if (!value || !value[0])
		return 0;
	start = strndup(value, LABEL_VALUE_LIMIT);
	printable = start ? text_printable(start) : nullptr;
	if (!printable)
		return -ENOMEM;
	fprintf(to, ",%s=\"", name);
	for (const char *byte = printable; *byte; byte++) {
		if (*byte == '"' || *byte == '\\')
			putc_unlocked('\\', to);
		putc_unlocked(*byte, to);
	}
	if (value[strlen(start)])
		fprintf(to, "...%016" PRIx64, hash_of(value));
	putc_unlocked('"', to);
	return 0;
}

/* Ends the name before its last dot, if `suffix` starts there. */
static bool strip_extension(char *name, const char *suffix)
{
	char *dot = strrchr(name, '.');

	if (!dot || strcmp(dot, suffix) != 0)
		return false;
	*dot = '\0';
	return true;
}

/* Only a full ID becomes a label. It is terminated in place, so the name is no unit's any more. */
static const char *container_in(char *name)
{
	const char *id;

	if (container_id_in(name, &id) != CONTAINER_ID_LENGTH)
		return nullptr;
	strip_extension(name, ".scope");
	return id;
}

/* A pod's is podUID, or kubepods-CLASS-podUID.slice with _ for each - of the UID. */
static const char *pod_in(char *name)
{
	char *last = strstr(name, "-pod"), *start = last ? last + 1 : name, *uid;
	size_t length;

	if (strncmp(start, "pod", strlen("pod")) != 0)
		return nullptr;
	uid = start + strlen("pod");
	length = strspn(uid, "0123456789abcdef-_");
	if ((length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH) ||
	    (uid[length] && !strip_extension(name, ".slice")))
		return nullptr;
	for (char *mark = uid; (mark = strchr(mark, '_'));)
		*mark = '-';
	return uid;
}

static bool is_unit(const char *name)
{
	const char *type = strrchr(name, '.');

	return type && (strcmp(type, ".service") == 0 || strcmp(type, ".scope") == 0);
}

/* Takes the innermost unit and pod. Cgroups below a container are its own, and are ignored. */
static void read_cgroup(char *path, const char *values[LABEL_COUNT])
{
	for (char *name; !values[LABEL_CONTAINER] && (name = strsep(&path, "/"));) {
		values[LABEL_CONTAINER] = container_in(name);
		if (is_unit(name))
			values[LABEL_UNIT] = name;
		else
			values[LABEL_POD] = pod_in(name) ?: values[LABEL_POD];
	}
}

int labels_write_task(FILE *to, const struct task_info *task, unsigned set)
{
	AUTO_FREE char *path = strdup(task->cgroup ?: "");
	char pid[16];
	const char *values[LABEL_COUNT] = {
		[LABEL_COMM] = task->comm, [LABEL_CGROUP] = task->cgroup, [LABEL_PID] = pid};
	int status = path ? 0 : -ENOMEM;

	snprintf(pid, sizeof(pid), "%d", task->pid);
	read_cgroup(path, values);
	for (unsigned label = 0; !status && label < LABEL_COUNT; label++)
		if (set >> label & 1)
			status = labels_write(to, NAMES[label], values[label]);
	return status;
}

char *labels_one(const char *name, const char *value)
{
	AUTO_FREE char *text = nullptr;
	size_t length;
	FILE *to = open_memstream(&text, &length);
	int status = to ? labels_write(to, name, value) : -ENOMEM;

	return (to && fclose(to)) || status ? nullptr : TAKE(text);
}
