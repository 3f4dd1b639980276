#include "serve/watch.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "output/text.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

static constexpr uint64_t ANSWER_NS = 2 * NS_PER_S;
static constexpr uint64_t STOP_NS = 20 * NS_PER_S;
static constexpr uint64_t PAUSE_LEAST_NS = NS_PER_S;
static constexpr uint64_t PAUSE_MOST_NS = 60 * NS_PER_S;
/* A shorter interval has too few windows to estimate the calls. */
static constexpr uint64_t SAMPLED_INTERVAL_NS = 9 * NS_PER_S;

static void stop(struct watch *watch, uint64_t now_ns)
{
	if (!watch->worker.pid || watch->kill_ns)
		return;
	kill(watch->worker.pid, SIGTERM);
	kill(watch->worker.pid, SIGCONT);
	watch->kill_ns = now_ns + STOP_NS;
}

void watch_assign(struct watch *watch, struct job *job, uint64_t now_ns)
{
	bool is_same = !watch->is_removed && job_measures_alike(&watch->job, job);

	if (!is_same) {
		stop(watch, now_ns);
		watch->has_changed = true;
	}
	if (!is_same || watch->start_ns) {
		watch->start_ns = now_ns;
		watch->pause_ns = 0;
	}
	watch->is_removed = false;
	watch->accounted_ns = watch->accounted_ns ?: now_ns;
	job_free(&watch->job);
	watch->job = TAKE_OR(*job, (struct job){});
}

void watch_remove(struct watch *watch, uint64_t now_ns)
{
	stop(watch, now_ns);
	watch->is_removed = true;
	watch->start_ns = 0;
}

void watch_free(struct watch *watch)
{
	if (watch->worker.pid) {
		kill(watch->worker.pid, SIGKILL);
		worker_reap(&watch->worker);
	}
	counters_free(&watch->counters);
	job_free(&watch->job);
}

static void retry_later(struct watch *watch, uint64_t now_ns)
{
	bool retries = !watch->job.names_pids;

	if (strcmp(watch->failure.text, watch->logged_failure.text) != 0)
		text_complain("%s: %s%s", watch->job.name, watch->failure.text,
			      retries ? "\n  it will be tried again" : "");
	watch->logged_failure = watch->failure;
	watch->was_tried = true;
	watch->pause_ns = MIN(MAX(2 * watch->pause_ns, PAUSE_LEAST_NS), PAUSE_MOST_NS);
	watch->start_ns = retries ? now_ns + watch->pause_ns : 0;
}

static void start(struct watch *watch, uint64_t now_ns)
{
	int status = worker_start(&watch->worker, watch->job.arguments.items);

	watch->start_ns = 0;
	watch->starts++;
	watch->failure.text[0] = '\0';
	if (TAKE_OR(watch->has_changed, false))
		counters_note_change(&watch->counters);
	if (status) {
		error_system(&watch->failure, status, "cannot start a worker");
		retry_later(watch, now_ns);
	} else {
		watch->asked_ns = now_ns;
	}
}

uint64_t watch_step(struct watch *watch, uint64_t now_ns)
{
	if (!watch->is_up)
		watch->unwatched_ns += now_ns - TAKE_OR(watch->accounted_ns, now_ns);
	if (watch->kill_ns && now_ns >= watch->kill_ns) {
		kill(watch->worker.pid, SIGKILL);
		watch->kill_ns = UINT64_MAX;
	}
	if (!watch->worker.pid && watch->start_ns && now_ns >= watch->start_ns)
		start(watch, now_ns);
	return (watch->worker.pid ? watch->kill_ns : watch->start_ns) ?: UINT64_MAX;
}

static int take_report(struct watch *watch, const struct worker_message *message, uint64_t now_ns)
{
	if (!watch->is_up)
		watch->unwatched_ns += now_ns - watch->accounted_ns;
	if (!watch->is_up && watch->logged_failure.text[0])
		text_complain("%s: measuring", watch->job.name);
	/* Reset the backoff only once the worker has stayed up for a while. */
	if (watch->is_up && now_ns - watch->reported_ns >= PAUSE_LEAST_NS)
		watch->pause_ns = 0;
	watch->logged_failure.text[0] = '\0';
	watch->is_up = watch->was_tried = true;
	watch->reported_ns = watch->accounted_ns = now_ns;
	watch->asked_ns = 0;
	return counters_add(&watch->counters, message->first, message->last, &watch->job.limits,
			    now_ns);
}

static int take_end(struct watch *watch, uint64_t now_ns, struct error *error)
{
	int status = worker_reap(&watch->worker);
	bool was_up = TAKE_OR(watch->is_up, false);

	watch->asked_ns = 0;
	if (TAKE_OR(watch->kill_ns, 0))
		return 0;
	if (WIFSIGNALED(status))
		error_set(&watch->failure, 0, "its worker was ended by SIG%s",
			  sigabbrev_np(WTERMSIG(status)) ?: "RT");
	else if (watch->job.names_pids && was_up)
		error_set(&watch->failure, 0, "its processes have ended");
	else if (status && !watch->failure.text[0])
		error_set(&watch->failure, 0, "its worker failed");
	if (watch->job.is_required && !watch->was_tried && watch->failure.text[0])
		return error_set(error, -ECHILD, "%s", watch->failure.text);
	if (watch->failure.text[0])
		retry_later(watch, now_ns);
	else
		watch->start_ns = now_ns;
	return 0;
}

int watch_read(struct watch *watch, uint64_t now_ns, struct error *error)
{
	int status = worker_read(&watch->worker);
	struct worker_message message;

	if (status == -EPIPE)
		return take_end(watch, now_ns, error);
	while (!status && worker_next(&watch->worker, &message)) {
		if (message.last->kind == RECORD_SUMMARY)
			status = take_report(watch, &message, now_ns);
		else if (message.last->kind == RECORD_FAILURE)
			error_set(&watch->failure, 0, "%s", record_text(message.last));
		else
			text_complain("%s: %s", watch->job.name, record_text(message.last));
	}
	return status;
}

void watch_ask(struct watch *watch, uint64_t now_ns)
{
	if (!watch->is_up || watch->asked_ns || watch->kill_ns ||
	    (watch->counters.last.is_sampled && now_ns - watch->reported_ns < SAMPLED_INTERVAL_NS))
		return;
	worker_ask(&watch->worker);
	watch->asked_ns = now_ns;
}

uint64_t watch_answer_ns(const struct watch *watch)
{
	return watch->asked_ns ? watch->asked_ns + ANSWER_NS : 0;
}
