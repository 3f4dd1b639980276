#include "serve/server.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "output/text.h"
#include "serve/exposition.h"
#include "serve/http.h"

#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>

enum {
	SOURCE_SIGNALS,
	SOURCE_HTTP,
	SOURCE_FIRST_WORKER
};

struct server {
	plan_reader *read_plan;
	void *context;
	struct address address;
	struct http *http;
	struct watches watches;
	int signal_fd;
	bool has_started; /* every target has been tried */
	bool has_asked;	  /* the workers, for the scrapes that wait */
	bool is_current, is_ending;
};

static struct watch *find_watch(const struct server *server, const char *name)
{
	ARRAY_EACH(watch, &server->watches.all)
		if (strcmp(watch->job.name, name) == 0)
			return watch;
	return nullptr;
}

static bool has_job(const struct server_plan *plan, const char *name)
{
	ARRAY_EACH(job, &plan->jobs)
		if (strcmp(job->name, name) == 0)
			return true;
	return false;
}

/* Takes over the jobs. */
static int apply_plan(struct server *server, struct server_plan *plan)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	ARRAY_EACH(watch, &server->watches.all)
		if (!has_job(plan, watch->job.name))
			watch_remove(watch, now_ns);
	ARRAY_EACH(job, &plan->jobs) {
		struct watch *watch =
			find_watch(server, job->name) ?: ARRAY_PUSH(&server->watches.all);

		if (!watch)
			return -ENOMEM;
		watch_assign(watch, job, now_ns);
	}
	return 0;
}

static int reload(struct server *server)
{
	CLEANUP(server_plan_free) struct server_plan plan = {};
	struct error error = {};
	int status = server->read_plan(server->context, &plan, &error);

	server->is_current = !status;
	if (status) {
		text_complain("%s\n  the earlier configuration runs on",
			      error_text(&error, status));
		return 0;
	}
	if (strcmp(plan.address.host, server->address.host) != 0 ||
	    strcmp(plan.address.port, server->address.port) != 0)
		text_complain("a change of `listen` needs a restart; still on %s",
			      http_address(server->http));
	text_complain("reloaded");
	return apply_plan(server, &plan);
}

static int take_signals(struct server *server)
{
	struct signalfd_siginfo signal;
	int status = 0;

	while (!status && read(server->signal_fd, &signal, sizeof(signal)) > 0) {
		server->is_ending |= signal.ssi_signo != SIGHUP;
		status = server->is_ending ? apply_plan(server, &(struct server_plan){})
					   : reload(server);
	}
	return status;
}

/* Returns when it is next due. */
static uint64_t step_watches(struct server *server, uint64_t now_ns)
{
	uint64_t wake_ns = UINT64_MAX;
	bool all_tried = !server->is_ending;
	size_t kept = 0;

	ARRAY_EACH(watch, &server->watches.all) {
		uint64_t due_ns = watch_step(watch, now_ns);

		if (watch->is_removed && !watch->worker.pid) {
			watch_free(watch);
			continue;
		}
		wake_ns = MIN(wake_ns, due_ns);
		all_tried &= watch->was_tried;
		memmove(&server->watches.all.items[kept++], watch, sizeof(*watch));
	}
	server->watches.all.count = kept;
	if (all_tried && !TAKE_OR(server->has_started, true))
		text_complain("serving http://%s/metrics", http_address(server->http));
	return wake_ns;
}

static const char *find_health_error(const struct server *server)
{
	if (!server->has_started)
		return "starting\n";
	ARRAY_EACH(watch, &server->watches.all)
		if (watch->is_up)
			return nullptr;
	return "no target is being measured\n";
}

static void answer(struct server *server, uint64_t now_ns)
{
	AUTO_FREE char *body = nullptr;
	size_t size = 0;
	FILE *to = open_memstream(&body, &size);
	int status =
		to ? exposition_write(to, &server->watches, server->is_current, now_ns) : -ENOMEM;
	bool failed = (to && fclose(to)) || status;

	http_answer(server->http, failed ? nullptr : TAKE(body), size);
}

/* A scrape waits for fresh reports, but not long for a worker that is stuck. Returns until when. */
static uint64_t step_scrapes(struct server *server, uint64_t now_ns)
{
	uint64_t until_ns = 0;

	if (!http_has_scrapes(server->http))
		return UINT64_MAX;
	ARRAY_EACH(watch, &server->watches.all) {
		if (!server->has_asked)
			watch_ask(watch, now_ns);
		until_ns = MAX(until_ns, watch_answer_ns(watch));
	}
	server->has_asked = until_ns > now_ns;
	if (!server->has_asked)
		answer(server, now_ns);
	return until_ns;
}

static int await(struct server *server, uint64_t wake_ns, struct error *error)
{
	size_t count = SOURCE_FIRST_WORKER + server->watches.all.count;
	AUTO_FREE struct pollfd *sources = calloc(count, sizeof(*sources));
	struct watch *watches = server->watches.all.items;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), wait_ns;
	int status = 0;

	if (!sources)
		return -ENOMEM;
	sources[SOURCE_SIGNALS] = (struct pollfd){server->signal_fd, POLLIN, 0};
	sources[SOURCE_HTTP] = (struct pollfd){http_fd(server->http), POLLIN, 0};
	for (size_t i = 0; i < server->watches.all.count; i++)
		sources[SOURCE_FIRST_WORKER + i] = (struct pollfd){
			watches[i].worker.pid ? watches[i].worker.fd : -1, POLLIN, 0};
	wait_ns = http_wake_ns(server->http, now_ns);
	wait_ns = MAX(MIN(wake_ns, wait_ns), now_ns) - now_ns;
	ppoll(sources, count,
	      &(struct timespec){(time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S)},
	      nullptr);
	for (size_t i = 0; !status && i < server->watches.all.count; i++)
		if (sources[SOURCE_FIRST_WORKER + i].revents)
			status = watch_read(&watches[i], clock_ns(CLOCK_MONOTONIC), error);
	return status ?: sources[SOURCE_SIGNALS].revents ? take_signals(server) : 0;
}

static int serve(struct server *server, struct error *error)
{
	int status = 0;

	while (!status) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), scrapes_ns;
		uint64_t watches_ns = step_watches(server, now_ns);

		if (server->is_ending && !server->watches.all.count)
			break;
		http_step(server->http, find_health_error(server));
		scrapes_ns = step_scrapes(server, now_ns);
		status = await(server, MIN(watches_ns, scrapes_ns), error);
	}
	return status;
}

static int open_signals(void)
{
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		return -errno;
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, nullptr);
	signal(SIGCHLD, SIG_DFL);
	return fd;
}

int server_run(struct server_plan *plan, plan_reader *read_plan, void *context, struct error *error)
{
	AUTO_CLOSE int signal_fd = open_signals();
	struct server server = {read_plan, context, plan->address, .signal_fd = signal_fd,
				.is_current = true};
	int status = signal_fd < 0 ? signal_fd : http_open(&server.address, &server.http, error);

	/* Keep the threshold fixed, or malloc raises it and then retains large response bodies. */
	mallopt(M_MMAP_THRESHOLD, 1 << 18);
	status = status ?: apply_plan(&server, plan) ?: serve(&server, error);
	http_close(server.http);
	ARRAY_EACH(watch, &server.watches.all)
		watch_free(watch);
	ARRAY_FREE(&server.watches.all);
	return status;
}
