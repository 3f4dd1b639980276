/* Light markers: reading a thread's logs, which are in its own memory and may hold anything. */
#pragma once

#include "bpf/base/state.h"

#define REGIONSTAT_DISABLE
#include "user/lib/regionstat.h"

enum {
	LOG_LIMIT = 16,	 /* marked files that one thread runs */
	MERGE_BATCH = 8, /* records read at a time while several logs are merged */
	KNOWN_MARKS = 32,
	MARK_MASK = (1 << REGIONSTAT_MARK_BITS) - 1,
};

struct log_cursor {
	__u64 address; /* 0 if the cursor is free */
	__u64 born_ns, taken, count;
	__u32 hand_over; /* the site that stands for the log's file */
	bool is_unreadable;
};

struct log_head {
	__u64 born_ns, count;
};

struct known_mark {
	__u64 key;
	__u32 site, region, cost_ns;
	bool is_measured, is_end;
};

struct light {
	bool is_busy; /* a program that was interrupted is using all this */
	bool is_first, is_unwinding, has_gap;
	bool yields; /* the next batch is one record from another log than `source` */
	__u32 log_count;
	struct log_cursor logs[LOG_LIMIT];
	/* The batch: records from the log `source`, to be taken up to `until_ns`. */
	__u32 source, hand_over, at, end;
	__u64 until_ns, until_place; /* the next record of another log */
	__u64 last_place;
	struct regionstat_record_v1 batch[REGIONSTAT_LOG_SIZE];
	struct known_mark marks[KNOWN_MARKS];
	__u64 clock_offset_ns; /* takes a record's time to the thread's wall time */
	__u64 now_ns, voluntary_switches;
	__u64 reading[SLOT_LIMIT];
	struct leaf_run {
		__u64 begin, end, cost_ns; /* the places of its records; what each begin adds */
		__u64 calls, wall_ns, last_ns;
	} run;
};

_Static_assert(sizeof(struct light) <= 8000, "it fits an 8 KiB allocation");

MAP(lights, BPF_MAP_TYPE_TASK_STORAGE, int, struct light, 0, BPF_F_NO_PREALLOC);
HASH(mark_sites, __u64, __u32, SITE_LIMIT); /* by MARK_KEY */

static __always_inline struct log_cursor *cursor_at(struct light *light, __u64 index)
{
	if (index >= LOG_LIMIT)
		return NULL;
	/* Clang may add before it tests, and Linux 6.1 then loses the bound. */
	asm volatile("" : "+r"(index));
	return &light->logs[index % LOG_LIMIT];
}

static __always_inline long read_head(__u64 log, struct log_head *head)
{
	return bpf_probe_read_user(head, sizeof(*head),
				   &((struct regionstat_log_v1 *)log)->born_ns);
}

static __always_inline void *next_record(const struct log_cursor *cursor)
{
	return &((struct regionstat_log_v1 *)cursor->address)
			->records[cursor->taken % REGIONSTAT_LOG_SIZE];
}

/* Learns how far a log has come. Returns 1 if it has news. */
GLOBAL poll_log(struct light *light, struct log_cursor *cursor, const struct thread *thread)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct log_head head;

	REQUIRE(light);
	REQUIRE(cursor);
	REQUIRE(thread);
	if (!cursor->address)
		return 0;
	if (read_head(cursor->address, &head) && BPF_CORE_READ(task, mm) == thread->memory) {
		if (!cursor->is_unreadable)
			count_drop(DROP_LOG);
		cursor->is_unreadable = true;
		return 0;
	}
	/*
	 * The log went with a library or an exec, after its last poll. Or the kernel has let a
	 * join return, and a new thread has this one's stack.
	 */
	if (head.born_ns != cursor->born_ns) {
		if (task->flags & PF_EXITING)
			count_drop(DROP_LOG);
		cursor->address = 0;
		return 0;
	}
	cursor->is_unreadable = false;
	cursor->count = head.count;
	if (head.count - cursor->taken > REGIONSTAT_LOG_SIZE) {
		count_drop(DROP_RECORDS);
		cursor->taken = head.count;
		light->has_gap = true;
	}
	return head.count != cursor->taken || light->has_gap;
}

static __always_inline bool poll_logs(struct light *light, const struct thread *thread)
{
	int news = 0;

	for (__u64 i = 0; i < LOG_LIMIT && i < light->log_count; i++)
		news |= poll_log(light, &light->logs[i], thread);
	return news;
}

