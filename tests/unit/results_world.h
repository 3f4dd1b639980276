/* The inputs of user/results, made by hand. */
#pragma once

#include "base/cleanup.h"
#include "binaries/binaries.h"
#include "results/notes.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	PID = 100,
	TOOL_PID = 7,
	AGGREGATE = 1,
	/* The events, and the slots after the two clocks. */
	WALL = 0,
	CPU = 1,
	FAULTS = 2,
	OFF_CPU = 3,
	OFF_CPU_SLOT = 2,
	FAULTS_SLOT = 3,
};

/* One process, in which `outer` calls `inner`. */
struct world {
	struct request request;
	struct event_set *events;
	struct file file;
	struct region regions[2];
	struct budget_report budget;
	struct unprobed unprobed;
	struct stack_sums stacks;
	struct region_waits waits;
	struct carried_children carried;
	struct split_keys keys;
	struct map_memory memory;
	struct aggregate process;
	struct entry {
		struct row_key key;
		struct row row;
	} rows[3];
	size_t row_count;
	unsigned deletions;
	struct snapshot snapshot;
};

int set_up(void **state);
int tear_down(void **state);
struct entry *add_entry(struct world *world, uint32_t region, uint32_t caller);

/* Each takes 1,000 ns, and has faults of its own and in its children. */
void add_calls(struct world *world, struct entry *entry, uint64_t calls, uint64_t own_faults,
	       uint64_t child_faults);
const struct snapshot *take_snapshot(struct world *world);

#define WORLD_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
