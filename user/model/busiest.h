/* A short list of many processes: the first by themselves, and the rest folded by name. */
#pragma once

#include "model/merger.h"
#include "model/order.h"

struct busiest_line {
	const struct process_row *row;
	size_t count; /* of the rows that it stands for */
	enum line_kind {
		LINE_ALONE,
		LINE_NAMESAKES,	     /* all with its `comm` that have no line of their own */
		LINE_MORE_NAMESAKES, /* the same, where some have one */
		LINE_REST,
	} kind;
};

struct busiest {
	ARRAY(struct busiest_line) lines;
	struct merger names, rest;
};

/*
 * The snapshot's processes are in `order`, and so are the lines. There are `most` of them, and one
 * for the rest. They borrow from the snapshot.
 */
int busiest_find(const struct snapshot *snapshot, const struct order *order, size_t most,
		 struct busiest *busiest);
void busiest_free(struct busiest *busiest);