struct merge {
	struct light *light;
	__u64 first_ns;
	__u32 skipped;
	__u64 first_place;
};

/* Keeps the log whose next record is the oldest, and the time at which another one takes over. */
LOOP_BODY(offer_log, __u64 index, struct merge *merge)
{
	struct light *light = merge->light;
	const struct log_cursor *cursor = cursor_at(light, (__u32)index);
	struct regionstat_record_v1 next = {};

	if (!cursor || !cursor->address || cursor->taken == cursor->count ||
	    (__u32)index == merge->skipped)
		return 0;
	if (light->log_count > 1)
		bpf_probe_read_user(&next, sizeof(next), next_record(cursor));
	if (next.ns <= merge->first_ns) {
		light->until_ns = merge->first_ns;
		light->until_place = merge->first_place;
		merge->first_ns = next.ns;
		merge->first_place = next.place;
		light->source = index;
	} else if (next.ns < light->until_ns) {
		light->until_ns = next.ns;
		light->until_place = next.place;
	}
	return 0;
}

/* Gives back what the last batch left, and reads the next. Returns 0 if there is none. */
GLOBAL fill_batch(struct light *light)
{
	struct merge merge = {light, ~0ULL, LOG_LIMIT, 0};
	struct log_cursor *cursor;
	__u64 count, room;

	REQUIRE(light);
	cursor = cursor_at(light, light->source);
	if (cursor)
		cursor->taken += light->at;
	if (light->yields)
		merge.skipped = light->source;
	light->yields = false;
	light->at = light->end = 0;
	light->source = LOG_LIMIT;
	light->until_ns = ~0ULL;
	LOOP(light->log_count, offer_log, &merge);
	cursor = cursor_at(light, light->source);
	REQUIRE(cursor);
	count = cursor->count - cursor->taken;
	room = REGIONSTAT_LOG_SIZE - cursor->taken % REGIONSTAT_LOG_SIZE;
	if (count > room)
		count = room;
	if (count > MERGE_BATCH && light->until_ns != ~0ULL)
		count = MERGE_BATCH;
	if (merge.skipped != LOG_LIMIT)
		count = 1;
	if (!BELOW(count, REGIONSTAT_LOG_SIZE + 1) ||
	    bpf_probe_read_user(light->batch, count * sizeof(light->batch[0]),
				next_record(cursor))) {
		count_drop(DROP_RECORDS);
		cursor->taken = cursor->count;
		light->has_gap = true;
		return 1;
	}
	light->hand_over = cursor->hand_over;
	light->end = count;
	return 1;
}

/* Follows the log at `address` from now on, unless it does already. */
GLOBAL follow_log(struct light *light, __u64 address, __u32 hand_over)
{
	struct log_cursor *cursor;
	struct log_head head;
	__u64 index, vacant;

	REQUIRE(light);
	vacant = light->log_count;
	for (index = 0; index < LOG_LIMIT && index < light->log_count; index++)
		if (light->logs[index].address == address)
			return 0;
	for (index = 0; index < LOG_LIMIT && index < light->log_count; index++)
		if (!light->logs[index].address)
			break;
	cursor = cursor_at(light, index);
	if (!cursor || read_head(address, &head) || !head.born_ns) {
		count_drop(DROP_LOG);
		return 0;
	}
	light->log_count += index == vacant;
	*cursor = (struct log_cursor){address,	  head.born_ns, head.count,
				      head.count, hand_over,	false};
	return 0;
}

GLOBAL learn_mark(struct known_mark *mark, __u64 key)
{
	const __u32 *index = bpf_map_lookup_elem(&mark_sites, &key);
	const struct probe_site *site = index ? bpf_map_lookup_elem(&sites, index) : NULL;

	REQUIRE(mark);
	*mark = (struct known_mark){.key = key};
	REQUIRE(index);
	REQUIRE(site);
	*mark = (struct known_mark){key,	   *index, site->region,
				    site->cost_ns, true,   site->action.role == SITE_END};
	return 0;
}

/* The marker that wrote `place` in the batch's log. Another tool may have switched it on. */
static __always_inline const struct known_mark *mark_at(struct light *light, __u64 place)
{
	__u64 key = MARK_KEY(light->hand_over, place & MARK_MASK);
	struct known_mark *mark = &light->marks[place % KNOWN_MARKS];

	if (mark->key != key)
		learn_mark(mark, key);
	return mark;
}
