#!/usr/bin/env bats
# Totals from stacks, with the default budget. How near they come is for the benchmarks to show.

load helpers

@test "every long wait of a sampled region is in its totals, its max and --slowest" {
	gated app bin/stalls
	attach -p "${PID[app]}" -r serve -e waits,cpu-time,minor-faults,write-bytes --slowest 50 -o result.json
	release app
	finish app
	finish tool
	holds 'row("serve")' '.coverage < 0.5 and .latency_ns.max >= 59e6'
	holds 'row("serve").estimated.total' '.["lock-wait-time"] > 295e6 and .["sleep-time"] == 0'
	holds '[row("serve").estimated.total, .processes[0].total]' \
		'.[0]["lock-wait-time"] / .[1]["lock-wait-time"] - 1 | fabs < 0.01'
	holds '[row("serve").estimated.total, .processes[0].total]' \
		'.[0]["cpu-time"] > 0.8 * .[1]["cpu-time"] and .[0]["cpu-time"] <= .[1]["cpu-time"]'
	holds 'row("serve") | [.estimated.total["minor-faults"], .error.total["minor-faults"]]' \
		'.[0] >= 100 - .[0] * .[1] and .[0] <= 103 + .[0] * .[1] and .[1] < 0.5'
	holds '[row("serve").estimated.total, .processes[0].total | .["write-bytes"]]' \
		'.[0] >= ([.[1], 5 * 4096] | min) and .[0] <= .[1]'
	is '[.slowest[0].calls[].wait | select(.cause == "lock-wait-time" and .ns >= 59e6
		and (.stack | index("await_lock") < index("serve")))] | length' 5
}

@test "a wait that never ends is in the result, and in each interval" {
	gated app bin/stalls stuck
	attach -p "${PID[app]}" -r serve -e waits -I 200ms -o intervals.jsonl
	release app
	eventually says app out sticking
	sleep 0.7
	stop tool
	tail -n 2 intervals.jsonl | head -n 1 >result.json
	holds '[row("serve").estimated.total["lock-wait-time"], .elapsed_ns]' '.[0] / .[1] - 1 | fabs < 0.2'
	holds 'row("serve").latency_ns.max' '. > 400e6'
}

@test "a deadlock from before the probes is seen, in a region that is otherwise exact" {
	spawn app bin/stalls stuck
	eventually says app out sticking
	eventually grep -qs futex "/proc/${PID[app]}/wchan"
	regionstat stat -p "${PID[app]}" -r serve -e waits,cpu-time --slowest 1 -d 300ms -o result.json
	holds 'row("serve")' '.estimated.total["lock-wait-time"] > 250e6 and .error.total["cpu-time"] == null'
	holds '.slowest[0].calls[0].wait' '.cause == "lock-wait-time" and (.stack | index("serve"))'
}

@test "a profile of a sampled region has its waits, whether a window saw them or not" {
	gated app bin/stalls
	spawn tool "$BUILD/regionstat" profile -p "${PID[app]}" -r serve -e off-cpu-time -o waits.folded
	eventually says tool err measuring
	release app
	finish app
	finish tool
	# shellcheck disable=SC2016
	run -0 awk '/serve;await_lock/ { sum += $NF } END { print (sum > 290e6 && sum < 600e6) }' waits.folded
	((output == 1)) || fail "$(<waits.folded)"
	lacks "$(<waits.folded)" usleep
}

rivals() {
	gated app bin/rivals "$1" 1
	attach -p "${PID[app]}" -r "$2" -o result.json
	release app
	finish app
	finish tool
	is '[[.regions[].name], .regions_probed]' "[[\"$2\"],1]"
}

@test "a tail jump is the region's if its rival is never called, and else in doubt" {
	local share='[.regions[0] | .estimated.total["cpu-time"], .error.total["cpu-time"]] + [.processes[0].total["cpu-time"]]'
	run -0 regionstat stat --dry-run --overhead 1% -r w_add -- bin/rivals
	contains "$output" '^rival at 0x.* entry '
	rivals alone w_add
	holds "$share" '.[0] > 0.5 * .[2] and .[1] < 0.25'
	rivals seldom w_add
	holds "$share" '.[1] > 0.1'
}
