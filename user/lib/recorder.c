#include "lib/recorder.h"

#include "lib/calls.h"
#include "lib/shield.h"

#include <string.h>
#include <sys/param.h>

enum {
	TIME_SLOTS = SLOT_PROBE + 1,
	FIRST_CAPACITY = 16,
	CALIBRATION_CALLS = 31
};

#define KEEP_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

HOT void take_reading(struct recorder *recorder, uint64_t *reading, unsigned slot_count)
{
	if (slot_count == TIME_SLOTS)
		reading[SLOT_WALL] = clock_ns(CLOCK_MONOTONIC_RAW);
	else
		meter_read(&recorder->meter, reading);
	reading[SLOT_WALL] -= recorder->left_out[SLOT_WALL];
	for (unsigned slot = TIME_SLOTS; slot < slot_count; slot++)
		reading[slot] -= recorder->left_out[slot];
}

/* Time is corrected in the result, which says by how much. */
static inline void charge(struct recorder *recorder)
{
	recorder->probe_ns += recorder->cost.slots[SLOT_WALL];
	for (unsigned slot = TIME_SLOTS; slot < recorder->slot_count; slot++)
		recorder->left_out[slot] += recorder->cost.slots[slot];
}

void recorder_pause(struct recorder *recorder, uint64_t reading[SLOT_LIMIT])
{
	meter_read(&recorder->meter, reading);
}

void recorder_resume(struct recorder *recorder, const uint64_t reading[SLOT_LIMIT])
{
	unsigned slot_count = recorder->slot_count;
	uint64_t now[SLOT_LIMIT];

	meter_read(&recorder->meter, now);
	EACH_SLOT(slot)
		recorder->left_out[slot] += slot == SLOT_PROBE ? 0 : now[slot] - reading[slot];
	charge(recorder);
}

/* The old array stays, for a report that is reading it. */
static int grow_calls(struct recorder *recorder)
{
	size_t capacity = recorder->capacity ? 2 * recorder->capacity : FIRST_CAPACITY;
	char *calls = capacity <= DEPTH_LIMIT
			      ? arena_allocate(&recorder->arena, capacity * recorder->call_size)
			      : nullptr;

	if (!calls)
		return capacity <= DEPTH_LIMIT ? -ENOMEM : -EOVERFLOW;
	if (recorder->depth)
		memcpy(calls, recorder->calls, recorder->depth * recorder->call_size);
	__atomic_store_n(&recorder->calls, calls, __ATOMIC_RELEASE);
	recorder->capacity = capacity;
	return 0;
}

/* The slow path: finds the region if `*region` is NULL, else makes room for a call of it. */
__attribute__((noinline)) static int
prepare(struct recorder *recorder, const struct passing *passing, struct region_sums **region)
{
	const struct call *top = top_call(recorder);
	uint64_t reading[SLOT_LIMIT];
	struct shield shield;
	int status = 0;

	shield_raise(&shield);
	recorder_pause(recorder, reading);
	if (!*region)
		status = regions_add(&recorder->regions, &recorder->arena, passing->mark,
				     passing->name, region);
	else if (!region_find_caller(*region, top ? top->region : nullptr) &&
		 !region_add_caller(*region, &recorder->arena, top ? top->region : nullptr))
		status = -ENOMEM;
	else if (recorder->depth == recorder->capacity)
		status = grow_calls(recorder);
	recorder_resume(recorder, reading);
	shield_lower(&shield);
	recorder->dropped += status && !passing->is_end;
	return status;
}

HOT int begin_call(struct recorder *recorder, const struct passing *passing,
		   struct region_sums *region, unsigned slot_count)
{
	const struct region_sums *above = recorder->depth ? top_call(recorder)->region : nullptr;
	struct caller_sum *caller = region_find_caller(region, above);
	struct call *call;

	if (!caller || recorder->depth == recorder->capacity) {
		int status = prepare(recorder, passing, &region);

		if (status)
			return status;
		caller = region_find_caller(region, above);
	}
	caller->calls++;
	call = recorder_call(recorder, recorder->depth);
	*call = (struct call){region, passing->mark, passing->stack_pointer, !region->open_calls++};
	EACH_SLOT(slot) {
		call->slots[slot].start = recorder->last[slot];
		call->slots[slot].self = 0;
	}
	__atomic_store_n(&recorder->depth, recorder->depth + 1, __ATOMIC_RELEASE);
	return 0;
}

HOT int record(struct recorder *recorder, const struct passing *passing, uint64_t *reading,
	       unsigned slot_count)
{
	struct region_sums *region = regions_find(&recorder->regions, passing->mark, passing->name);
	int status;

	advance(recorder, reading, slot_count);
	charge(recorder);
	status = region ? 0 : prepare(recorder, passing, &region);
	if (status || (passing->is_end && !region->open_calls))
		return status ?: -ENOENT;
	unwind(recorder, passing, region, slot_count);
	return passing->is_end ? 0 : begin_call(recorder, passing, region, slot_count);
}

