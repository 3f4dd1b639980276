/* The states of a target process, driven by events alone. */
#include "tracker/process.h"

#include "base/clock.h"
#include "binaries/binaries.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	PID = 100,
	CHILD = 101,
	SIGNAL = 28
};

static const struct file_id PROGRAM = {.inode = 1}, OTHER_PROGRAM = {.inode = 2};
static const struct process_links LINKS = {.exist = true};
static struct file_set files;

static void scan(struct process *process, uint64_t now_ns)
{
	process_take_scan(process,
			  &(struct scan_result){&files, PROGRAM, process->pid, .began_ns = now_ns});
}

static struct process probed_at(uint64_t now_ns)
{
	struct process process = process_new(PID, now_ns, now_ns);

	scan(&process, now_ns);
	process_take_probes(&process);
	return process;
}

static unsigned take(struct process *process, struct ring_event event)
{
	return process_take_event(process, &event, LINKS);
}

static void a_new_process_runs_unprobed_until_it_has_its_probes(void **)
{
	struct process process = process_new(PID, 5, 10);

	assert_true(process_runs_unprobed(&process));
	assert_int_equal(process_needs_scan(&process, 10, false), SCAN_NOW);
	scan(&process, 10);
	assert_true(process_runs_unprobed(&process));
	process_take_probes(&process);
	assert_false(process_runs_unprobed(&process));
	assert_ptr_equal(process.probed, &files);
	assert_int_equal(process_needs_scan(&process, NS_PER_S, true), SCAN_NOT_NOW);
}

static void the_command_is_left_alone_until_its_exec(void **)
{
	struct process command = process_new_command(PID, 10);

	process_take_change(&command, 20);
	assert_false(process_runs_unprobed(&command));
	assert_int_equal(process_needs_scan(&command, NS_PER_S, true), SCAN_NOT_NOW);
	take(&command, (struct ring_event){30, RING_EXEC, PID, PID, .program = PROGRAM});
	assert_int_equal(command.state, STATE_CHANGED);
	assert_true(command.will_stop);
}

static void a_child_takes_its_parents_files_only_if_they_were_current(void **)
{
	struct ring_event fork = {20, RING_FORK, CHILD, .detail = PID};
	struct process parent = probed_at(10), scanned_later = probed_at(30);

	assert_int_equal(process_new_child(&parent, true, &fork, 40).state, STATE_FORKED);
	assert_int_equal(process_new_child(&parent, false, &fork, 40).state, STATE_PROBED);
	assert_null(process_new_child(&scanned_later, false, &fork, 40).file_set);
	assert_null(process_new_child(nullptr, false, &fork, 40).file_set);
	process_take_change(&parent, 15);
	assert_int_equal(process_new_child(&parent, false, &fork, 40).state, STATE_CHANGED);
}

static void probes_stay_over_an_exec_only_where_they_still_work(void **)
{
	static const struct {
		struct ring_event exec;
		bool are_perf_events, was_leaderless, detaches;
	} CASES[] = {
		{.exec = {.program = {.inode = 1}}},
		{.exec = {.program = {.inode = 2}, .tid = PID}},
		{.exec = {.program = {.inode = 2}}, .detaches = true},
		{.exec = {.program = {.inode = 1}}, .are_perf_events = true, .detaches = true},
		{.exec = {.program = {.inode = 1}}, .was_leaderless = true, .detaches = true},
	};

	for (size_t i = 0; i < LENGTH(CASES); i++) {
		struct ring_event exec = CASES[i].exec;
		struct process process = probed_at(10);

		exec.kind = RING_EXEC;
		if (CASES[i].was_leaderless)
			take(&process, (struct ring_event){20, RING_LEADER_EXIT, .detail = true});
		assert_int_equal(
			process_take_event(&process, &exec,
					   (struct process_links){true, CASES[i].are_perf_events}),
			ACTION_FORGET_ADDRESSES | (CASES[i].detaches ? ACTION_DETACH : 0));
		assert_int_equal(!process.probed, CASES[i].detaches);
		assert_null(process.file_set);
		assert_false(process.is_leaderless);
	}
}

