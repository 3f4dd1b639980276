#include "top/mailbox.h"

#include "base/cleanup.h"

#include <string.h>
#include <sys/eventfd.h>

enum {
	MOST_WAITING_ROWS = 100000
};

int mailbox_open(struct mailbox *mailbox)
{
	*mailbox = (struct mailbox){.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				    .lock = PTHREAD_MUTEX_INITIALIZER};
	return mailbox->wake_fd < 0 ? -errno : 0;
}

static void unlock_and_wake(struct mailbox *mailbox)
{
	pthread_mutex_unlock(&mailbox->lock);
	eventfd_write(mailbox->wake_fd, 1);
}

static int deliver(void *context, struct snapshot *snapshot, struct error *error)
{
	struct mailbox *mailbox = context;
	int status;

	(void)error;
	pthread_mutex_lock(&mailbox->lock);
	mailbox->waiting.by = snapshot->by;
	mailbox->waiting.sequential = true;
	status = merger_add(&mailbox->waiting, snapshot);
	mailbox->waiting.sum.interval = snapshot->interval;
	mailbox->is_closed |= status != 0; /* half a sum must not be shown */
	unlock_and_wake(mailbox);
	return status;
}

static void post_message(void *context, const char *message)
{
	static const char READY[] = "measuring"; /* the screen itself shows that */
	struct mailbox *mailbox = context;

	if (!strncmp(message, READY, strlen(READY)))
		return;
	pthread_mutex_lock(&mailbox->lock);
	free(mailbox->message);
	mailbox->message = strdup(message);
	unlock_and_wake(mailbox);
}

struct sink mailbox_sink(struct mailbox *mailbox)
{
	return (struct sink){.deliver = deliver, .say = post_message, .context = mailbox};
}

void mailbox_close(struct mailbox *mailbox)
{
	pthread_mutex_lock(&mailbox->lock);
	mailbox->is_closed = true;
	unlock_and_wake(mailbox);
}

struct mail mailbox_take(struct mailbox *mailbox, bool is_paused)
{
	struct snapshot *sum = &mailbox->waiting.sum;
	struct mail mail = {};
	eventfd_t wakes;

	eventfd_read(mailbox->wake_fd, &wakes);
	pthread_mutex_lock(&mailbox->lock);
	mail.is_last = mailbox->is_closed;
	mail.message = TAKE(mailbox->message);
	if (!mail.is_last &&
	    (!is_paused || sum->processes.count + sum->regions.count > MOST_WAITING_ROWS)) {
		mail.snapshot = TAKE_OR(*sum, (struct snapshot){});
		merger_free(&mailbox->waiting);
		mailbox->waiting = (struct merger){};
	}
	pthread_mutex_unlock(&mailbox->lock);
	return mail;
}

void mailbox_free(struct mailbox *mailbox)
{
	merger_free(&mailbox->waiting);
	free(mailbox->message);
	cleanup_fd(&mailbox->wake_fd);
}
