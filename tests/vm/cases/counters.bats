#!/usr/bin/env bats

load ../guest

# The instructions of `loop` in tests/programs/counted.c.
LOOP=80e6

@test "with no PMU, cycles is null, and tsc follows cpu-time" {
	[[ $GUEST == amd64-* ]] || skip "this guest has a PMU"
	all_agree no-pmu
	enter no-pmu
	is 'row("alone").total.cycles' null
	holds '[row("alone"), row("contended") | .total | .tsc / .["cpu-time"]]' \
		'min > 0.1 and max / min < 1.02'
}

@test "a loop is within 0.1% and an empty function under 50: preempted, migrated, attached" {
	needs_pmu
	all_agree exact/*
}

@test "the probes' own instructions are taken out of kernel mode" {
	needs_pmu
	enter exact/plain
	holds 'row("loop").total' '.["instructions:k"] > 0
		and ((.instructions + .["instructions:k"]) / .["instructions:uk"] - 1 | fabs < 0.001)'
	holds 'row("empty_framed")' '.total["instructions:k"] < .subtracted_ns / 10'
}

@test "every spelling of an event counts the same, and what the core lacks is null" {
	needs_pmu
	enter spellings
	holds 'row("loop").total | [.instructions, .PAPI_TOT_INS, .r8, .INST_RETIRED,
		.["armv8_pmuv3/inst_retired/"], .cycles]' "all(. / $LOOP - 1 | fabs < 0.001)"
	is 'row("loop").total | [.r3, .["L1D-misses"], .["L3-accesses"]]' '[null,null,null]'
}

@test "more events than counters take turns, and are scaled and marked" {
	needs_pmu
	enter turns
	holds 'row("loop").total | [.instructions, .r8, .cycles, .r11]' \
		"all(. / $LOOP - 1 | fabs < 0.01)"
	holds 'row("loop").total_share | [.instructions, .r11]' 'all(. > 0.2 and . < 0.8)'
	holds '.processes[0].total.instructions' ". / $LOOP - 1 | fabs < 0.1"
}

@test "a group whose turn never came in a region is null there" {
	needs_pmu
	enter turns
	# The turn may change within the call, and then there are estimates.
	holds 'row("brief")' '.total_share or (.total | del(.["wall-time"]) | any(. == null) and any(. != null))'
}

@test "where BPF cannot see the turns, the first events are exact and the rest unavailable" {
	needs_pmu
	enter no-turns
	holds 'row("loop").total.instructions' ". / $LOOP - 1 | fabs < 0.001"
	holds '.events | map(.reason // empty)' 'all(test("no hardware counter is free"))'
	is 'row("loop").total["r11:uk"]' null
}

@test "on a CPU that came online, and on one that went away and came back" {
	needs_pmu
	for dir in online bounced; do
		(enter "$dir" && holds 'row("loop").total.instructions' ". / $LOOP - 1 | fabs < 0.01" &&
			holds '.lost | to_entries' 'length == 1 and (.[0].key | test("came online"))' &&
			holds '.processes[] | select(.comm == "counted").total' '.["page-faults:u"] > 50')
	done
}
