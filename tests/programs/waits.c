/* Waits in each way, in a function of its own. Its argument is a file to create on a disk. */
#include "truth.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	WAIT_MS = 40
};
static const struct timespec WAIT = {.tv_nsec = WAIT_MS * 1000000L};
static int ends[2];

REGION void in_futex(void)
{
	CHECK(syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &WAIT) < 0);
}

REGION void in_poll(void)
{
	CHECK(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, WAIT_MS) == 0);
}

REGION void in_empty_poll(void)
{
	CHECK(poll(NULL, 0, WAIT_MS) == 0);
}

REGION void in_sleep(void)
{
	CHECK(nanosleep(&WAIT, NULL) == 0);
}

REGION void in_signal_wait(void)
{
	sigset_t none;

	sigemptyset(&none);
	CHECK(sigtimedwait(&none, NULL, &WAIT) < 0);
}

REGION void in_pipe(void)
{
	CHECK(read(ends[0], &(char){0}, 1) == 1);
}

REGION void in_flock(int fd)
{
	CHECK(flock(fd, LOCK_EX) == 0);
}

REGION void in_fsync(int fd)
{
	for (int i = 0; i < 5; i++)
		CHECK(pwrite(fd, "x", 1, 0) == 1 && fsync(fd) == 0);
}

/* Ends each of its parent's two waits, some time after it has begun. */
static void release_parent(int locked)
{
	char path[32], state = 0;

	snprintf(path, sizeof path, "/proc/%d/stat", getppid());
	for (int wait = 0; wait < 2; wait++) {
		do {
			FILE *file = fopen(path, "r");

			CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1);
			fclose(file);
		} while (state != 'S');
		nanosleep(&WAIT, NULL);
		CHECK(wait ? flock(locked, LOCK_UN) == 0 : write(ends[1], "x", 1) == 1);
	}
	_exit(0);
}

static void waited(const char *region, const char *field)
{
	fact_between(region, field, WAIT.tv_nsec / 2, 60000000000);
}

int main(int count, char **arguments)
{
	CHECK(count == 2 && pipe(ends) == 0);
	int locked = open(arguments[1], O_CREAT | O_RDWR, 0600), fd = open(arguments[1], O_RDWR);

	begin();
	in_futex();
	in_poll();
	in_empty_poll();
	in_sleep();
	in_signal_wait();
	in_fsync(fd);
	CHECK(flock(locked, LOCK_EX) == 0);
	if (!fork())
		release_parent(locked);
	in_pipe();
	in_flock(fd);
	wait(NULL);
	waited("in_futex", "total.lock-wait-time");
	waited("in_flock", "total.lock-wait-time");
	waited("in_poll", "total.poll-wait-time");
	waited("in_pipe", "total.poll-wait-time");
	waited("in_empty_poll", "total.sleep-time");
	waited("in_sleep", "total.sleep-time");
	waited("in_signal_wait", "total.other-wait-time");
	return 0;
}
