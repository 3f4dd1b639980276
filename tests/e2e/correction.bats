#!/usr/bin/env bats
# The probes' cost is taken out of times, which then have an error.

load helpers

# Medians, and twice the stated error, so that a busy machine cannot break it.
reads_like_its_twin() {
	measure -r leaf -r "$1" -- bin/twins "$@" 200
	local twin_ns
	twin_ns=$(awk '$1 == "(median)" { print $3 }' truth)
	holds "row(\"$1\") | [.latency_ns.p50, .latency_error_ns]" "(.[0] - $twin_ns | fabs) <= 2 * .[1]"
}

@test "a short function reads like its unprobed twin, in a loop and after a sleep" {
	reads_like_its_twin leaf 1000 0
	reads_like_its_twin leaf 1000 3000
	reads_like_its_twin stepped 1000 3000
	reads_like_its_twin parent 1000 3000
}

@test "times have an error and add up, and counts have none" {
	measure -r leaf -- bin/twins leaf 1 0 20
	holds '[.regions[0], .processes[0] | .total_bias]' \
		'all(.["wall-time"] > 0 and .["cpu-time"] > 0 and (has("minor-faults") | not))'
	holds '[.regions[0] | .total, .self]' \
		'all(.["cpu-time"] + .["off-cpu-time"] == .["wall-time"])'
}
