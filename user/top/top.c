/*
 * The engine runs on the calling thread and handles its signals. The screen has a thread of its
 * own, and controls the engine only by signals: SIGTERM to end it, SIGTSTP to suspend it.
 */
#include "top/top.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "output/text.h"
#include "top/keys.h"
#include "top/mailbox.h"
#include "top/screen.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>

enum {
	BACKGROUND_CHECK_MS = 250
};

struct top {
	struct mailbox mailbox;
	struct canvas canvas;
	struct table_model model;
	struct view view;
	const char *sort;
	char *message;
	struct target selected; /* for -r auto; its name is owned */
	int signal_fd;
	enum {
		SHOWN,
		STOPPING,      /* the terminal is given up, and SIGCONT is to come */
		IN_BACKGROUND, /* a shell's `fg` may send no signal */
		SWITCHING,     /* the engine is to end, and to run the other request */
		QUITTING,
	} state;
	int status;
};

static void quit(struct top *top)
{
	top->state = QUITTING;
	kill(getpid(), SIGTERM);
}

static void switch_request(struct top *top)
{
	const struct table_entry *line = view_selected(&top->view);
	const struct table_entry *process = line ? line->process ?: line : nullptr;

	if (!top->view.is_in_auto) {
		if (!process || (!process->pid && !process->name))
			return;
		free((char *)top->selected.name);
		top->selected = (struct target){process->pid			  ? TARGET_PID
						: top->model.latest.by == BY_COMM ? TARGET_COMM
										  : TARGET_CGROUP,
						process->pid,
						process->name ? strdup(process->name) : nullptr};
		if (process->name && !top->selected.name)
			return;
	}
	top->state = SWITCHING;
	kill(getpid(), SIGTERM);
}

static void take_signals(struct top *top)
{
	struct signalfd_siginfo signal;

	while (read(top->signal_fd, &signal, sizeof(signal)) > 0) {
		if (signal.ssi_signo == SIGCONT && top->state != QUITTING &&
		    top->state != SWITCHING) {
			if (!isendwin()) /* after SIGSTOP the shell has reset the terminal */
				endwin();
			top->state = IN_BACKGROUND;
		}
		canvas_reset();
	}
	if (top->state == IN_BACKGROUND && tcgetpgrp(STDIN_FILENO) == getpgrp()) {
		top->state = SHOWN;
		canvas_reset();
	}
}

/* Returns whether there were any. */
static bool take_keys(struct top *top)
{
	bool any = false;

	for (int key; top->state == SHOWN && !top->status && (key = getch()) != ERR; any = true) {
		enum key_effect effect =
			keys_press(&top->view, &top->model, key, screen_page_lines());

		top->status = view_arrange(&top->view, &top->model);
		if (effect == EFFECT_QUIT)
			quit(top);
		if (effect == EFFECT_AUTO)
			switch_request(top);
		if (effect == EFFECT_REPAINT)
			canvas_reset();
		if (effect == EFFECT_SUSPEND) {
			endwin();
			top->state = STOPPING;
			kill(0, SIGTSTP); /* the whole job, as the terminal would */
		}
	}
	return any;
}

static int take_snapshot(struct top *top, struct snapshot *snapshot)
{
	int status = table_model_update(&top->model, snapshot);

	if (!status && top->sort) {
		size_t measure = measures_find(&top->model.measures, top->sort);

		top->view.sort = measure != SIZE_MAX	     ? measure
				 : strcmp(top->sort, "name") ? 0
							     : SORT_BY_NAME;
		top->view.scrolls_to_sort = true;
		top->sort = nullptr;
	}
	return status ?: view_arrange(&top->view, &top->model);
}

/* Returns false once the engine has ended. */
static bool take_mail(struct top *top)
{
	struct mail mail = mailbox_take(&top->mailbox, top->view.is_paused);

	if (mail.message) {
		free(top->message);
		top->message = mail.message;
	}
	if (mail.snapshot.events.count && !top->status)
		top->status = take_snapshot(top, &mail.snapshot);
	snapshot_free(&mail.snapshot);
	return !mail.is_last;
}

