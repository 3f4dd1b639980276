#!/usr/bin/env bats

load ../guest

@test "children and libraries of a command, and a call that it abandons last" {
	all_agree launched/*
}

@test "spawning, and exec from a thread, beside an untraced process" {
	all_agree untraced/*
}

@test "a process whose leader exits is exact, or its coverage says that it is not" {
	enter leaderless
	holds 'row("work")' '.calls == 20 or (.calls >= 10 and .calls < 20 and .coverage != 1)'
}

@test "attaching to a process and its threads, and to a cgroup" {
	all_agree attached/*
}

@test "the budget takes a hot function's probes out, and says so" {
	enter budget
	holds 'row("busy")' '.calls < 50000 and .abandoned == 0 and .coverage != 1'
}

@test "the calls and instructions that the budget missed are estimated" {
	needs_pmu # and so the guest's clock counts instructions, whatever the host is doing
	enter budget
	# The estimate allows for traps that leave the caches cold, and QEMU has none.
	holds 'row("busy").estimated.calls' '. / 100000 - 1 | fabs < 0.25'
	holds 'row("busy") | [.estimated.total.instructions, .total.instructions / .completed]' \
		'.[0] / .[1] / 100000 - 1 | fabs < 0.1'
}
