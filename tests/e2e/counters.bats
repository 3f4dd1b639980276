#!/usr/bin/env bats
# Perf counters on this host, and the names of events. tests/vm has a host with a PMU.

load helpers

# Asks the kernel, since a tool that wrongly lacks an event must fail these tests, not skip them.
host_counts() {
	case $1 in
	tsc) [[ -e /sys/bus/event_source/devices/msr/events/tsc ]] ;;
	*) bin/can_count "$1" ;;
	esac
}

needs_event() { host_counts "$1" || skip "this host does not count $1"; }

tsc_follows_cpu_time() {
	needs_event tsc
	exact -e time -r alone -r contended -- bin/counted rivalled
	holds '[row("alone"), row("contended"), .processes[0] | .total | .tsc / .["cpu-time"]]' \
		'min > 0.1 and max / min < 1.01'
}

@test "tsc for each ns of cpu-time is the same beside a rival" {
	tsc_follows_cpu_time
}

@test "so it is without bpf_perf_event_read_value" {
	REGIONSTAT_WITHOUT=counter-times tsc_follows_cpu_time
}

@test "a busy process counts from the moment at which it is selected" {
	needs_event tsc
	measure -e cpu-time,tsc -- bin/touch
	rate=$(query '.processes[0].total | .tsc / .["cpu-time"]')
	watch --comm "busy-$$" -e cpu-time,tsc
	spawn app sh -c "printf busy-$$ >/proc/self/comm; while :; do :; done"
	sleep 0.3
	stop tool
	holds '.processes[0].total | .tsc / .["cpu-time"]' ". / $rate - 1 | fabs < 0.1"
}

@test "an event has the name that it was asked by" {
	needs_event tsc
	measure -e TSC,msr/tsc/,msr/event=0,config=0/,Minor-Faults -r touch -- bin/touch
	is '.events | map(.name)' '["wall-time","TSC","msr/tsc/","msr/event=0,config=0/","Minor-Faults"]'
	holds 'row("touch").total' '.TSC > 0 and .TSC == .["msr/tsc/"] and .["Minor-Faults"] == 5000'
}

@test "a loop's instructions, while it is preempted and migrated" {
	needs_event instructions
	exact -e instructions,sched -r loop -- bin/counted harassed
}

@test "the size of a cache line, from the misses of one function" {
	needs_event L1-dcache-load-misses
	run -0 env BUILD="$BUILD" "$BATS_TEST_DIRNAME/../examples/cache_line.sh"
	contains "$output" "a line is $(getconf LEVEL1_DCACHE_LINESIZE) bytes"
}

@test "where the cache's misses cannot be counted, the example says why" {
	! host_counts L1-dcache-load-misses || skip "this host counts them"
	run -1 env BUILD="$BUILD" "$BATS_TEST_DIRNAME/../examples/cache_line.sh"
	contains "$output" '^L1-dcache-load-misses: this'
}

@test "with no PMU, the default run is clean, and cycles is null with the reason" {
	! host_counts cycles || skip "this host has a PMU"
	run -0 regionstat stat -r touch -- bin/touch
	lacks "$output" '^regionstat: [^b]|\?|IPC'
	exact -e +cycles,cache -r touch -- bin/touch
	is 'row("touch").total | [has("cycles"), .cycles, .["L2-misses"]]' '[true,null,null]'
	is '.events[] | select(.name == "cycles") | [.available, .reason]' \
		'[false,"this host has no hardware PMU"]'
	run -0 regionstat stat -e cycles,minor-faults -r touch -- bin/touch
	contains "$output" 'no hardware PMU'
}

@test "a misspelt or malformed event is refused before the command starts" {
	rejects 125 'did you mean: minor-faults' -e minor-fualts -- echo started
	rejects 125 'PMU/TERMS/' -e msr/tsc -- echo started
	rejects 125 'empty name' -e faults, -- echo started
}

@test "list events says what each event is and whether it works" {
	run -0 regionstat list events
	contains "$output" 'minor-faults +kernel +yes +Page faults'
	contains "$output" 'PAPI_L1_TCM +preset +(yes|no) +All L1 misses'
	contains "$output" "^cycles +generic +$(host_counts cycles && echo yes || echo no)"
}

@test "list events takes part of a name, or a glob" {
	run -0 regionstat list events 'l?-misses'
	[[ $(awk 'NR > 1 { print $1 }' <<<"$output" | xargs) == 'L2-misses L3-misses' ]]
	run -0 regionstat list events voluntary
	((${#lines[@]} == 3))
	run -2 regionstat list events nothing-like-it
	contains "$output" "no event matches 'nothing-like-it'"
}
