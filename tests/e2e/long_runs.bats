#!/usr/bin/env bats
# What a run must recover from: storms, libraries that come and go, and values that never repeat.

load helpers
load serve

# intervals FILTER: of the array of all that result.json has so far, which may end in half a line.
intervals() {
	jq -c -R -n -L "$BATS_TEST_DIRNAME" "include \"result\"; [inputs | fromjson?] | $1" result.json
}

so_far() { [[ $(intervals "$1") == true ]]; }

two_more_intervals() { eventually so_far "length >= $(intervals length) + 2"; }

has_open() { [[ $(readlink "/proc/${PID[tool]}/fd/"*) == *"/$1"* ]]; }
has_closed() { ! has_open "$1"; }

@test "a call that outlives its library is counted as lost, and not as another region's" {
	cp bin/libplugin.so first.so
	cp bin/libplugin.so second.so
	puppet app bin/phases
	tell app load ./first.so
	watch -p "${PID[app]}" -r plugin_work -I 100
	tell app call 0
	tell app load ./nothing.so
	rm first.so
	eventually has_closed first.so
	tell app load ./second.so
	eventually has_open second.so
	eventually has_caught_up
	tell app call 3
	stop tool
	run -0 intervals '[.[].regions[] | select(.calls > 0) | [.calls, .abandoned, (.file | split("/") | last)]]'
	[[ $output == '[[1,0,"second.so"]]' ]]
	so_far '[.[].lost["calls that outlived the library that they were in"]] | add == 1'
}

@test "a function that turns hot is throttled while the main thread is busy" {
	puppet app
	attach -p "${PID[app]}" -r hot -o result.json
	eventually has_caught_up
	gated freezer bin/freeze "${PID[tool]}"
	is_probed app
	tell app spin
	eventually is_unprobed app
	release freezer
	finish freezer
	stop tool
	holds 'rows("hot")' 'any(.coverage != 1)'
}

# outlasts_storm KIND EVENT
outlasts_storm() {
	local has_event="(.processes[0].total[\"$2\"] != null)"
	puppet app bin/phases
	attach -p "${PID[app]}" -r nap --overhead 0.2% -I 200 -o result.json
	tell app "$1" 1000
	eventually so_far "any($has_event | not)"
	eventually so_far "last | $has_event"
	tell app sleep 500
	two_more_intervals
	stop tool
}

@test "CPU time is counted again after a storm of switches, and is right" {
	outlasts_storm switches cpu-time
	so_far '[.[].regions[].total] | sum(.["off-cpu-time"]) / sum(.["wall-time"]) | . > 0.9 and . <= 1'
	so_far '.[-2].processes[0].total | .["cpu-time"] < .["wall-time"] / 10'
}

@test "the first scrape after a storm has CPU time" {
	puppet app bin/phases
	serve agent -p "${PID[app]}" -r lookup --overhead 0.2%
	tell app switches 1000
	eventually says agent err 'context switches alone cost more'
	tell app keys 1
	scrape
	[[ $(metric event_counted_ratio 'event="cpu-time"') == 1 ]]
	[[ $(metric region_cpu_seconds_total) != none ]]
	[[ $(metric event_uncounted_seconds_total 'event="cpu-time"') =~ ^[1-9] ]]
}

@test "a call that spans a hook's return is counted, and not timed" {
	puppet app
	puppet stormy bin/phases
	attach -p "${PID[app]},${PID[stormy]}" -r puppet:held --overhead 0.2% -I 200 -o result.json
	tell stormy switches 1000
	tell app hold
	eventually so_far 'last.processes[0].total["cpu-time"] != null'
	tell app
	stop tool
	so_far '[.[].regions[] | select(.calls > 0) | [.calls, .untimed, .total["cpu-time"]]] == [[1, 1, null]]'
	so_far '[.[].lost | to_entries[] | select(.key | test("hook was dropped")) | .value] == [1]'
}

@test "traps are counted again after a storm of faults" {
	outlasts_storm faults page-faults:u
	so_far '[.[].regions[]] | sum(.total["page-faults:u"]) != null and sum(.calls) > 0'
}

@test "values of --split that do not fit are in lost, and idle ones make room" {
	puppet app bin/phases
	watch -p "${PID[app]}" -r lookup --split arg0 -I 500
	kill -STOP "${PID[tool]}"
	tell app keys 10500
	kill -CONT "${PID[tool]}"
	two_more_intervals
	two_more_intervals
	tell app keys 1
	stop tool
	so_far '[.[].regions[]] | sum(.calls) == 10501 and any(.key == "10501")'
	so_far '[.[].lost | to_entries[] | select(.key | test("--split")) | .value] == [500]'
}
