#include "target/launch.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <sys/wait.h>

struct identity {
	uid_t uid;
	gid_t gid;
	int group_count;
	gid_t groups[NGROUPS_MAX];
};

static int find_identity(const char *user, struct identity *identity, struct error *error)
{
	const struct passwd *entry = getpwnam(user);
	char *end;
	unsigned long number = strtoul(user, &end, 10);

	if (!entry && end != user && !*end && number == (uid_t)number)
		entry = getpwuid(number);
	if (!entry)
		return error_set(error, -ENOENT, "there is no user '%s'", user);
	identity->uid = entry->pw_uid;
	identity->gid = entry->pw_gid;
	identity->group_count = LENGTH(identity->groups);
	getgrouplist(entry->pw_name, entry->pw_gid, identity->groups, &identity->group_count);
	if (setenv("HOME", entry->pw_dir, 1) || setenv("USER", entry->pw_name, 1) ||
	    setenv("LOGNAME", entry->pw_name, 1))
		return -ENOMEM;
	return 0;
}

static bool become(const struct identity *identity)
{
	return !setgroups(identity->group_count, identity->groups) && !setgid(identity->gid) &&
	       !setuid(identity->uid);
}

[[noreturn]] static void run_child(char *const *command, const struct identity *identity,
				   const struct inheritance *inheritance, int go_fd, int failure_fd)
{
	int failure;
	char go;

	/* If the tool dies first, the command never starts. */
	if (read(go_fd, &go, 1) != 1)
		_exit(EXIT_NOT_EXECUTABLE);
	signal(SIGCHLD, inheritance->ignores_children ? SIG_IGN : SIG_DFL);
	setrlimit(RLIMIT_NOFILE, &inheritance->open_files);
	sigprocmask(SIG_SETMASK, &inheritance->blocked, nullptr);
	if (!identity || become(identity))
		execvp(command[0], command);
	failure = errno;
	if (write(failure_fd, &failure, sizeof(failure)) < 0 || failure != ENOENT)
		_exit(EXIT_NOT_EXECUTABLE);
	_exit(EXIT_NOT_FOUND);
}

int launch_prepare(char *const *command, const char *user, const struct inheritance *inheritance,
		   struct launch *launch, struct error *error)
{
	AUTO_FREE struct identity *identity = user ? calloc(1, sizeof(*identity)) : nullptr;
	AUTO_CLOSE int child_go = -1, child_failure = -1;
	int status = 0, ends[2];

	*launch = (struct launch){.go_fd = -1, .failure_fd = -1};
	if (user)
		status = identity ? find_identity(user, identity, error) : -ENOMEM;
	if (status)
		return status;
	if (pipe2(ends, O_CLOEXEC) == 0) {
		child_go = ends[0];
		launch->go_fd = ends[1];
	}
	if (child_go >= 0 && pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0) {
		launch->failure_fd = ends[0];
		child_failure = ends[1];
	}
	launch->pid = child_failure >= 0 ? fork() : -1;
	if (launch->pid == 0) {
		close(launch->go_fd);
		run_child(command, identity, inheritance, child_go, child_failure);
	}
	if (launch->pid > 0)
		return 0;
	launch->pid = 0;
	return error_system(error, -errno, "cannot start %s", command[0]);
}

void launch_go(struct launch *launch)
{
	AUTO_CLOSE int go = TAKE_FD(launch->go_fd);

	/* It fails only if the child is dead, which its wait status will show. */
	(void)!write(go, "", 1);
}

int launch_failure(const struct launch *launch)
{
	int failure;

	return read(launch->failure_fd, &failure, sizeof(failure)) == sizeof(failure) ? -failure
										      : 0;
}

int launch_exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(wait_status)
					: WEXITSTATUS(wait_status);
}

void launch_close(struct launch *launch)
{
	cleanup_fd(&launch->go_fd);
	cleanup_fd(&launch->failure_fd);
	launch->go_fd = launch->failure_fd = -1;
}
