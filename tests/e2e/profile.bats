#!/usr/bin/env bats
# regionstat profile: stacks, the anatomy of faults, and each format.

load helpers
load browser
load profile

profile() { regionstat profile -o result.json "$@" >truth; }

start_profile() {
	spawn tool "$BUILD/regionstat" profile -o result.json "$@"
	eventually says tool err '^regionstat: measuring'
}

# profile_attached NAME OPTION...: of a program that waits at its gate.
profile_attached() {
	start_profile -p "${PID[$1]}" "${@:2}"
	release "$1"
	finish "$1"
	finish tool
}

reach_main() { holds "total(samples | select(.stack | test(\"(^|;)$1(;|\$)\"))) / total(samples)" ". >= $2"; }

@test "two paths inside a region and a third outside give exactly those two stacks" {
	for returns in auto exits; do
		profile --returns "$returns" -r region -- bin/paths two_paths
		has_two_paths
	done
	is '[.places[] | select(.inlined) | [.function, (.source | sub(".*/"; ""))]] | unique' \
		'[["touch_pages","truth.h"]]'
	is '[.places[] | select(.function == "left").line] | unique' \
		"[$(grep -n 'STEP, left,' "$BATS_TEST_DIRNAME/../programs/paths.c" | cut -d : -f 1)]"
}

@test "signal frames, the vDSO, longjmp, a cut, and every kind of fault and memory" {
	profile -r signalled -r ask_time -r leaves -r plunge -r grows_stack -r reads_cold -r all_kinds \
		-- bin/paths all_faults
	has_odd_stacks
	has_all_kinds
	holds .notes 'any(test("^1 of [0-9]+ stacks are cut"))'
	[[ $(stat -f -c %T /var/tmp) == tmpfs ]] ||
		is 'total(samples("reads_cold") | select(.kind == "file read from disk"))' 7
}

@test "a modifier picks faults by mode, and each goes to the innermost region" {
	profile -e page-faults:k -r all_kinds -- bin/paths all_faults
	is 'sums(samples; .mode)' '{"read()":40}'
	profile -e minor-faults -r region -r detour -- bin/paths two_paths
	is 'sums(samples; .region)' '{"detour":500,"region":300}'
}

@test "without a region, all of a command and its children count, and agree with stat" {
	profile -- sh -c 'bin/paths two_paths; :'
	is 'total(samples | select(.stack | test("main;two_paths;third;touch;touch_pages$")))' 700
	is 'total(samples) == ([.processes[].total | .["minor-faults"] + .["major-faults"]] | add)' true
	is '[samples | select(.cut)]' '[]'
}

@test "names survive the exit of a process whose file is deleted" {
	cp bin/paths copy
	gated app ./copy two_paths
	rm copy
	profile_attached app -r region --overhead off
	has_two_paths
}

@test "a file that is overwritten in place gives no wrong names" {
	cp bin/paths copy
	profile -- sh -c './copy two_paths; cat bin/touch >copy'
	holds '[.places[] | select(.file // "" | endswith("/copy")).function]' \
		'length > 0 and all(startswith("copy+0x"))'
	holds '.lost | keys' 'any(contains("overwritten"))'
}

@test "a marked region has its stacks, and without -r markers confine nothing" {
	profile -r 'marker:*' -- bin/marked nested
	# shellcheck disable=SC2016
	holds '[.regions[].name] as $names | [$names[] as $name | [total(samples($name)), counted($name)]]' \
		'all(.[0] == .[1]) and any(.[0] > 0)'
	profile -- bin/marked nested
	is '[.regions[], (samples | .region // empty)]' '[]'
}

@test "Go's stacks are in their goroutine's region" {
	profile -r main.work -- bin/gowork
	holds 'total(samples("main.work"))' '. > 0'
	reach_main 'main.work|runtime.(morestack|mcall)' 0.99
}

@test "off-cpu-time shows where a region waited" {
	profile -r naps -e off-cpu-time -- bin/paths waits
	has_two_naps
}

@test "cpu-clock splits between two loops as their CPU time does" {
	profile -r loops -e cpu-clock -F 4999 -- bin/paths spins
	has_ratio_of_loops 25 "$(<truth)"
	holds '[samples.estimated]' all
}

@test "-c takes one fault in N, and marks the estimate" {
	CALLS=5000 profile -r region -c 10 -- bin/paths storm
	holds '[total(samples) / 40000, ([samples.observed] | add) / 4000]' 'all(. - 1 | fabs < 0.1)'
	holds '[samples.estimated]' all
}

@test "a storm of faults is thinned to the budget, and its shares hold" {
	CALLS=50000 gated app bin/paths storm
	profile_attached app
	holds '[samples.observed] | add' '. > 500 and . < 80000'
	holds 'total(samples)' '. / 400000 - 1 | fabs < 0.1'
	holds 'total(samples | select(.stack | contains("detour"))) / total(samples)' '. - 0.625 | fabs < 0.2'
	holds .notes 'any(contains("overhead budget"))'
}

