#include "lib/process.h"

#include "base/cleanup.h"
#include "lib/shield.h"

#include <locale.h>

/* A marker has no argument to find these by, so they are globals. */
static struct {
	pthread_mutex_t lock; /* on all below, but a thread may add itself to `live` without it */
	struct event_set *events; /* set last, once the rest is ready */
	pthread_key_t thread_end;
	struct marker_cost cost;
	uint64_t lost_threads;
	struct recorder *live;
	struct result result;
	ARRAY(struct perf_group) inherited; /* during a fork: what the child must close */
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

static __thread __attribute__((tls_model("initial-exec"))) struct {
	struct recorder *recorder;
	bool is_inside; /* a marker now is in something that the library called, such as malloc */
	bool is_lost;
	struct shield fork_shield;
} thread;

static void enter(struct shield *shield)
{
	shield_raise(shield);
	thread.is_inside = true;
}

static void leave(const struct shield *shield)
{
	thread.is_inside = false;
	shield_lower(shield);
}

/* It is not alive after a fork that ran no handlers. */
static struct recorder *own_recorder(void)
{
	return thread.recorder && thread.recorder->is_alive ? thread.recorder : nullptr;
}

/* Takes no lock, since the thread's first marker may be in a signal handler. */
static void join(const struct event_set *events)
{
	struct recorder *recorder = recorder_new(events, &process.cost);

	if (recorder && pthread_setspecific(process.thread_end, recorder))
		recorder_free(TAKE(recorder));
	thread.recorder = recorder;
	thread.is_lost = !recorder;
	if (!recorder) {
		__atomic_add_fetch(&process.lost_threads, 1, __ATOMIC_RELAXED);
		return;
	}
	recorder->next = __atomic_load_n(&process.live, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&process.live, &recorder->next, recorder, true,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		continue;
}

static void unlist(struct recorder *recorder)
{
	struct recorder *before = recorder;

	if (__atomic_compare_exchange_n(&process.live, &before, recorder->next, false,
					__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return;
	while (before->next != recorder)
		before = before->next;
	before->next = recorder->next;
}

static void end_thread(void *context)
{
	struct recorder *recorder = context;
	struct shield shield;

	if (!recorder->is_alive)
		return;
	enter(&shield);
	recorder_catch_up(recorder);
	thread.recorder = nullptr;
	pthread_mutex_lock(&process.lock);
	unlist(recorder);
	if (result_retire(&process.result, recorder))
		__atomic_add_fetch(&process.lost_threads, 1, __ATOMIC_RELAXED);
	recorder_free(recorder);
	pthread_mutex_unlock(&process.lock);
	leave(&shield);
}

static void before_fork(void)
{
	enter(&thread.fork_shield);
	pthread_mutex_lock(&process.lock);
	process.inherited.count = 0;
	for (const struct recorder *each = __atomic_load_n(&process.live, __ATOMIC_ACQUIRE); each;
	     each = each->next)
		for (unsigned i = 0; i < each->meter.group_count; i++)
			for (unsigned core = 0; core < CORE_TYPE_LIMIT; core++)
				if (each->meter.groups[i].on[core].count)
					(void)ARRAY_ADD(&process.inherited,
							each->meter.groups[i].on[core]);
}

/* The library's own pages must be copied now, which is no region's doing. */
static void after_fork_in_parent(void)
{
	struct recorder *own = own_recorder();
	uint64_t reading[SLOT_LIMIT];

	if (own)
		recorder_pause(own, reading);
	pthread_mutex_unlock(&process.lock);
	thread.is_inside = false;
	if (own)
		recorder_resume(own, reading);
	shield_lower(&thread.fork_shield);
}

/* The child measures itself, from nothing. */
static void after_fork_in_child(void)
{
	ARRAY_EACH(group, &process.inherited)
		perf_group_close(group, false);
	merger_free(&process.result.retired);
	result_start(&process.result, process.events);
	process.live = thread.recorder = nullptr;
	process.lost_threads = 0;
	pthread_setspecific(process.thread_end, nullptr);
	pthread_mutex_unlock(&process.lock);
	leave(&thread.fork_shield);
}

static int start(const char *list, struct error *error)
{
	struct event_set *events = nullptr;
	struct recorder *trial;
	int status = process.events ? error_set(error, -EALREADY, "it has been started already")
				    : meter_parse_events(list, &events, error);

	if (status)
		return status;
	trial = recorder_new(events, &process.cost);
	status = trial ? -pthread_key_create(&process.thread_end, end_thread) : -ENOMEM;
	if (!status) {
		process.cost = recorder_calibrate(trial);
		meter_drop_missing(&trial->meter, events);
		result_start(&process.result, events);
		join(events);
		process.result.first = thread.recorder;
		pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
		__atomic_store_n(&process.events, events, __ATOMIC_RELEASE);
	}
	/* Only now: the first perf event after a time without any takes milliseconds to open. */
	if (trial)
		recorder_free(trial);
	if (status)
		event_set_free(events);
	return status;
}

int process_start(const char *events, struct error *error)
{
	struct shield shield;
	int status;

	enter(&shield);
	pthread_mutex_lock(&process.lock);
	status = start(events, error);
	pthread_mutex_unlock(&process.lock);
	leave(&shield);
	return status;
}

__attribute__((noinline)) static int pass_first(const struct event_set *events,
						const struct passing *passing)
{
	struct shield shield;

	enter(&shield);
	if (!thread.recorder)
		join(events);
	leave(&shield);
	return thread.recorder ? recorder_pass(thread.recorder, passing) : -ENOMEM;
}

int process_pass(const struct passing *passing)
{
	const struct event_set *events = __atomic_load_n(&process.events, __ATOMIC_ACQUIRE);

	if (!events || thread.is_inside)
		return 0;
	if (!thread.recorder)
		return thread.is_lost ? -ENOMEM : pass_first(events, passing);
	return own_recorder() ? recorder_pass(thread.recorder, passing) : 0;
}

static int take_result(bool counts_open, struct snapshot *snapshot)
{
	const struct recorder *live;
	int status;

	pthread_mutex_lock(&process.lock);
	live = __atomic_load_n(&process.live, __ATOMIC_ACQUIRE);
	status = !process.events || (live && !live->is_alive)
			 ? -ENOTCONN
			 : result_take(&process.result, live, thread.recorder, counts_open,
				       snapshot);
	pthread_mutex_unlock(&process.lock);
	return status
		       ?: snapshot_add_loss(snapshot, "threads that there was no memory to follow",
					    process.lost_threads);
}

int process_use_result(bool counts_open, int (*use)(struct snapshot *snapshot, void *context),
		       void *context)
{
	struct recorder *own = own_recorder();
	struct snapshot snapshot = {};
	uint64_t reading[SLOT_LIMIT];
	locale_t plain, theirs;
	sigset_t pending, pipe_signal;
	struct shield shield;
	int status;

	enter(&shield);
	sigpending(&pending);
	if (own) {
		recorder_catch_up(own);
		recorder_pause(own, reading);
	}
	/* The program's locale may write a decimal comma. */
	plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
	theirs = uselocale(plain);
	status = take_result(counts_open, &snapshot) ?: use(&snapshot, context);
	uselocale(theirs);
	/* A reader of the result that has gone must not kill the program. */
	sigemptyset(&pipe_signal);
	sigaddset(&pipe_signal, SIGPIPE);
	if (!sigismember(&pending, SIGPIPE))
		sigtimedwait(&pipe_signal, nullptr, &(struct timespec){});
	if (plain)
		freelocale(plain);
	snapshot_free(&snapshot);
	if (own)
		recorder_resume(own, reading);
	leave(&shield);
	return status;
}
