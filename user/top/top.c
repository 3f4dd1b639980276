/*
 * The engine runs on the calling thread and handles its signals. The screen has a thread of its
 * own, and controls the engine only by signals: SIGTERM to end it, SIGTSTP to suspend it.
 */
#include "top/top.h"

#include "base/cleanup.h"
#include "output/text.h"
#include "top/keys.h"
#include "top/mailbox.h"
#include "top/screen.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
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
	int signal_fd;
	enum {
		SHOWN,
		STOPPING,      /* the terminal is given up, and SIGCONT is to come */
		IN_BACKGROUND, /* a shell's `fg` may send no signal */
		QUITTING,
	} state;
	int status;
};

static void quit(struct top *top)
{
	top->state = QUITTING;
	kill(getpid(), SIGTERM);
}

static void take_signals(struct top *top)
{
	struct signalfd_siginfo signal;

	while (read(top->signal_fd, &signal, sizeof(signal)) > 0) {
		if (signal.ssi_signo == SIGCONT && top->state != QUITTING) {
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

int top_run(const struct request *request, const char *sort, struct error *error)
{
	struct top top = {.model.has_regions = request->regions.count,
			  .sort = sort,
			  .signal_fd = block_signals()};
	const struct sink sink = mailbox_sink(&top.mailbox);
	int status = mailbox_open(&top.mailbox), exit_status;
	pthread_t thread;

	status = top.signal_fd < 0 ? top.signal_fd
				   : status ?: canvas_open(&top.canvas, error) ?: start_screen(&top, &thread);
	if (!status) {
		status = engine_run(request, &sink, &exit_status, error);
		mailbox_close(&top.mailbox);
		pthread_join(thread, nullptr);
	}
	canvas_close(&top.canvas);
	if (!status && top.state != QUITTING && !request->duration_ns)
		text_complain("the target has ended, or a signal has stopped the measurement");
	view_free(&top.view);
	table_model_free(&top.model);
	mailbox_free(&top.mailbox);
	free(top.message);
	cleanup_fd(&top.signal_fd);
	return status ?: top.status;
}