static void only_code_that_is_newer_than_the_scan_is_a_change(void **)
{
	struct process process = probed_at(10);

	take(&process, (struct ring_event){5, .kind = RING_MAPPED});
	assert_int_equal(process.state, STATE_PROBED);
	take(&process, (struct ring_event){20, .kind = RING_MAPPED});
	take(&process, (struct ring_event){30, .kind = RING_MAPPED});
	assert_int_equal(process.state, STATE_CHANGED);
	assert_int_equal(process.changed_ns, 20);
}

static void a_stop_that_does_not_come_is_not_waited_for(void **)
{
	struct process process = probed_at(10);

	take(&process, (struct ring_event){20, RING_MAPPED, .detail = SIGNAL});
	assert_false(process_runs_unprobed(&process));
	assert_int_equal(process_needs_scan(&process, 30, true), SCAN_NOT_NOW);
	assert_int_equal(process_needs_scan(&process, NS_PER_S, false), SCAN_NOT_NOW);
	assert_int_equal(process_needs_scan(&process, NS_PER_S, true), SCAN_OVERDUE);
}

static void a_failed_scan_waits_for_an_event_or_a_tick(void **)
{
	struct process process = process_new(PID, 10, 10);

	process_take_scan(&process, &(struct scan_result){.is_loading = true});
	assert_int_equal(process_needs_scan(&process, 20, false), SCAN_NOT_NOW);
	assert_int_equal(process_needs_scan(&process, 20, true), SCAN_NOW);
	take(&process, (struct ring_event){30, .kind = RING_MAPPED});
	assert_int_equal(process_needs_scan(&process, 40, false), SCAN_NOW);
}

static void a_jit_is_scanned_only_at_ticks(void **)
{
	struct process process = probed_at(1);
	uint64_t scans = 0;

	for (uint64_t now_ns = 2; now_ns < 1000; now_ns++) {
		take(&process, (struct ring_event){now_ns, .kind = RING_MAPPED});
		if (process_needs_scan(&process, now_ns, false) == SCAN_NOT_NOW)
			continue;
		scan(&process, now_ns);
		process_take_probes(&process);
		scans++;
	}
	assert_int_equal(scans, 32);
	assert_int_equal(process_needs_scan(&process, 1000, true), SCAN_NOW);
}

static void probes_that_are_attached_without_the_leader_may_be_lost(void **)
{
	struct process process = probed_at(10);

	assert_int_equal(take(&process, (struct ring_event){20, .kind = RING_LEADER_EXIT}), 0);
	assert_false(process.may_lose_probes);
	scan(&process, 30);
	process_take_probes(&process);
	assert_true(process.may_lose_probes);
	take(&process, (struct ring_event){40, RING_EXEC, .program = OTHER_PROGRAM});
	assert_false(process.may_lose_probes);
	assert_int_equal(take(&process, (struct ring_event){50, .kind = RING_EXIT}), ACTION_END);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_process_runs_unprobed_until_it_has_its_probes),
		cmocka_unit_test(the_command_is_left_alone_until_its_exec),
		cmocka_unit_test(a_child_takes_its_parents_files_only_if_they_were_current),
		cmocka_unit_test(probes_stay_over_an_exec_only_where_they_still_work),
		cmocka_unit_test(only_code_that_is_newer_than_the_scan_is_a_change),
		cmocka_unit_test(a_stop_that_does_not_come_is_not_waited_for),
		cmocka_unit_test(a_failed_scan_waits_for_an_event_or_a_tick),
		cmocka_unit_test(a_jit_is_scanned_only_at_ticks),
		cmocka_unit_test(probes_that_are_attached_without_the_leader_may_be_lost),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