static void *run_screen(void *context)
{
	struct top *top = context;
	bool stdin_stalled = false; /* readable but gave no key; polling it again would spin */

	while (take_mail(top)) {
		struct pollfd sources[] = {
			{.fd = top->state == SHOWN && !stdin_stalled ? STDIN_FILENO : -1,
			 .events = POLLIN},
			{.fd = top->signal_fd, .events = POLLIN},
			{.fd = top->mailbox.wake_fd, .events = POLLIN},
		};

		if (top->state == SHOWN && !top->status)
			top->status =
				screen_draw(&top->canvas, &top->view, &top->model, top->message);
		if (top->status && top->state != QUITTING)
			quit(top);
		poll(sources, LENGTH(sources),
		     top->state == IN_BACKGROUND || stdin_stalled ? BACKGROUND_CHECK_MS : -1);
		take_signals(top);
		if (sources[0].revents & (POLLHUP | POLLERR | POLLNVAL))
			quit(top);
		stdin_stalled = sources[0].revents && !take_keys(top);
	}
	return nullptr;
}

/* From here on, no signal may end or stop the process before the terminal is put back. */
static int block_signals(void)
{
	static const int ENGINE_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGCONT);
	fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	for (size_t i = 0; i < LENGTH(ENGINE_SIGNALS); i++)
		sigaddset(&signals, ENGINE_SIGNALS[i]);
	return fd < 0 || sigprocmask(SIG_BLOCK, &signals, nullptr) ? -errno : fd;
}

/* The thread blocks every signal, or those that the engine waits for would go to it. */
static int start_screen(struct top *top, pthread_t *thread)
{
	sigset_t all, before;
	int status;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	status = -pthread_create(thread, nullptr, run_screen, top);
	pthread_sigmask(SIG_SETMASK, &before, nullptr);
	return status;
}

static int show(struct top *top, const struct request *request, struct error *error)
{
	const struct sink sink = mailbox_sink(&top->mailbox);
	int status = mailbox_open(&top->mailbox), exit_status;
	pthread_t thread;

	top->model = (struct table_model){.has_regions = request->regions.count};
	top->state = SHOWN;
	status = status ?: start_screen(top, &thread);
	if (!status) {
		status = engine_run(request, &sink, &exit_status, error);
		mailbox_close(&top->mailbox);
		pthread_join(thread, nullptr);
	}
	view_free(&top->view);
	top->view = (struct view){};
	table_model_free(&top->model);
	mailbox_free(&top->mailbox);
	free(TAKE(top->message));
	return status;
}

/* Returns whether the user's own targets come next, as they do after a failure too. */
static bool show_selected(struct top *top, struct request request)
{
	AUTO_CLOSE int fd = top->selected.pid ? pidfd_open(top->selected.pid, 0) : -1;
	struct target target = top->selected;
	struct error error = {};
	int status;

	request.targets = (typeof(request.targets)){&target, .count = 1};
	top->view.is_in_auto = true;
	top->message = strdup("choosing functions");
	status = show(top, &request, &error);
	if (status)
		top->message = strdup(error_text(&error, status));
	else if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0)
		top->message = text_format("process %d has ended", target.pid);
	return top->state == SWITCHING || (top->message && top->state == SHOWN);
}

/* With what is left of its -d, which began at `began_ns`. */
static struct request rest_of(struct request request, uint64_t began_ns)
{
	if (request.duration_ns)
		request.duration_ns =
			excess(request.duration_ns, clock_ns(CLOCK_MONOTONIC) - began_ns) ?: 1;
	return request;
}

int top_run(const struct request *request, const struct request *automatic, const char *sort,
	    struct error *error)
{
	struct top top = {.signal_fd = block_signals()};
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
	int status = top.signal_fd < 0 ? top.signal_fd : canvas_open(&top.canvas, error);

	for (bool goes_on = !status; goes_on;) {
		struct request own = rest_of(*request, began_ns);

		top.sort = sort;
		status = show(&top, &own, error);
		goes_on = !status && top.state == SWITCHING &&
			  show_selected(&top, rest_of(*automatic, began_ns));
	}
	canvas_close(&top.canvas);
	if (!status && top.state != QUITTING && !request->duration_ns)
		text_complain("the target has ended, or a signal has stopped the measurement");
	free(top.message);
	free((char *)top.selected.name);
	cleanup_fd(&top.signal_fd);
	return status ?: top.status;
}