static int enqueue(struct recorder *recorder, const struct passing *passing)
{
	struct waiting *waiting;
	struct shield shield;
	bool has_room;

	shield_raise(&shield);
	waiting = &recorder->queue[recorder->queued % QUEUE_SIZE];
	has_room = recorder->queued - recorder->taken < QUEUE_SIZE && passing->mark;
	if (has_room) {
		waiting->passing = *passing;
		take_reading(recorder, waiting->reading, recorder->slot_count);
		recorder->queued++;
	}
	recorder->dropped += !has_room && !passing->is_end;
	shield_lower(&shield);
	return has_room ? 0 : -EBUSY;
}

__attribute__((noinline)) static void record_queue(struct recorder *recorder, uintptr_t holder)
{
	while (recorder->taken != recorder->queued) {
		struct waiting *waiting;

		recorder->holder = holder;
		waiting = &recorder->queue[recorder->taken % QUEUE_SIZE];
		if (recorder->taken != recorder->queued) {
			record(recorder, &waiting->passing, waiting->reading, recorder->slot_count);
			recorder->taken++;
		}
		KEEP_ORDER();
		recorder->holder = 0;
	}
}

/*
 * A marker that is interrupted lies above its handler's, unless that has a stack of its own. Any
 * other was left by siglongjmp, perhaps in mid-record. Returns whether it was.
 */
__attribute__((noinline)) static bool recover(struct recorder *recorder, uintptr_t holder)
{
	struct shield shield;
	stack_t own_stack;

	if (holder < recorder->holder ||
	    (holder > recorder->holder && !sigaltstack(nullptr, &own_stack) &&
	     (own_stack.ss_flags & SS_ONSTACK)))
		return false;
	shield_raise(&shield);
	for (struct region_sums *region = recorder->regions.all; region; region = region->next)
		region->open_calls = 0;
	for (size_t depth = 0; depth < recorder->depth; depth++) {
		struct call *call = recorder_call(recorder, depth);

		call->is_outermost = !call->region->open_calls++;
	}
	recorder->holder = 0;
	shield_lower(&shield);
	return true;
}

HOT int pass(struct recorder *recorder, const struct passing *passing, unsigned slot_count)
{
	uint64_t reading[SLOT_LIMIT];
	uintptr_t holder = (uintptr_t)reading;
	unsigned passed;
	int status;

	if (recorder->holder && !recover(recorder, holder))
		return enqueue(recorder, passing);
	/* A handler whose markers come in between makes the reading stale. */
	do {
		recorder->holder = 0;
		if (recorder->taken != recorder->queued)
			record_queue(recorder, holder);
		passed = recorder->passed;
		take_reading(recorder, reading, slot_count);
		KEEP_ORDER();
		recorder->holder = holder;
	} while (passed != recorder->passed);
	recorder->passed = passed + 1;
	KEEP_ORDER();
	status = record(recorder, passing, reading, slot_count);
	KEEP_ORDER();
	recorder->holder = 0;
	if (recorder->taken != recorder->queued)
		record_queue(recorder, holder);
	return status;
}

int recorder_pass(struct recorder *recorder, const struct passing *passing)
{
	return recorder->slot_count == TIME_SLOTS ? pass(recorder, passing, TIME_SLOTS)
						  : pass(recorder, passing, recorder->slot_count);
}

void recorder_catch_up(struct recorder *recorder)
{
	unsigned slot_count = recorder->slot_count;
	uint64_t reading[SLOT_LIMIT];

	take_reading(recorder, reading, slot_count);
	advance(recorder, reading, slot_count);
}

struct recorder *recorder_new(const struct event_set *events, const struct marker_cost *cost)
{
	struct arena arena = {};
	struct recorder *recorder = arena_allocate(&arena, sizeof(*recorder));

	if (!recorder)
		return nullptr;
	recorder->arena = arena;
	recorder->slot_count = event_set_layout(events)->slot_count;
	recorder->call_size = offsetof(struct call, slots[recorder->slot_count]);
	recorder->cost = *cost;
	if (meter_open(&recorder->meter, events, &recorder->arena) || grow_calls(recorder)) {
		recorder_free(recorder);
		return nullptr;
	}
	/* So that its totals start at 0. */
	meter_read(&recorder->meter, recorder->left_out);
	recorder->is_alive = true;
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	meter_close(&recorder->meter);
	arena_free(recorder->arena);
}

static int compare_counts(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* What an empty region uses is what lies between one reading and the next. */
static uint64_t median_of_empty_calls(struct recorder *recorder, unsigned slot)
{
	static const struct regionstat_mark_v1 UNNAMED; /* its name is its own zeros */
	uint64_t used[CALIBRATION_CALLS];

	for (int i = 0; i < CALIBRATION_CALLS; i++) {
		recorder_pass(recorder, &(struct passing){.mark = &UNNAMED});
		recorder_pass(recorder, &(struct passing){.mark = &UNNAMED, .is_end = true});
		used[i] = recorder_call(recorder, 0)->slots[slot].self;
	}
	qsort(used, CALIBRATION_CALLS, sizeof(*used), compare_counts);
	return used[CALIBRATION_CALLS / 2];
}

struct marker_cost recorder_calibrate(struct recorder *recorder)
{
	const struct slot_layout *layout = recorder->meter.layout;
	struct marker_cost cost = {.slots[SLOT_WALL] = median_of_empty_calls(recorder, SLOT_WALL)};

	for (unsigned i = 0; i < layout->counter_count; i++)
		cost.slots[layout->counters[i].value] =
			median_of_empty_calls(recorder, layout->counters[i].value);
	return cost;
}
