#!/usr/bin/env bats

load ../guest

@test "exact markers, light markers and the library agree with the program" {
	all_agree exact library
	enter light
	# On these kernels an ending thread's log may be gone. That is counted, whether it had news or not.
	jq 'del(.lost["logs of light markers that could not be read"])' result.json >"$BATS_TEST_TMPDIR/result.json"
	cp truth "$BATS_TEST_TMPDIR"
	cd "$BATS_TEST_TMPDIR" && agrees_with truth
}

@test "light markers estimate cycles" {
	needs_pmu
	enter sampled
	holds 'row("long").total.cycles / 160e6' '. > 0.8 and . < 1.2'
	holds 'row("short").total.cycles / 40e6' '. > 0.4 and . < 1.6'
}

@test "the library counts instructions, and leaves out its own" {
	needs_pmu
	enter counted
	holds 'row("long").total.instructions / 160e6' '. > 0.99 and . < 1.01'
	holds 'row("empty").total.instructions / 100' '. < 150'
}
