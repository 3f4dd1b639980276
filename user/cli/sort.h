/* --sort, checked before anything is measured. */
#pragma once

#include "base/cleanup.h"
#include "events/events.h"
#include "model/order.h"

static inline int sort_check(const struct event_set *events, const char *sort, struct error *error)
{
	CLEANUP(snapshot_free) struct snapshot empty = {};
	struct order order;

	return event_set_describe(events, &empty) ?: order_parse(&empty, sort, &order, error);
}
