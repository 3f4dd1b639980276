#include "kernel/closer.h"

#include "base/array.h"
#include "base/thread.h"

#include <pthread.h>
#include <unistd.h>

enum {
	WORKER_STACK = 1 << 17
};

struct closer {
	pthread_mutex_t lock;
	pthread_cond_t work, done;
	ARRAY(int) queue, at_end;
	size_t taken, pending, worker_limit;
	ARRAY(pthread_t) workers;
	bool ending;
};

struct closer *closer_new(bool in_parallel)
{
	struct closer *closer = malloc(sizeof(*closer));

	if (closer)
		*closer = (struct closer){.lock = PTHREAD_MUTEX_INITIALIZER,
					  .work = PTHREAD_COND_INITIALIZER,
					  .done = PTHREAD_COND_INITIALIZER,
					  .worker_limit = in_parallel ? CLOSER_WORKER_LIMIT : 1};
	return closer;
}

static void *work(void *context)
{
	struct closer *closer = context;

	thread_wake_promptly();
	pthread_mutex_lock(&closer->lock);
	while (!closer->ending) {
		int fd;

		if (closer->taken == closer->queue.count) {
			closer->taken = closer->queue.count = 0;
			pthread_cond_wait(&closer->work, &closer->lock);
			continue;
		}
		fd = closer->queue.items[closer->taken++];
		pthread_mutex_unlock(&closer->lock);
		thread_set_real_time(true);
		close(fd);
		thread_set_real_time(false);
		pthread_mutex_lock(&closer->lock);
		closer->pending--;
		pthread_cond_broadcast(&closer->done);
	}
	pthread_mutex_unlock(&closer->lock);
	return nullptr;
}

static void add_worker(struct closer *closer)
{
	pthread_t *worker = ARRAY_PUSH(&closer->workers);

	if (worker && thread_start(worker, WORKER_STACK, work, closer))
		closer->workers.count--;
}

void closer_close(struct closer *closer, int fd)
{
	bool queued;

	pthread_mutex_lock(&closer->lock);
	if (closer->workers.count <= closer->pending &&
	    closer->workers.count < closer->worker_limit)
		add_worker(closer);
	queued = closer->workers.count && ARRAY_ADD(&closer->queue, fd) == 0;
	closer->pending += queued;
	pthread_mutex_unlock(&closer->lock);
	pthread_cond_signal(&closer->work);
	if (!queued)
		close(fd);
}

void closer_close_at_end(struct closer *closer, int fd)
{
	int status;

	pthread_mutex_lock(&closer->lock);
	status = ARRAY_ADD(&closer->at_end, fd);
	pthread_mutex_unlock(&closer->lock);
	if (status)
		closer_close(closer, fd);
}

size_t closer_pending(struct closer *closer)
{
	size_t pending;

	pthread_mutex_lock(&closer->lock);
	pending = closer->pending;
	pthread_mutex_unlock(&closer->lock);
	return pending;
}

void closer_wait(struct closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	while (closer->pending)
		pthread_cond_wait(&closer->done, &closer->lock);
	pthread_mutex_unlock(&closer->lock);
}

static int compare_fds(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

/*
 * Only the last close of a link waits, so a child keeps each one open until this process has
 * closed its own. The child holds nothing else, so that no reader of our output waits for it.
 */
static void leave_to_child(struct closer *closer)
{
	int parent_done[2] = {-1, -1};

	if (!closer->at_end.count)
		return;
	if (pipe(parent_done) == 0 && ARRAY_ADD(&closer->at_end, parent_done[0]) == 0) {
		ARRAY_SORT(&closer->at_end, compare_fds);
		if (fork() == 0) {
			unsigned first = 0;
			char nothing;

			ARRAY_EACH(kept, &closer->at_end) {
				if (first < (unsigned)*kept)
					close_range(first, *kept - 1, 0);
				first = *kept + 1;
			}
			close_range(first, ~0U, 0);
			_exit(read(parent_done[0], &nothing, 1) != 0);
		}
	}
	ARRAY_EACH(fd, &closer->at_end)
		close(*fd);
	close(parent_done[1]);
}

void closer_free(struct closer *closer, bool wait)
{
	if (!closer)
		return;
	if (wait)
		closer_wait(closer);
	pthread_mutex_lock(&closer->lock);
	closer->ending = true;
	pthread_cond_broadcast(&closer->work);
	pthread_mutex_unlock(&closer->lock);
	ARRAY_EACH(worker, &closer->workers)
		pthread_join(*worker, nullptr);
	for (; closer->taken < closer->queue.count; closer->taken++)
		if (ARRAY_ADD(&closer->at_end, closer->queue.items[closer->taken]))
			close(closer->queue.items[closer->taken]);
	leave_to_child(closer);
	ARRAY_FREE(&closer->workers);
	ARRAY_FREE(&closer->queue);
	ARRAY_FREE(&closer->at_end);
	free(closer);
}
