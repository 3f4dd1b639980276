#include "serve/worker.h"

#include "base/cleanup.h"
#include "base/self.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

enum {
	READ_SIZE = 1 << 16
};

/*
 * SIGUSR1 and SIGHUP start blocked, so that they stay pending until the engine handles them. The
 * worker has its own process group, so that Ctrl-Z does not stop it with probes attached.
 */
static int spawn(pid_t *pid, char *const *arguments, int output)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t blocked;
	int status;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigaddset(&blocked, SIGHUP);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
	posix_spawnattr_setsigmask(&attributes, &blocked);
	posix_spawn_file_actions_init(&actions);
	/* After an upgrade of the package, this is still the binary that the server runs. */
	status = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)
			 ?: posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments,
					environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -status;
}

/* A loader takes the program as its first argument. */
static int spawn_self(pid_t *pid, char *const *arguments, int output)
{
	size_t count = 0;

	if (!self_is_run_by_loader())
		return spawn(pid, arguments, output);
	while (arguments[count])
		count++;

	AUTO_FREE char **longer = calloc(count + 2, sizeof(*longer));

	if (!longer)
		return -ENOMEM;
	memcpy(longer + 1, arguments, count * sizeof(*longer));
	longer[0] = arguments[0];
	longer[1] = (char *)self_path();
	return spawn(pid, longer, output);
}

int worker_start(struct worker *worker, char *const *arguments)
{
	int ends[2], status;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	status = spawn_self(&pid, arguments, ends[1]);
	close(ends[1]);
	if (status) {
		close(ends[0]);
		return status;
	}
	*worker = (struct worker){.pid = pid, .fd = ends[0]};
	worker_ask(worker);
	return 0;
}

void worker_ask(const struct worker *worker)
{
	kill(worker->pid, SIGUSR1);
}

/* Drops what was taken. The buffer shrinks again after a large report. */
static int make_room(struct worker *worker)
{
	size_t capacity = READ_SIZE;
	char *buffer;

	if (worker->taken)
		memmove(worker->buffer, worker->buffer + worker->taken,
			worker->filled - worker->taken);
	worker->filled -= worker->taken;
	worker->scanned -= TAKE_OR(worker->taken, 0);
	while (capacity < worker->filled + READ_SIZE)
		capacity *= 2;
	buffer = capacity == worker->capacity ? worker->buffer : realloc(worker->buffer, capacity);
	if (!buffer)
		return -ENOMEM;
	worker->buffer = buffer;
	worker->capacity = capacity;
	return 0;
}

/* A killed worker's links can take the kernel minutes to close, and the server must not wait. */
static int watch_exit(struct worker *worker)
{
	close(worker->fd);
	worker->fd = pidfd_open(worker->pid, 0);
	worker->is_exiting = true;
	return worker->fd < 0 ? -EPIPE : 0;
}

int worker_read(struct worker *worker)
{
	ssize_t size;

	if (worker->is_exiting)
		return -EPIPE;
	if (make_room(worker))
		return -ENOMEM;
	size = read(worker->fd, worker->buffer + worker->filled, READ_SIZE);
	if (size <= 0)
		return watch_exit(worker);
	worker->filled += size;
	return 0;
}

bool worker_next(struct worker *worker, struct worker_message *message)
{
	while (worker->filled - worker->scanned >= sizeof(struct record)) {
		const struct record *record = (const void *)(worker->buffer + worker->scanned);

		if (worker->filled - worker->scanned < record_size(record))
			break;
		worker->scanned += record_size(record);
		if (record->kind < RECORD_SUMMARY)
			continue;
		*message = (struct worker_message){(const void *)(worker->buffer + worker->taken),
						   record};
		worker->taken = worker->scanned;
		return true;
	}
	return false;
}

int worker_reap(struct worker *worker)
{
	int status = 0;

	cleanup_fd(&worker->fd);
	waitpid(worker->pid, &status, 0);
	free(worker->buffer);
	*worker = (struct worker){};
	return status;
}
