#!/usr/bin/env bats

load ../guest

# The instructions of `loop` in tests/programs/counted.c.
LOOP=80e6

@test "with no PMU, cycles is null and the rest is counted" {
	[[ $GUEST == amd64-* ]] || skip "this guest has a PMU"
	all_agree no-pmu
	enter no-pmu
	is 'row("touch").total.cycles' null
}

@test "a loop is within 0.1% and an empty function under 50: preempted, migrated, pinned, attached" {
	needs_pmu
	all_agree exact/*
}

@test "the probes' own instructions are taken out of kernel mode" {
	needs_pmu
	all_agree kernel-mode
	enter kernel-mode
	holds 'row("loop").total' '.["instructions:k"] > 0
		and (.instructions + .["instructions:k"]) / .["instructions:uk"] - 1 | fabs < 0.001'
	holds 'row("empty")' '.total["instructions:k"] < .subtracted_ns / 10'
}

@test "every spelling of an event counts the same, and what the core lacks is null" {
	needs_pmu
	enter spellings
	holds 'row("loop").total | [.instructions, .PAPI_TOT_INS, .r8, .INST_RETIRED,
		.["armv8_pmuv3/inst_retired/"], .cycles]' "all(. / $LOOP - 1 | fabs < 0.001)"
	is 'row("loop").total | [.r3, .["L1D-misses"], .["L3-accesses"]]' '[null,null,null]'
}

@test "with more events than counters, each is an estimate or unavailable, and never wrong" {
	needs_pmu
	enter crowded
	if [[ $(query '.events | all(.available)') == true ]]; then
		holds 'row("loop").total | [.instructions, .r8, .cycles, .r11]' \
			"all(. / $LOOP - 1 | fabs < 0.03)"
		holds 'row("loop").total_share | [.instructions, .r11]' 'all(. > 0.2 and . < 0.8)'
	else
		holds 'row("loop").total.instructions' ". / $LOOP - 1 | fabs < 0.001"
		holds '.events | map(.reason // empty)' 'all(test("no hardware counter is free"))'
		is 'row("loop").total["r11:uk"]' null
	fi
}

@test "with a CPU offline" {
	needs_pmu
	all_agree offline
}

@test "on a CPU that came online, and on one that went away and came back" {
	needs_pmu
	for dir in online bounced; do
		(enter "$dir" && holds 'row("loop").total.instructions' ". / $LOOP - 1 | fabs < 0.001")
	done
}
