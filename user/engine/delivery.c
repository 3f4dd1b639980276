#include "engine/delivery.h"

#include <stdarg.h>
#include <stdio.h>

enum {
	BACKLOG_LIMIT = 16
};

static void free_item(struct delivery_item *item)
{
	free(item->message);
	snapshot_free(&item->snapshot);
}

static void *deliver(void *context)
{
	struct delivery *delivery = context;
	const struct sink *sink = delivery->sink;
	int status = 0;

	pthread_mutex_lock(&delivery->lock);
	while (delivery->taken < delivery->queue.count || !delivery->is_ending) {
		struct delivery_item item;

		if (delivery->taken == delivery->queue.count) {
			delivery->taken = delivery->queue.count = 0;
			pthread_cond_wait(&delivery->arrived, &delivery->lock);
			continue;
		}
		item = delivery->queue.items[delivery->taken++];
		pthread_mutex_unlock(&delivery->lock);
		if (item.message)
			sink->say(sink->context, item.message);
		else if (!status)
			status = snapshot_group(&item.snapshot, delivery->by)
					 ?: sink->deliver(sink->context, &item.snapshot,
							  &delivery->error);
		free_item(&item);
		pthread_mutex_lock(&delivery->lock);
		delivery->status = status;
	}
	pthread_mutex_unlock(&delivery->lock);
	return nullptr;
}

int delivery_start(struct delivery *delivery, const struct sink *sink, enum grouping by)
{
	int status;

	*delivery = (struct delivery){.sink = sink,
				      .by = by,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .arrived = PTHREAD_COND_INITIALIZER};
	status = -pthread_create(&delivery->thread, nullptr, deliver, delivery);
	delivery->is_running = !status;
	return status;
}

static int post(struct delivery *delivery, struct delivery_item *item)
{
	int status, earlier;

	pthread_mutex_lock(&delivery->lock);
	status = ARRAY_ADD(&delivery->queue, *item);
	earlier = delivery->status;
	pthread_cond_signal(&delivery->arrived);
	pthread_mutex_unlock(&delivery->lock);
	if (status)
		free_item(item);
	return status ?: earlier;
}

int delivery_send(struct delivery *delivery, struct snapshot *snapshot)
{
	struct delivery_item item = {.snapshot = *snapshot};

	*snapshot = (struct snapshot){};
	return post(delivery, &item);
}

int delivery_say(struct delivery *delivery, const char *format, ...)
{
	struct delivery_item item = {};
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vasprintf(&item.message, format, arguments);
	va_end(arguments);
	return length < 0 ? -ENOMEM : post(delivery, &item);
}

bool delivery_is_behind(struct delivery *delivery)
{
	bool is_behind;

	pthread_mutex_lock(&delivery->lock);
	is_behind = delivery->queue.count - delivery->taken >= BACKLOG_LIMIT;
	pthread_mutex_unlock(&delivery->lock);
	return is_behind;
}

int delivery_finish(struct delivery *delivery, struct error *error)
{
	if (!delivery->is_running)
		return 0;
	pthread_mutex_lock(&delivery->lock);
	delivery->is_ending = true;
	pthread_cond_signal(&delivery->arrived);
	pthread_mutex_unlock(&delivery->lock);
	pthread_join(delivery->thread, nullptr);
	delivery->is_running = false;
	ARRAY_FREE(&delivery->queue);
	if (delivery->status)
		*error = delivery->error;
	return delivery->status;
}
