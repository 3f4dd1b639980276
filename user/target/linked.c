#include "target/linked.h"

#include "base/cleanup.h"
#include "base/lookup.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#ifdef __x86_64__
#define TRIPLE "x86_64-linux-gnu"
#else
#define TRIPLE "aarch64-linux-gnu"
#endif

static const char USUAL_FOLDERS[] =
	"/usr/lib/" TRIPLE ":/lib/" TRIPLE ":/usr/local/lib:/usr/lib64:/usr/lib:/lib";
enum {
	LIBRARY_LIMIT = 256
};

struct walk {
	bool (*test)(struct elf_file *file, void *context);
	void *context;
	struct lookup names;
	unsigned libraries;
	int root_fd;
};

static bool is_file(const char *path, int mode)
{
	struct stat facts;

	return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, mode) == 0;
}

/* Looks for `name` in a list of folders. $ORIGIN is the folder of `origin`, which may be NULL. */
static bool find_in(const char *folders, const char *origin, const char *name, int mode,
		    char path[PATH_MAX])
{
	if (strchr(name, '/'))
		return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_file(path, mode);
	for (const char *at = folders; at; at = strchr(at, ':') ? strchr(at, ':') + 1 : nullptr) {
		int word = strncmp(at, "$ORIGIN", 7) == 0     ? 7
			   : strncmp(at, "${ORIGIN}", 9) == 0 ? 9
							      : 0;
		int stem = word && origin ? (int)(basename(origin) - origin) : 0;
		int length = (int)strcspn(at + word, ":");

		if (snprintf(path, PATH_MAX, "%.*s%.*s%s%s", stem, origin ?: "", length, at + word,
			     length ? "/" : "", name) < PATH_MAX &&
		    is_file(path, mode))
			return true;
	}
	return false;
}

static bool visit(struct walk *walk, const char *path);

static bool visit_needed(struct walk *walk, struct elf_file *file)
{
	const struct elf_facts *facts = elf_file_facts(file);
	char path[PATH_MAX];

	for (size_t i = 0, index; i < facts->needed_count; i++) {
		const char *name = facts->needed[i];

		if (lookup_find(&walk->names, name, strlen(name), &index) ||
		    walk->libraries++ >= LIBRARY_LIMIT ||
		    lookup_set(&walk->names, name, strlen(name), 0))
			continue;
		if ((find_in(getenv("LD_LIBRARY_PATH"), nullptr, name, R_OK, path) ||
		     find_in(facts->run_path, facts->path, name, R_OK, path) ||
		     find_in(USUAL_FOLDERS, nullptr, name, R_OK, path)) &&
		    visit(walk, path))
			return true;
	}
	return false;
}

static bool visit(struct walk *walk, const char *path)
{
	AUTO_FREE char *real_path = realpath(path, nullptr);
	int fd = real_path ? open(real_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	struct elf_file *file;
	bool found;

	if (fd < 0 || elf_file_open(fd, real_path, walk->root_fd, &file, &(struct error){}))
		return false;
	found = walk->test(file, walk->context) || visit_needed(walk, file);
	elf_file_close(file);
	return found;
}

static bool find_program(const char *name, char path[PATH_MAX])
{
	return find_in(getenv("PATH") ?: "/bin:/usr/bin", nullptr, name, X_OK, path);
}

bool linked_files_any(const char *command, bool (*test)(struct elf_file *file, void *context),
		      void *context)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	struct walk walk = {.test = test, .context = context, .root_fd = root};
	char path[PATH_MAX];
	bool found = find_program(command, path) && visit(&walk, path);

	lookup_free(&walk.names);
	return found;
}

char *linked_find_file(const char *name)
{
	char path[PATH_MAX], folders[sizeof(USUAL_FOLDERS)], *rest = folders, *found = nullptr;

	if (find_program(name, path) || find_in(USUAL_FOLDERS, nullptr, name, R_OK, path))
		return strdup(path);
	memcpy(folders, USUAL_FOLDERS, sizeof(folders));
	while (rest && !found && !strchr(name, '/')) {
		glob_t versions = {};

		snprintf(path, sizeof(path), "%s/%.255s.so.[0-9]*", strsep(&rest, ":"), name);
		if (glob(path, 0, nullptr, &versions) == 0)
			found = strdup(versions.gl_pathv[0]);
		globfree(&versions);
	}
	return found;
}