@test "redis during BGSAVE: copy-on-write in processMultibulkBuffer, and stacks reach main" {
	needs redis-server
	start_redis
	redis-benchmark -s redis.sock -P 32 -r 50000 -n 100000 -d 100 -t set >/dev/null
	start_profile -p "${PID[redis]}" -r processInputBuffer --overhead off
	redis config set rdb-key-save-delay 1000
	redis bgsave
	redis-benchmark -s redis.sock -P 32 -r 50000 -n 50000 -d 100 -t set >/dev/null
	stop tool
	holds 'total(samples | select(.kind == "copy-on-write" and (.stack | contains(";processMultibulkBuffer;"))))' '. > 500'
	reach_main main 0.99
}

@test "a saved profile gives every format, merges, and keeps names as text" {
	profile -r region -- bin/odd_names
	regionstat report result.json -o again.json
	cmp result.json again.json
	run -0 regionstat report result.json result.json --format folded
	contains "$output" ';main;region;db::Table<long>::put\(long\);touch_pages 24$'
	contains "$output" ';region;<script>]]>&,\\x1b\[2J\\xff;db::Table<int>::put\(int\);touch_pages 8$'
	for format in table markdown csv html svg; do
		output=$(regionstat report result.json --format "$format")
		contains "$output" 'x1b.?\[2J'
		lacks "$output" $'\033'
	done
	python3 -c 'import sys, xml.dom.minidom as xml; xml.parse(sys.stdin)' <<<"$output"
	lacks "$output" '<script>]]'
	run -0 regionstat report result.json
	contains "$output" '^16 page-faults in region$'
	contains "$output" '^first touch +16 +100% '
}

@test "go tool pprof reads the pprof file" {
	needs go
	regionstat profile -r region -o faults.pb.gz -- bin/paths two_paths
	run -0 env HOME="$PWD" go tool pprof -top faults.pb.gz
	contains "$output" '^File: paths$'
	contains "$output" '^ +800 +100% +100% +800 +100% +touch_pages \(inline\)$'
	contains "$output" ' 500 62.50% +detour$'
	run -0 env HOME="$PWD" go tool pprof -top -tagfocus 'kind=first touch' -sample_index fault-time faults.pb.gz
	contains "$output" 's +100% +region$'
}

@test "in a browser, the flame graph zooms and searches, alone and in the HTML report" {
	needs chromium
	local script='{
		const frame = name => [...document.querySelectorAll(".frame")]
			.find(each => each.querySelector("text").textContent == name);
		const width = name => Math.round(100 * frame(name).querySelector("rect").getBoundingClientRect().width
			/ document.querySelector(".flames").getBoundingClientRect().width);
		const box = document.querySelector(".flames input"), status = document.querySelector(".status");
		const seen = [width("left"), width("right")];
		frame("right").dispatchEvent(new MouseEvent("click"));
		seen.push(width("left"), width("detour"));
		box.value = "^(det|rig)";
		box.dispatchEvent(new Event("input"));
		seen.push(document.querySelectorAll(".found").length, status.textContent);
		dispatchEvent(new KeyboardEvent("keydown", {key: "Escape"}));
		status.textContent = "seen:" + [...seen, width("left"), document.querySelectorAll(".found").length];
	}'
	profile -r region -- bin/paths two_paths
	regionstat report result.json -o page.html
	regionstat report result.json --format svg | sed '$d' >graph.svg
	echo "<script>$script</script></svg>" >>graph.svg
	echo "<script>$script</script>" >>page.html
	for page in graph.svg page.html; do
		contains "$(browse "$page")" 'seen:3[78],6[23],0,100,2,Matched: 62.5%,3[78],0'
	done
}

@test "mistakes are named before anything runs" {
	refuses() {
		run -125 regionstat profile "${@:2}" -- touch ran
		contains "$output" "$1"
		[[ ! -e ran ]]
	}
	refuses 'did you mean: page-faults' -e page-fautls
	refuses 'one event' -e page-faults,cpu-clock
	refuses 'cannot sample wall-time: it is not one counter' -e wall-time
	refuses '-F is for cpu-clock' -F 99
	refuses 'give only one' -e cpu-clock -F 99 -c 100000
	refuses 'whole number above 0' -c 0
	refuses 'perf_event_max_sample_rate' -e cpu-clock -F 99999999
	refuses 'unrecognized option' --slowest 3
	run -125 regionstat stat -o stat.svg -- true
	contains "$output" 'for the results of regionstat profile'
}

@test "report names what is wrong with a damaged or mismatched profile" {
	profile -r region -- bin/paths two_paths
	refuses() {
		jq "$2" result.json >changed.json
		run -2 regionstat report "${@:3}" changed.json --format svg
		contains "$output" "$1"
	}
	refuses 'frames\[1] has no such caller' '.frames[1].caller = 1'
	refuses 'frames\[2] has no such caller or place' '.frames[2].place = 999'
	refuses 'samples\[0] has no such frame' '.samples[0].frame = 999'
	refuses 'frames is missing' 'del(.frames)'
	refuses 'more than 2048 frames' '.frames = [{}, {caller: range(3000)}]'
	refuses 'only with profiles of its event' '.profile.event = "cycles"' result.json
	refuses 'for the results of regionstat profile' 'del(.profile, .frames, .places, .samples)'
}
