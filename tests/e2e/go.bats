#!/usr/bin/env bats
# Go's totals, which come from the stacks of threads and of parked goroutines.

load helpers

# Runs the program to its end under the tool.
measure_go() {
	spawn app "${@:2}"
	eventually says app err waiting
	attach -p "${PID[app]}" -r "$1" -e wall-time,cpu-time,off-cpu-time,waits,minor-faults -o result.json
	release app
	finish app
	finish tool
}

# is_near FUNCTION EVENT TRUTH [SLACK]: within twice the stated error, which is to hold at 95%.
is_near() {
	holds "row(\"main.$1\") | [.estimated.total[\"$2\"], .error.total[\"$2\"], $3]" \
		"(.[0] - .[2] | fabs) <= 2 * .[0] * .[1] + ${4:-0.02} * .[2] and .[1] != null and .[1] < 1"
}

own() { jq ".$1" app.out; }

computes_faults_and_waits() {
	measure_go 'main.*[^N]s' "$1"
	is_near computes cpu-time "$(own computes)" 0.1
	is_near faults minor-faults "$(own faults)"
	is_near sleeps off-cpu-time "$(own sleeps)"
	is_near blocks off-cpu-time "$(own blocks)"
	is_near hangs lock-wait-time "$(query '2 * .processes[0].elapsed_ns')"
	holds 'row("main.sleeps").estimated.total' '.["sleep-time"] > .["off-cpu-time"] / 3'
	holds '.regions | map(.estimated.total)' 'all(.["cpu-time"] + .["off-cpu-time"] == .["wall-time"])'
}

@test "a stripped program's functions compute, fault, sleep, block and hang" {
	computes_faults_and_waits bin/goserves-stripped
}

@test "the same with the newest Go" {
	[[ -e bin/goserves-newest ]] || skip "needs conda-forge's Go"
	computes_faults_and_waits bin/goserves-newest
}

@test "a function that parks a million times a second has its totals" {
	measure_go main.asks bin/goserves chatter
	is_near asks wall-time "$(own asks)" 0.1
	holds 'row("main.asks")' '.coverage < 0.1'
}

@test "-r auto chooses a function that is parked, and not one that hangs" {
	measure -r auto -e off-cpu-time -- bin/goserves-stripped </dev/null
	holds '[.regions[].name]' 'index("main.sleeps") and (index("main.hangs") | not)'
}

@test "a profile shows where goroutines are parked, and not the runtime's idle ones" {
	spawn app bin/goserves
	eventually says app err waiting
	regionstat profile -e off-cpu-time -p "${PID[app]}" -d 300ms -o waits.folded
	contains "$(<waits.folded)" 'main.hangs;runtime.chanrecv1;runtime.chanrecv;runtime.gopark.* [4-9][0-9]{8}$'
	lacks "$(<waits.folded)" 'forcegchelper.*gopark'
}
