#include "target/call_timeouts.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"

#include <linux/io_uring.h>
#include <stdckdint.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum timeout_form {
	MILLISECONDS,
	TIMESPEC,
	RING_ARGUMENT,
	RECEIVING_SOCKET,
	SENDING_SOCKET
};

static constexpr unsigned RING_TIME_IS_ABSOLUTE = 1U << 5;

static const struct {
	long number;
	enum timeout_form form;
	unsigned argument;
	long result;
} CALLS[] = {
#ifdef SYS_epoll_wait
	{SYS_epoll_wait, MILLISECONDS, 3, 0},
#endif
	{SYS_epoll_pwait, MILLISECONDS, 3, 0},
	{SYS_epoll_pwait2, TIMESPEC, 3, 0},
	{SYS_rt_sigtimedwait, TIMESPEC, 2, -EAGAIN},
	{SYS_semtimedop, TIMESPEC, 3, -EAGAIN},
	{SYS_io_getevents, TIMESPEC, 4, 0},
	{SYS_io_uring_enter, RING_ARGUMENT, 4, -ETIME},
	{SYS_read, RECEIVING_SOCKET, 0, -EAGAIN},
	{SYS_readv, RECEIVING_SOCKET, 0, -EAGAIN},
	{SYS_recvfrom, RECEIVING_SOCKET, 0, -EAGAIN},
	{SYS_recvmsg, RECEIVING_SOCKET, 0, -EAGAIN},
	{SYS_recvmmsg, RECEIVING_SOCKET, 0, -EAGAIN},
	{SYS_accept, RECEIVING_SOCKET, 0, -EAGAIN},
	{SYS_accept4, RECEIVING_SOCKET, 0, -EAGAIN},
	{SYS_write, SENDING_SOCKET, 0, -EAGAIN},
	{SYS_writev, SENDING_SOCKET, 0, -EAGAIN},
	{SYS_sendto, SENDING_SOCKET, 0, -EAGAIN},
	{SYS_sendmsg, SENDING_SOCKET, 0, -EAGAIN},
	{SYS_sendmmsg, SENDING_SOCKET, 0, -EAGAIN},
	{SYS_sendfile, SENDING_SOCKET, 0, -EAGAIN},
	{SYS_connect, SENDING_SOCKET, 0, -EINPROGRESS},
};

/* A time that overflows is as good as none. */
static uint64_t to_ns(int64_t seconds, int64_t ns)
{
	int64_t sum;

	return ckd_mul(&sum, seconds, NS_PER_S) || ckd_add(&sum, sum, ns) || sum < 0 ? 0 : sum;
}

static bool read_memory(pid_t tid, uint64_t address, void *to, size_t size)
{
	return process_vm_readv(tid, &(struct iovec){to, size}, 1,
				&(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

static uint64_t timespec_ns(pid_t tid, uint64_t address)
{
	struct timespec time;

	return read_memory(tid, address, &time, sizeof(time)) ? to_ns(time.tv_sec, time.tv_nsec)
							      : 0;
}

static uint64_t ring_ns(pid_t tid, uint64_t flags, uint64_t address)
{
	struct io_uring_getevents_arg argument;

	return (flags & IORING_ENTER_EXT_ARG) && !(flags & RING_TIME_IS_ABSOLUTE) &&
			       read_memory(tid, address, &argument, sizeof(argument))
		       ? timespec_ns(tid, argument.ts)
		       : 0;
}

static uint64_t socket_ns(pid_t pid, int their_fd, int option)
{
	AUTO_CLOSE int process = pidfd_open(pid, 0);
	AUTO_CLOSE int fd = pidfd_getfd(process, their_fd, 0);
	struct timeval time = {};

	getsockopt(fd, SOL_SOCKET, option, &time, &(socklen_t){sizeof(time)});
	return to_ns(time.tv_sec, time.tv_usec * 1000);
}

static uint64_t timeout_ns(pid_t pid, pid_t tid, const struct system_call *call,
			   enum timeout_form form, uint64_t argument)
{
	switch (form) {
	case MILLISECONDS:
		return to_ns(0, (int)argument * INT64_C(1'000'000));
	case TIMESPEC:
		return timespec_ns(tid, argument);
	case RING_ARGUMENT:
		return ring_ns(tid, call->arguments[3], argument);
	default:
		return socket_ns(pid, (int)argument,
				 form == RECEIVING_SOCKET ? SO_RCVTIMEO : SO_SNDTIMEO);
	}
}

struct call_timeout call_timeout_of(pid_t pid, pid_t tid, const struct system_call *call)
{
	for (size_t i = 0; i < LENGTH(CALLS); i++)
		if (CALLS[i].number == call->number)
			return (struct call_timeout){timeout_ns(pid, tid, call, CALLS[i].form,
								call->arguments[CALLS[i].argument]),
						     CALLS[i].result};
	return (struct call_timeout){};
}
