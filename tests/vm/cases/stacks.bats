#!/usr/bin/env bats

load ../guest

@test "the faults of a region without probes come from stacks" {
	enter unprobed
	is 'only_on_stacks("jump_fcontext")' true
	is 'row("jump_fcontext").estimated.total["minor-faults"]' 300
}

@test "its long wait is reported, with its cause and its stack" {
	enter unprobed
	holds 'row("jump_fcontext")' '.long_waits >= 1 and .estimated.total["off-cpu-time"] >= 49e6'
	holds '.slowest[0].calls[0].wait' '.ns >= 49e6 and (.stack | index("jump_fcontext"))'
}

@test "its instructions are sampled on a second counter, and the first stays exact" {
	needs_pmu
	enter unprobed
	holds 'row("jump_fcontext").estimated.total.instructions' '. / 200e6 - 1 | fabs < 0.1'
	is '.processes[0].total_share' null
}
