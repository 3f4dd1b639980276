/* Waits in system calls while signals come that it ignores. It can exec, so it stays traced. */
#include "truth.h"

#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>

enum {
	TIMEOUT_MS = 200
};

static const struct timespec TIMEOUT = {.tv_nsec = TIMEOUT_MS * 1000000L};
static int ends[2];

static void in_epoll(void)
{
	CHECK(epoll_wait(epoll_create(1), &(struct epoll_event){}, 1, TIMEOUT_MS) == 0);
}

static void in_sigtimedwait(void)
{
	sigset_t none = {};

	CHECK(sigtimedwait(&none, NULL, &TIMEOUT) < 0 && errno == EAGAIN);
}

static void in_semop(void)
{
	int id = semget(IPC_PRIVATE, 1, 0600);
	int failure = semtimedop(id, &(struct sembuf){.sem_op = -1}, 1, &TIMEOUT) ? errno : 0;

	semctl(id, 0, IPC_RMID);
	CHECK(failure == EAGAIN);
}

static void in_recv(void)
{
	struct timeval timeout = {.tv_usec = TIMEOUT_MS * 1000L};

	CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0);
	CHECK(recv(ends[0], &(char){0}, 1, 0) < 0 && errno == EAGAIN);
}

/* The signals never stop, so a timeout that began anew with each would never end. */
REGION void *wait_in(void *call)
{
	long began_ns = now_ns(CLOCK_MONOTONIC);

	((void (*)(void))call)();
	CHECK(now_ns(CLOCK_MONOTONIC) - began_ns >= TIMEOUT.tv_nsec * 9 / 10);
	return NULL;
}

static void *send_later(void *)
{
	nanosleep(&TIMEOUT, NULL);
	CHECK(write(ends[1], "", 1) == 1);
	return NULL;
}

static void until_event(void)
{
	struct epoll_event event = {.events = EPOLLIN};
	int poller = epoll_create(1);
	pthread_t sender;

	CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event) == 0);
	CHECK(pthread_create(&sender, NULL, send_later, NULL) == 0);
	CHECK(epoll_wait(poller, &event, 1, -1) == 1);
}

static void handle(int)
{
}

static void until_handled(void)
{
	signal(SIGALRM, handle);
	ualarm(TIMEOUT_MS * 1000, 0);
	CHECK(epoll_wait(epoll_create(1), &(struct epoll_event){}, 1, -1) < 0 && errno == EINTR);
}

static void pester(pid_t victim)
{
	static const int IGNORED[] = {SIGCHLD, SIGWINCH, SIGUSR1, SIGCONT};

	for (unsigned i = 0; usleep(30000) == 0 && getppid() == victim; i++)
		kill(victim, IGNORED[i % 4]);
	_exit(0);
}

int main(int argc, char **argv)
{
	void (*const calls[])(void) = {in_epoll, in_sigtimedwait, in_semop,
				       in_recv,	 until_handled,	  until_event};
	pid_t self = getpid(), sender;

	if (argc > 1)
		execv(argv[1], argv + 1);
	begin();
	signal(SIGUSR1, SIG_IGN);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	sender = fork();
	if (!sender)
		pester(self);
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		wait_in((void *)calls[i]);
	kill(sender, SIGKILL);
	fact("wait_in", "completed", sizeof(calls) / sizeof(*calls));
	return 0;
}
